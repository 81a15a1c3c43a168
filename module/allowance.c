// SPDX-License-Identifier: GPL-2.0
/*
 * Bound the number of faults that the whole machine watches for sweeps.
 *
 * A bound for each CPU is not enough. Members may take their faults under one
 * lock, and then what it costs to watch them adds up over all the CPUs. So the
 * machine is allowed FAULTS_PER_SECOND, which is under a hundredth of any lock's
 * time. A CPU draws a ration of those at a time.
 *
 * A program earns one more for each page that it is given, and no other program
 * is watched out of that. A program is a process and its forks, which share their
 * exe_file. Its earnings lapse a second after the last. They take no lock, and a
 * race or a collision loses some, or lends a few to the wrong program.
 */
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/sched.h>

#include "allowance.h"

#define FAULTS_PER_SECOND	4000
#define MOST_SAVED		256
/* Enough for one CPU to find a sweep by itself. */
#define RATION			16
/* Enough for a crowd to be watched from one page table's edge to the next. */
#define MOST_EARNED		262144
#define PURSE_BITS		6

struct ps_purse {
	const struct file *program;	/* only ever compared */
	unsigned long lapses;		/* in jiffies */
	atomic_t faults;
} ____cacheline_aligned_in_smp;

static struct ps_purse purses[1 << PURSE_BITS];
static DEFINE_PER_CPU(unsigned int, ration);
/* Of all that FAULTS_PER_SECOND has allowed so far, what has been drawn or has lapsed. */
static atomic64_t drawn __cacheline_aligned_in_smp;

static struct ps_purse *purse_for(const struct mm_struct *mm)
{
	return &purses[hash_ptr(rcu_access_pointer(mm->exe_file), PURSE_BITS)];
}

static bool belongs_to(const struct ps_purse *purse, const struct mm_struct *mm)
{
	return READ_ONCE(purse->program) == rcu_access_pointer(mm->exe_file) &&
	       time_before(jiffies, READ_ONCE(purse->lapses));
}

/**
 * ps_allowance_earn() - allow more of a program's faults to be watched
 * @mm: of one of its processes
 * @pages: that have just been mapped ahead into it
 *
 * Context: Any.
 */
void ps_allowance_earn(const struct mm_struct *mm, unsigned long pages)
{
	struct ps_purse *purse = purse_for(mm);

	if (!pages)
		return;
	if (!belongs_to(purse, mm)) {
		atomic_set(&purse->faults, 0);
		WRITE_ONCE(purse->program, rcu_access_pointer(mm->exe_file));
	}
	WRITE_ONCE(purse->lapses, jiffies + HZ);
	if (atomic_read(&purse->faults) < MOST_EARNED)
		atomic_add(pages, &purse->faults);
}

/**
 * ps_allowance_has_earnings() - tell whether the running member's program has any
 *
 * Context: Any.
 * Return: Whether it has.
 */
bool ps_allowance_has_earnings(void)
{
	const struct mm_struct *mm = current->mm;

	return mm && belongs_to(purse_for(mm), mm) && atomic_read(&purse_for(mm)->faults) > 0;
}

static bool draw_ration(void)
{
	s64 allowed = get_jiffies_64() * FAULTS_PER_SECOND / HZ, before = atomic64_read(&drawn);

	if (before >= allowed ||
	    !atomic64_try_cmpxchg(&drawn, &before, max(before, allowed - MOST_SAVED) + RATION))
		return false;
	this_cpu_write(ration, RATION);
	return true;
}

/**
 * ps_allowance_lasts() - tell whether the running member's next fault may be watched
 *
 * Context: Preemption off.
 * Return: Whether it may.
 */
bool ps_allowance_lasts(void)
{
	return this_cpu_read(ration) || ps_allowance_has_earnings() || draw_ration();
}

/**
 * ps_allowance_spend() - count a watched fault of the running member
 *
 * Context: The faulting task, with preemption off.
 */
void ps_allowance_spend(void)
{
	if (ps_allowance_has_earnings())
		atomic_dec(&purse_for(current->mm)->faults);
	else if (this_cpu_read(ration))
		this_cpu_dec(ration);
}
