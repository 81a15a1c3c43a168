// SPDX-License-Identifier: GPL-2.0
/*
 * Hold a lazy reschedule back for a moment after a page fault.
 *
 * A grant is a debt: it clears TIF_NEED_RESCHED_LAZY and arms a timer that
 * raises it again. An episode lasts from the first grant to the next
 * schedule(), so it never leaves its CPU and its task is always current. All
 * state is changed on that CPU with interrupts off.
 */
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "episode_trace.h"
#include "grace.h"
#include "state.h"
#include "stats.h"

struct ps_episode {
	unsigned int grants;	/* 0: no episode is open */
	bool owed;		/* the timer has yet to raise the flag */
	ktime_t start;
	ktime_t cap;		/* no grant reaches beyond this */
	struct hrtimer timer;
};

static DEFINE_PER_CPU(struct ps_episode, episodes);

static void repay(struct ps_episode *episode)
{
	episode->owed = false;
	set_thread_flag(TIF_NEED_RESCHED_LAZY);
}

/* The debt stands whatever has become of the mode or the membership. */
static enum hrtimer_restart grant_expired(struct hrtimer *timer)
{
	repay(container_of(timer, struct ps_episode, timer));
	return HRTIMER_NORESTART;
}

static enum ps_stat decide(const struct ps_episode *episode, ktime_t now)
{
	if (tif_need_resched())
		return PS_DENIED_HARD;
	if (signal_pending(current))
		return PS_DENIED_SIGNAL;
	if (episode->grants && !ktime_before(now, episode->cap))
		return PS_DENIED_CAP;
	return PS_GRANTED;
}

/* Returns the length of the grant in nanoseconds. */
static u64 grant(struct ps_episode *episode, ktime_t now)
{
	ktime_t expiry;

	if (!episode->grants) {
		episode->start = now;
		episode->cap = ktime_add_us(now, READ_ONCE(ps_settings.max_us));
		ps_stat_inc(PS_EPISODES);
	}
	WRITE_ONCE(episode->grants, episode->grants + 1);
	expiry = min(ktime_add_us(now, READ_ONCE(ps_settings.grace_us)), episode->cap);
	episode->owed = true;
	hrtimer_start(&episode->timer, expiry, HRTIMER_MODE_ABS_PINNED_HARD);

	/*
	 * Last, so that it covers requests made while the timer was being
	 * programmed. A hard request made since decide() has its own bit.
	 */
	clear_thread_flag(TIF_NEED_RESCHED_LAZY);
	return ktime_sub(expiry, now);
}

/**
 * ps_grace_fault() - judge a member's fault that ends with a lazy request
 * pending
 * @ip: the user instruction that faulted
 * @address: the address that it touched
 * @may_grant: false to count and trace only
 *
 * Context: The faulting task, with interrupts off since it read ps_active_mode.
 */
void ps_grace_fault(unsigned long ip, unsigned long address, bool may_grant)
{
	struct ps_episode *episode = this_cpu_ptr(&episodes);
	ktime_t now = ktime_get();
	enum ps_stat verdict = decide(episode, now);
	u64 length = 0;

	lockdep_assert_irqs_disabled();

	ps_stat_inc(PS_EXPOSED);
	if (verdict == PS_GRANTED && !may_grant)
		verdict = PS_OBSERVED;
	ps_stat_inc(verdict);
	if (verdict == PS_GRANTED)
		length = grant(episode, now);
	ps_trace_fault(ip, address, verdict, length);
}

/**
 * ps_grace_in_episode() - tell whether a CPU has an open episode
 * @cpu: the CPU
 *
 * For another CPU the answer may be out of date, which can cost a grant but
 * never a reschedule.
 *
 * Context: Any.
 * Return: Whether it has.
 */
bool ps_grace_in_episode(int cpu)
{
	return READ_ONCE(per_cpu(episodes, cpu).grants);
}

static void end_episode(struct ps_episode *episode, enum ps_stat how)
{
	u64 delay = ktime_sub(ktime_get(), episode->start);

	/* The callback runs on this CPU in hard interrupt context: not now. */
	hrtimer_try_to_cancel(&episode->timer);
	ps_stat_inc(how);
	ps_stat_delay(delay);
	ps_trace_end(how, episode->grants, delay);
	WRITE_ONCE(episode->grants, 0);
}

static enum ps_stat ending(const struct ps_episode *episode)
{
	if (!episode->owed)
		return hrtimer_get_expires(&episode->timer) == episode->cap ?
			PS_ENDED_CAPPED : PS_ENDED_EXPIRED;
	if (tif_need_resched())
		return PS_ENDED_HARD;
	if (task_is_running(current) && test_thread_flag(TIF_NEED_RESCHED_LAZY))
		return PS_ENDED_LAZY;
	return PS_ENDED_VOLUNTARY;
}

/**
 * ps_grace_schedule() - end this CPU's episode, if it has one
 *
 * schedule() picks anew whatever the flags say, which settles the debt.
 *
 * Context: On the way into schedule(), with preemption off.
 */
void ps_grace_schedule(void)
{
	struct ps_episode *episode = this_cpu_ptr(&episodes);

	if (likely(!READ_ONCE(episode->grants)))
		return;

	guard(irqsave)();
	if (episode->grants)
		end_episode(episode, ending(episode));
}

static void repay_this_cpu(void *unused)
{
	struct ps_episode *episode = this_cpu_ptr(&episodes);

	if (episode->grants) {
		repay(episode);
		end_episode(episode, PS_ENDED_REPAID);
	}
}

/**
 * ps_grace_repay_all() - raise every flag that is owed, and end every episode
 *
 * A grant reads the mode with interrupts off, so it is either complete before
 * this function's IPI or sees the new mode.
 *
 * Context: Process context, after ps_active_mode has left PS_MODE_GRACE.
 */
void ps_grace_repay_all(void)
{
	on_each_cpu(repay_this_cpu, NULL, true);
}

/**
 * ps_grace_init() - set up each CPU's timer
 *
 * Context: Module load.
 */
void __init ps_grace_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_setup(&per_cpu(episodes, cpu).timer, grant_expired, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

/**
 * ps_grace_exit() - cancel the timers, and warn of an episode that is open
 *
 * Context: Module unload, after the hooks have gone.
 */
void ps_grace_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct ps_episode *episode = per_cpu_ptr(&episodes, cpu);

		hrtimer_cancel(&episode->timer);
		WARN_ONCE(episode->grants, "an episode on CPU %d never ended\n", cpu);
	}
}
