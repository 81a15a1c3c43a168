// SPDX-License-Identifier: GPL-2.0
#include "options.h"
#include "random.h"

static uint64_t random_state;

void random_seed(unsigned long process)
{
	/* Odd multipliers spread small seeds, and the state must not be zero. */
	random_state = (opt.seed * 0x9e3779b97f4a7c15 + process * 0xd1342543de82ef95) | 1;
}

uint64_t random_next(void)
{
	random_state = xorshift(random_state);
	return random_state >> 8;
}
