// SPDX-License-Identifier: GPL-2.0
/*
 * Carry a window from the fault that found it to a worker, within bounds.
 *
 * The member may hold a spinlock, so its fault only queues a request. The
 * worker is woken grace_us later, when the member has left that lock. It runs
 * on the same CPU, so the time comes out of the CPUs that the members may use.
 * It is urgent, because an ordinary worker would wait behind the very spinners
 * that it is meant to relieve.
 *
 * A request holds no reference. The worker finds the task again for each batch,
 * and holds its task_lock() meanwhile. That keeps preemption off, and keeps the
 * task from giving up its memory, so the teardown is never left to the worker.
 *
 * A member can ask at will, so each CPU has a short queue and a budget. The
 * budget earns a tenth of the time that members run there, and saves up to
 * SAVINGS_NS. A request is begun only if the budget is in credit.
 */
#include <linux/hrtimer.h>
#include <linux/kfifo.h>
#include <linux/oom.h>
#include <linux/pid_namespace.h>
#include <linux/sched/clock.h>
#include <linux/workqueue.h>

#include "accounts.h"
#include "ahead.h"
#include "allowance.h"
#include "members.h"
#include "populate.h"
#include "trace.h"

#define QUEUE_LENGTH	16
#define BUDGET_SHARE	10
#define SAVINGS_NS	(25 * NSEC_PER_MSEC)

struct ps_request {
	struct ps_order order;
	const struct address_space *object;	/* only ever compared */
	pid_t pid;
	unsigned long ip;			/* the user instruction that faulted */
	unsigned long address;			/* what it touched */
};

/* After CPU hotplug, the timer and the work may run on another CPU. */
struct ps_ahead_cpu {
	u64 member_since;	/* 0: no member is running */
	u64 member_ns;		/* that members had run here by then */
	u64 earned;		/* written by this CPU, with preemption off */
	u64 spent;		/* written by the work */
	spinlock_t lock;	/* protects @queue */
	DECLARE_KFIFO(queue, struct ps_request, QUEUE_LENGTH);
	struct hrtimer timer;
	struct work_struct work;
};

static struct ps_ahead_cpu __percpu *ahead_cpus;
static struct workqueue_struct *workers;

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
	WRITE_ONCE(state->member_ns, state->member_ns + now - since);
	WRITE_ONCE(state->earned, min(state->earned + (now - since) / BUDGET_SHARE,
				      READ_ONCE(state->spent) + SAVINGS_NS));
}

/**
 * ps_ahead_member_clock() - read a clock that runs only while a member does
 *
 * Context: Preemption off.
 * Return: The nanoseconds for which members have run on this CPU.
 */
u64 ps_ahead_member_clock(void)
{
	const struct ps_ahead_cpu *state = this_cpu_ptr(ahead_cpus);
	u64 since = READ_ONCE(state->member_since);

	return READ_ONCE(state->member_ns) + (since ? local_clock() - since : 0);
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
	ps_account_close(&request->order);
	ps_stat_inc(outcome);
}

static enum ps_stat map_batch_into(struct task_struct *task, struct ps_request *request,
				   unsigned long *pages)
{
	enum ps_stat outcome = PS_AHEAD_DROPPED_GONE;
	struct mm_struct *mm = task->mm;
	unsigned long before = *pages;
	struct vm_area_struct *vma;

	/* It is exiting, or the OOM reaper has been there. */
	if (!mm || check_stable_address_space(mm))
		return PS_AHEAD_DROPPED_GONE;
	if (!mmap_read_trylock(mm))
		return PS_AHEAD_DROPPED_BUSY;
	vma = ps_find_area(mm, request->order.window.start);
	if (vma && vma->vm_file->f_mapping == request->object)
		outcome = ps_account_serve(&request->order, task, vma, pages);
	mmap_read_unlock(mm);
	ps_allowance_earn(mm, *pages - before);
	return outcome;
}

/* Anything may have happened to the task since the last batch. */
static enum ps_stat map_batch(struct ps_request *request, unsigned long *pages)
{
	struct task_struct *task;

	guard(rcu)();
	task = pid_task(find_pid_ns(request->pid, &init_pid_ns), PIDTYPE_PID);
	if (!task || !ps_is_member(task))
		return PS_AHEAD_DROPPED_GONE;
	guard(task_lock)(task);
	return map_batch_into(task, request, pages);
}

/* Only the batches are timed, since the worker can be preempted between them. */
static enum ps_stat map_window(struct ps_request *request, unsigned long *pages, u64 *took)
{
	const struct ps_window *window = &request->order.window;
	enum ps_stat outcome = PS_AHEAD_SERVED;

	while (outcome == PS_AHEAD_SERVED && window->start < window->end) {
		u64 start;

		guard(preempt)();
		start = local_clock();
		outcome = map_batch(request, pages);
		*took += local_clock() - start;
	}
	return outcome;
}

static enum ps_stat serve(struct ps_ahead_cpu *state, struct ps_request *request)
{
	unsigned long pages = 0;
	enum ps_stat outcome;
	u64 took = 0;

	if (!READ_ONCE(ps_active_ahead_kb))
		return PS_AHEAD_DROPPED_GONE;
	if (!in_credit(state))
		return PS_AHEAD_DROPPED_BUDGET;

	outcome = map_window(request, &pages, &took);
	WRITE_ONCE(state->spent, state->spent + took);
	ps_stat_add(PS_AHEAD_WORKER_NS, took);
	ps_stat_add(PS_AHEAD_PAGES, pages);
	trace_shield_ahead(request->pid, request->ip, request->address, pages);
	return outcome;
}

static void work_fn(struct work_struct *work)
{
	struct ps_ahead_cpu *state = container_of(work, struct ps_ahead_cpu, work);
	struct ps_request request;

	while (kfifo_out_spinlocked_noirqsave(&state->queue, &request, 1, &state->lock))
		finish(&request, serve(state, &request));
}

static enum hrtimer_restart wake_worker(struct hrtimer *timer)
{
	queue_work(workers, &container_of(timer, struct ps_ahead_cpu, timer)->work);
	return HRTIMER_NORESTART;
}

static bool enqueue(struct ps_ahead_cpu *state, const struct ps_request *request)
{
	if (!kfifo_in_spinlocked_noirqsave(&state->queue, request, 1, &state->lock))
		return false;
	if (!hrtimer_is_queued(&state->timer))
		hrtimer_start(&state->timer, us_to_ktime(READ_ONCE(ps_settings.grace_us)),
			      HRTIMER_MODE_REL_PINNED_HARD);
	return true;
}

/* Returns whether the running member's request is now in this CPU's queue. */
static bool ask_for(const struct ps_request *request)
{
	struct ps_ahead_cpu *state = this_cpu_ptr(ahead_cpus);

	lockdep_assert_preemption_disabled();

	ps_stat_inc(PS_AHEAD_REQUESTS);
	earn(state, true);
	if (!in_credit(state))
		finish(request, PS_AHEAD_DROPPED_BUDGET);
	else if (!enqueue(state, request))
		finish(request, PS_AHEAD_DROPPED_QUEUE);
	else
		return true;
	return false;
}

static bool find_window(struct ps_request *request)
{
	struct vm_area_struct *vma = ps_find_area(current->mm, request->address);
	struct ps_window *window = &request->order.window;

	if (!vma || !ps_sweeps_fault(vma, request->ip, request->address, window))
		return false;
	/* As at the end of a heap that grows. */
	if (ps_is_all_holes(vma, window->start + PAGE_SIZE, window->end))
		return false;
	request->object = vma->vm_file->f_mapping;
	return ps_account_order(&request->order);
}

/**
 * ps_ahead_fault() - ask for pages ahead of a member's fault, if it is in a sweep
 * @ip: the user instruction that faulted
 * @address: the address that it touched
 *
 * The fault may have dropped its locks, and another thread may be changing the
 * mappings. So nothing is read of them without mmap_lock.
 *
 * Context: The faulting task, with preemption off.
 * Return: Whether it has asked or, if not, whether it is too poor to be watched.
 */
enum ps_watched ps_ahead_fault(unsigned long ip, unsigned long address)
{
	struct ps_request request = { .pid = current->pid, .ip = ip, .address = address };
	bool found;

	if (!mmap_read_trylock(current->mm))
		return PS_NO_REQUEST;
	found = find_window(&request);
	mmap_read_unlock(current->mm);
	if (found && ask_for(&request))
		return PS_REQUESTED;
	return request.order.in_debt ? PS_IN_DEBT : PS_NO_REQUEST;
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
	/* As CPU-intensive work, ours holds up no other in the pool, such as I/O completion. */
	workers = alloc_workqueue(KBUILD_MODNAME, WQ_PERCPU | WQ_HIGHPRI | WQ_CPU_INTENSIVE, 0);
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
