/* SPDX-License-Identifier: GPL-2.0 */
/* A histogram with 16 buckets for each power of two: a value is within 7%. */
#ifndef CLOCKSWEEP_LATENCY_H
#define CLOCKSWEEP_LATENCY_H

#include <stdint.h>

#define LATENCY_STEPS	16
#define LATENCY_BUCKETS	(64 * LATENCY_STEPS)

static inline unsigned int latency_bucket(uint64_t ns)
{
	unsigned int shift = 0;

	while (ns >> shift >= 2 * LATENCY_STEPS)
		shift++;
	return shift * LATENCY_STEPS + (ns >> shift);
}

/* The largest value that falls in @bucket. */
static inline uint64_t latency_limit(unsigned int bucket)
{
	unsigned int shift = bucket < LATENCY_STEPS ? 0 : bucket / LATENCY_STEPS - 1;

	return ((uint64_t)(bucket - shift * LATENCY_STEPS + 1) << shift) - 1;
}

#endif
