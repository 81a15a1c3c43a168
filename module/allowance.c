// SPDX-License-Identifier: GPL-2.0
/*
 * Bound the number of faults that the whole machine watches for sweeps.
 *
 * A bound for each CPU is not enough. Members may take their faults under one
 * lock, and then what it costs to watch them adds up over all the CPUs. So the
 * machine is allowed FAULTS_PER_SECOND, which is under a hundredth of any lock's
 * time, and earns one more for each page that is mapped ahead.
 *
 * A CPU draws a ration at a time, so that it seldom writes to what is shared.
 */
#include <linux/jiffies.h>
#include <linux/percpu.h>

#include "allowance.h"

#define FAULTS_PER_SECOND	4000
#define MOST_SAVED		256
/* Enough for a crowd to be watched from one page table's edge to the next. */
#define MOST_EARNED		(1 << 18)
/* Enough for one CPU to find a sweep by itself. */
#define RATION			16

static DEFINE_PER_CPU(unsigned int, ration);
/* Of all that FAULTS_PER_SECOND has allowed so far, what has been drawn or has lapsed. */
static atomic64_t drawn __cacheline_aligned_in_smp;
static atomic_t earnings __cacheline_aligned_in_smp;

/**
 * ps_allowance_earn() - allow more faults to be watched
 * @pages: that have just been mapped ahead
 *
 * Context: Any.
 */
void ps_allowance_earn(unsigned long pages)
{
	if (pages && atomic_read(&earnings) < MOST_EARNED)
		atomic_add(pages, &earnings);
}

/**
 * ps_allowance_has_earnings() - tell whether mapping ahead is paying for the watching
 *
 * Context: Any.
 * Return: Whether it is.
 */
bool ps_allowance_has_earnings(void)
{
	return atomic_read(&earnings) > 0;
}

static bool draw_ration(void)
{
	s64 allowed, before;

	if (ps_allowance_has_earnings()) {
		atomic_sub(RATION, &earnings);
		return true;
	}
	allowed = get_jiffies_64() * FAULTS_PER_SECOND / HZ;
	before = atomic64_read(&drawn);
	return before < allowed &&
	       atomic64_try_cmpxchg(&drawn, &before, max(before, allowed - MOST_SAVED) + RATION);
}

/**
 * ps_allowance_lasts() - tell whether this CPU may watch another fault
 *
 * Context: Preemption off.
 * Return: Whether it may.
 */
bool ps_allowance_lasts(void)
{
	if (!this_cpu_read(ration) && draw_ration())
		this_cpu_write(ration, RATION);
	return this_cpu_read(ration);
}

/**
 * ps_allowance_spend() - count a fault that this CPU has watched
 *
 * Context: Preemption off, ever since ps_allowance_lasts() said yes.
 */
void ps_allowance_spend(void)
{
	this_cpu_dec(ration);
}
