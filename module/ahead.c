// SPDX-License-Identifier: GPL-2.0
/*
 * Carry a window from the fault that found it to a worker, within bounds.
 *
 * The member may hold a spinlock, so its fault only queues a request. The
 * worker is woken grace_us later, when the member has left that lock. It runs
 * on the same CPU: the time comes out of the CPUs that the members may use, and
 * page tables come from their node. It is urgent, because an ordinary worker
 * would wait behind the very spinners that it is meant to relieve.
 *
 * A member can ask at will, so each CPU has a short queue and a budget. The
 * budget earns a tenth of the time that members run there, and saves up to
 * SAVINGS_NS. A request is begun only if the budget is in credit.
 */
#include <linux/hrtimer.h>
#include <linux/kfifo.h>
#include <linux/sched/clock.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "ahead.h"
#include "state.h"
#include "stats.h"
#include "sweeps.h"
#include "trace.h"

#define QUEUE_LENGTH	16
#define BUDGET_SHARE	10
#define SAVINGS_NS	(25 * NSEC_PER_MSEC)

struct ps_request {
	struct mm_struct *mm;	/* pinned by mmgrab() */
	struct ps_window window;
	pid_t pid;
};

/* After CPU hotplug, the timer and the work may run on another CPU. */
struct ps_ahead_cpu {
	u64 member_since;	/* 0: no member is running */
	u64 earned;		/* written by this CPU, with preemption off */
	u64 spent;		/* written by the work */
	spinlock_t lock;	/* protects @queue */
	DECLARE_KFIFO(queue, struct ps_request, QUEUE_LENGTH);
	struct hrtimer timer;
	struct work_struct work;
};

static struct ps_ahead_cpu __percpu *ahead_cpus;
static struct workqueue_struct *workers;
/* In jiffies. Every CPU reads it, so it is written once in a tick at most. */
static unsigned long last_request;

static bool in_credit(const struct ps_ahead_cpu *state)
{
	return READ_ONCE(state->earned) > READ_ONCE(state->spent);
}

/* Credit the budget with the running member's time so far. */
static void earn(struct ps_ahead_cpu *state, bool runs_on)
{
	u64 since = READ_ONCE(state->member_since), now;

	if (!since)
		return;
	now = local_clock();
	WRITE_ONCE(state->member_since, runs_on ? now : 0);
	WRITE_ONCE(state->earned, min(state->earned + (now - since) / BUDGET_SHARE,
				      READ_ONCE(state->spent) + SAVINGS_NS));
}

/**
 * ps_ahead_turn_begins() - note that a member is running on this CPU
 *
 * Context: Preemption off.
 */
void ps_ahead_turn_begins(void)
{
	this_cpu_write(ahead_cpus->member_since, local_clock());
}

/**
 * ps_ahead_turn_ends() - note that no member is running on this CPU
 *
 * Context: On the way into schedule(), with preemption off.
 */
void ps_ahead_turn_ends(void)
{
	earn(this_cpu_ptr(ahead_cpus), false);
}

static void finish(const struct ps_request *request, enum ps_stat outcome)
{
	if (outcome != PS_AHEAD_SERVED)
		ps_sweeps_dropped(&request->window);
	ps_stat_inc(outcome);
}

/*
 * Returns how long the mapping took. If the worker was preempted, the clock says
 * too much, and the scheduler's count is short by a tick at most.
 */
static u64 timed_populate(struct ps_request *request, unsigned long *pages, enum ps_stat *outcome)
{
	u64 start = ktime_get_ns(), ran = READ_ONCE(current->se.sum_exec_runtime), took;
	unsigned long preemptions = READ_ONCE(current->nivcsw);

	*outcome = ps_populate(request->mm, &request->window.range, pages);
	took = ktime_get_ns() - start;
	if (READ_ONCE(current->nivcsw) == preemptions)
		return took;
	return min(took, READ_ONCE(current->se.sum_exec_runtime) - ran + TICK_NSEC);
}

static enum ps_stat serve(struct ps_ahead_cpu *state, struct ps_request *request)
{
	unsigned long pages = 0;
	enum ps_stat outcome;
	u64 took;

	if (!READ_ONCE(ps_active_ahead_kb))
		return PS_AHEAD_DROPPED_GONE;
	if (!in_credit(state))
		return PS_AHEAD_DROPPED_BUDGET;

	took = timed_populate(request, &pages, &outcome);
	WRITE_ONCE(state->spent, state->spent + took);
	ps_stat_add(PS_AHEAD_WORKER_NS, took);
	ps_stat_add(PS_AHEAD_PAGES, pages);
	trace_shield_ahead(request->pid, request->window.ip, request->window.address, pages);
	return outcome;
}

static void work_fn(struct work_struct *work)
{
	struct ps_ahead_cpu *state = container_of(work, struct ps_ahead_cpu, work);
	struct ps_request request;

	while (kfifo_out_spinlocked_noirqsave(&state->queue, &request, 1, &state->lock)) {
		enum ps_stat outcome = serve(state, &request);

		mmdrop(request.mm);
		finish(&request, outcome);
	}
}

static enum hrtimer_restart wake_worker(struct hrtimer *timer)
{
	queue_work(workers, &container_of(timer, struct ps_ahead_cpu, timer)->work);
	return HRTIMER_NORESTART;
}

static bool enqueue(struct ps_ahead_cpu *state, const struct ps_request *request,
		    unsigned int delay_us)
{
	scoped_guard(spinlock, &state->lock) {
		if (!kfifo_put(&state->queue, *request))
			return false;
		mmgrab(request->mm);
	}
	if (!hrtimer_is_queued(&state->timer))
		hrtimer_start(&state->timer, us_to_ktime(delay_us), HRTIMER_MODE_REL_PINNED_HARD);
	return true;
}

/* Returns whether the running member's request is now in this CPU's queue. */
static bool ask_for(const struct ps_window *window, unsigned int delay_us)
{
	struct ps_request request = { .mm = current->mm, .window = *window, .pid = current->pid };
	struct ps_ahead_cpu *state = this_cpu_ptr(ahead_cpus);

	lockdep_assert_preemption_disabled();

	ps_stat_inc(PS_AHEAD_REQUESTS);
	if (time_before(READ_ONCE(last_request), jiffies))
		WRITE_ONCE(last_request, jiffies);
	earn(state, true);
	if (!in_credit(state))
		finish(&request, PS_AHEAD_DROPPED_BUDGET);
	else if (!enqueue(state, &request, delay_us))
		finish(&request, PS_AHEAD_DROPPED_QUEUE);
	else
		return true;
	return false;
}

static unsigned long most_bytes(void)
{
	return READ_ONCE(ps_active_ahead_kb) * (unsigned long)SZ_1K;
}

/**
 * ps_ahead_fault() - ask for pages ahead of a member's fault, if it is in a sweep
 * @ip: the user instruction that faulted
 * @address: the address that it touched
 *
 * Context: The faulting task, with preemption off.
 * Return: Whether the fault was worth looking at.
 */
bool ps_ahead_fault(unsigned long ip, unsigned long address)
{
	struct ps_window window = { .ip = ip, .address = address };
	unsigned long most = most_bytes();
	enum ps_finding found;

	if (!most)
		return false;
	found = ps_sweeps_fault(most, &window);
	if (found != PS_FOUND_WINDOW)
		return found == PS_FOUND_STEP;
	return ask_for(&window, READ_ONCE(ps_settings.grace_us));
}

/**
 * ps_ahead_join() - ask for the running member's first window in a crowded sweep
 *
 * The member has not come to that sweep's lock, so the worker need not wait.
 *
 * Context: At the end of schedule(), with preemption off. Not in an interrupt.
 */
void ps_ahead_join(void)
{
	unsigned long most = most_bytes();
	struct ps_window window;

	if (most && ps_ahead_has_sweep() && ps_sweeps_join(most, &window))
		ask_for(&window, 0);
}

/**
 * ps_ahead_has_sweep() - tell whether any member has asked in the last second
 *
 * Context: Any.
 * Return: Whether one has.
 */
bool ps_ahead_has_sweep(void)
{
	return time_before(jiffies, READ_ONCE(last_request) + HZ);
}

/**
 * ps_ahead_drain() - drop the requests that wait, and wait for those under way
 *
 * A member reads ps_active_ahead_kb with preemption off, so after a grace period
 * none can add a request.
 *
 * Context: Process context, after ps_active_ahead_kb has become 0. May sleep.
 */
void ps_ahead_drain(void)
{
	int cpu;

	synchronize_rcu();
	for_each_possible_cpu(cpu) {
		struct ps_ahead_cpu *state = per_cpu_ptr(ahead_cpus, cpu);

		hrtimer_cancel(&state->timer);
		/* A real-time task may keep that CPU's worker from ever starting. */
		cancel_work_sync(&state->work);
		work_fn(&state->work);
	}
}

/**
 * ps_ahead_init() - set up each CPU's queue, with a full budget
 *
 * Context: Module load.
 * Return: 0, or -ENOMEM.
 */
int __init ps_ahead_init(void)
{
	int cpu;

	ahead_cpus = alloc_percpu(struct ps_ahead_cpu);
	if (!ahead_cpus)
		return -ENOMEM;
	workers = alloc_workqueue(KBUILD_MODNAME, WQ_PERCPU | WQ_HIGHPRI, 0);
	if (!workers) {
		free_percpu(ahead_cpus);
		return -ENOMEM;
	}

	for_each_possible_cpu(cpu) {
		struct ps_ahead_cpu *state = per_cpu_ptr(ahead_cpus, cpu);

		state->earned = SAVINGS_NS;
		spin_lock_init(&state->lock);
		INIT_KFIFO(state->queue);
		hrtimer_setup(&state->timer, wake_worker, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
		INIT_WORK(&state->work, work_fn);
	}
	return 0;
}

/**
 * ps_ahead_exit() - free the queues
 *
 * Context: Module unload, after the hooks have gone, or a load that failed.
 */
void ps_ahead_exit(void)
{
	destroy_workqueue(workers);
	free_percpu(ahead_cpus);
}
