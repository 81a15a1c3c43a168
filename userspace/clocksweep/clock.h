/* SPDX-License-Identifier: GPL-2.0 */
/* The monotonic clock, in nanoseconds. */
#ifndef CLOCKSWEEP_CLOCK_H
#define CLOCKSWEEP_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SEC 1000000000ULL

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

#endif
