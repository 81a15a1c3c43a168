/* SPDX-License-Identifier: GPL-2.0 */
/* Random numbers that follow from --seed, with a sequence for each process. */
#ifndef CLOCKSWEEP_RANDOM_H
#define CLOCKSWEEP_RANDOM_H

#include <stdint.h>

void random_seed(unsigned long process);
uint64_t random_next(void);

static inline uint64_t xorshift(uint64_t x)
{
	x ^= x << 13;
	x ^= x >> 7;
	return x ^ x << 17;
}

#endif
