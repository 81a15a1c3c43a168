// SPDX-License-Identifier: GPL-2.0
/*
 * The hook at the end of a user page fault: perf's software fault counters,
 * with a period of one.
 *
 * To grace, a fault matters only from a lazy reschedule of a member to the next
 * schedule() on that CPU. To find sweeps, members are watched until PATIENCE
 * faults have led to no request, or one leads to a request or finds a debt. A
 * CPU's patience is renewed at a member's turn: after a request, after REST or,
 * if its program is being given pages, after members have run there for
 * SHORT_REST_NS. That keeps watching to a few percent of their time, even if they
 * sleep or move between CPUs. allowance.c bounds the sum over all CPUs.
 *
 * For the rest of the time the CPU's events are stopped, which spares every
 * other fault perf's overflow path. The software PMU's ->start() and ->stop()
 * are one store each, so any CPU may call them. In observe mode no probe watches
 * schedule(), and the next fault stops them.
 * An event in the wrong state costs time or a grant, never a reschedule.
 */
#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>
#include <linux/timer.h>

#include "ahead.h"
#include "allowance.h"
#include "fault.h"
#include "grace.h"
#include "members.h"
#include "state.h"
#include "stats.h"

#define PATIENCE	16
#define REST		msecs_to_jiffies(10)
#define SHORT_REST_NS	(800 * NSEC_PER_USEC)
/* A process in debt is watched for only one fault. */
#define DEBT_REST_NS	(400 * NSEC_PER_USEC)

/* A fault that was retried counts as major, even without I/O. */
static const u64 event_ids[] = {
	PERF_COUNT_SW_PAGE_FAULTS_MIN,
	PERF_COUNT_SW_PAGE_FAULTS_MAJ,
};

struct ps_fault_cpu {
	struct perf_event *events[ARRAY_SIZE(event_ids)];
	bool usable;	/* with preemption off, @events may be dereferenced */
	bool armed;	/* they may be running */
	unsigned int patience;
	unsigned long renewal;	/* when REST ends, in jiffies */
	u64 early_renewal;	/* when SHORT_REST_NS does, by the members' clock */
	struct timer_list rest;
};

static DEFINE_PER_CPU_ALIGNED(struct ps_fault_cpu, fault_cpus);

/* CPUs that came online: perf dropped their events when they went down. */
static struct cpumask returned_cpus;
static int hotplug_state;

static void start_events(struct ps_fault_cpu *state)
{
	for (int i = 0; i < ARRAY_SIZE(event_ids); i++)
		state->events[i]->pmu->start(state->events[i], 0);
	WRITE_ONCE(state->armed, true);
}

static void stop_events(struct ps_fault_cpu *state)
{
	WRITE_ONCE(state->armed, false);
	for (int i = 0; i < ARRAY_SIZE(event_ids); i++)
		state->events[i]->pmu->stop(state->events[i], 0);
}

/*
 * The events run, but no request is pending. schedule() can itself ask the
 * outgoing member to reschedule, after it has stopped them, and perf starts
 * them whenever it reschedules them. Stop them, unless a request races with us:
 *
 *	here			a request, on another CPU
 *	stop_events()		set the lazy flag
 *	smp_mb()		smp_mb()
 *	read the lazy flag	start_events()
 */
static void stop_stray_events(void)
{
	struct ps_fault_cpu *state = this_cpu_ptr(&fault_cpus);

	/* Pairs with the release in hook_cpu(). */
	if (!smp_load_acquire(&state->usable))
		return;
	stop_events(state);
	/* Pairs with the barrier in ps_publish_lazy_flag(). */
	smp_mb();
	if (test_thread_flag(TIF_NEED_RESCHED_LAZY))
		start_events(state);
}

static bool may_watch(struct ps_fault_cpu *state)
{
	if (!READ_ONCE(state->patience))
		return false;
	if (ps_allowance_lasts())
		return true;
	if (!timer_pending(&state->rest))
		mod_timer(&state->rest, jiffies + REST);
	return false;
}

/* Returns whether the next fault is to be watched too. */
static bool watch_fault(unsigned long ip, unsigned long address)
{
	struct ps_fault_cpu *state = this_cpu_ptr(&fault_cpus);
	unsigned int patience = READ_ONCE(state->patience);

	if (!patience || !ps_wants_ahead(current) || !may_watch(state))
		return false;
	ps_allowance_spend();
	switch (ps_ahead_fault(ip, address)) {
	case PS_REQUESTED:
		/* There is nothing to learn before the next turn, which the worker brings. */
		patience = 0;
		WRITE_ONCE(state->renewal, jiffies);
		break;
	case PS_IN_DEBT:
		patience = 0;
		WRITE_ONCE(state->early_renewal, ps_ahead_member_clock() + DEBT_REST_NS);
		break;
	case PS_NO_REQUEST:
		patience--;
		break;
	}
	if (!patience)
		mod_timer(&state->rest, READ_ONCE(state->renewal));
	WRITE_ONCE(state->patience, patience);
	return may_watch(state);
}

static void fault_ended(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	bool watching = watch_fault(instruction_pointer(regs), data->addr);
	enum ps_mode mode;

	if (!test_thread_flag(TIF_NEED_RESCHED_LAZY)) {
		if (!watching && !ps_grace_in_episode(smp_processor_id()))
			stop_stray_events();
		return;
	}

	/* In case perf has started the events itself. */
	this_cpu_write(fault_cpus.armed, true);

	/* The mode is read with interrupts off: see ps_grace_repay_all(). */
	guard(irqsave)();
	mode = READ_ONCE(ps_active_mode);
	if ((mode == PS_MODE_GRACE || mode == PS_MODE_OBSERVE) && ps_is_member(current))
		ps_grace_fault(instruction_pointer(regs), data->addr, mode == PS_MODE_GRACE);
}

/**
 * ps_fault_arm() - start a CPU's fault events
 * @cpu: where a member is running
 *
 * Context: Preemption off. Another CPU must hold the run queue lock of @cpu.
 */
void ps_fault_arm(int cpu)
{
	struct ps_fault_cpu *state = per_cpu_ptr(&fault_cpus, cpu);

	lockdep_assert_preemption_disabled();

	/* Pairs with the release in hook_cpu(). */
	if (smp_load_acquire(&state->usable))
		start_events(state);
}

static bool has_rested(const struct ps_fault_cpu *state)
{
	if (time_after_eq(jiffies, READ_ONCE(state->renewal)))
		return true;
	return ps_allowance_has_earnings() &&
	       ps_ahead_member_clock() >= READ_ONCE(state->early_renewal);
}

/**
 * ps_fault_watch() - look for sweeps in the faults of the running member
 *
 * Context: Preemption off.
 */
void ps_fault_watch(void)
{
	struct ps_fault_cpu *state = this_cpu_ptr(&fault_cpus);

	if (has_rested(state)) {
		WRITE_ONCE(state->patience, PATIENCE);
		WRITE_ONCE(state->renewal, jiffies + REST);
		WRITE_ONCE(state->early_renewal, ps_ahead_member_clock() + SHORT_REST_NS);
	}
	if (may_watch(state))
		ps_fault_arm(smp_processor_id());
}

/* For a member that does not pass through schedule(). */
static void rest_ended(struct timer_list *timer)
{
	if (ps_wants_ahead(current))
		ps_fault_watch();
}

/**
 * ps_fault_disarm() - stop this CPU's fault events
 *
 * A concurrent ps_fault_arm() holds the run queue lock, which this schedule()
 * has yet to take, so this schedule() serves its request.
 *
 * Context: On the way into schedule(), with preemption off.
 */
void ps_fault_disarm(void)
{
	struct ps_fault_cpu *state = this_cpu_ptr(&fault_cpus);

	/* The acquire pairs with the release in hook_cpu(). */
	if (unlikely(READ_ONCE(state->armed)) && smp_load_acquire(&state->usable))
		stop_events(state);
}

static void release_events(struct ps_fault_cpu *state)
{
	for (int i = 0; i < ARRAY_SIZE(event_ids); i++) {
		if (state->events[i])
			perf_event_release_kernel(state->events[i]);
		state->events[i] = NULL;
	}
}

static int hook_cpu(int cpu)
{
	struct ps_fault_cpu *state = per_cpu_ptr(&fault_cpus, cpu);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1,
		.pinned = 1,
		.exclude_kernel = 1,
	};

	for (int i = 0; i < ARRAY_SIZE(event_ids); i++) {
		struct perf_event *event;

		attr.config = event_ids[i];
		event = perf_event_create_kernel_counter(&attr, cpu, NULL, fault_ended, NULL);
		if (IS_ERR(event)) {
			release_events(state);
			/* It has gone offline, and cpu_returned() will tell. */
			return PTR_ERR(event) == -ENODEV ? 0 : PTR_ERR(event);
		}
		state->events[i] = event;
	}
	WRITE_ONCE(state->armed, true);
	/* Publishes the events to ps_fault_arm() and ps_fault_disarm(). */
	smp_store_release(&state->usable, true);
	return 0;
}

static void unhook_cpus(const struct cpumask *cpus)
{
	int cpu;

	for_each_cpu(cpu, cpus)
		WRITE_ONCE(per_cpu(fault_cpus, cpu).usable, false);
	synchronize_rcu();
	for_each_cpu(cpu, cpus)
		release_events(per_cpu_ptr(&fault_cpus, cpu));
}

static void rehook_work_fn(struct work_struct *work)
{
	static struct cpumask batch;	/* under ps_lock */
	int cpu;

	guard(mutex)(&ps_lock);
	if (!hotplug_state)
		return;

	cpumask_clear(&batch);
	for_each_possible_cpu(cpu) {
		if (cpumask_test_and_clear_cpu(cpu, &returned_cpus))
			cpumask_set_cpu(cpu, &batch);
	}
	/* One grace period serves them all. */
	unhook_cpus(&batch);
	for_each_cpu(cpu, &batch) {
		if (hook_cpu(cpu)) {
			ps_stat_inc(PS_HOOK_FAILED);
			cpumask_set_cpu(cpu, &returned_cpus);
			schedule_delayed_work(to_delayed_work(work), HZ);
		}
	}
}

static DECLARE_DELAYED_WORK(rehook_work, rehook_work_fn);

/*
 * Making or releasing a software event takes cpus_read_lock() for its static
 * key, so neither can be done from a hotplug callback.
 */
static int cpu_returned(unsigned int cpu)
{
	cpumask_set_cpu(cpu, &returned_cpus);
	schedule_delayed_work(&rehook_work, 0);
	return 0;
}

/**
 * ps_fault_install() - make the fault events on every CPU, if there are none
 *
 * Context: Process context, with ps_lock held. May sleep.
 * Return: 0, or a negative errno with no event left behind.
 */
int ps_fault_install(void)
{
	int cpu, ret;

	lockdep_assert_held(&ps_lock);

	if (hotplug_state)
		return 0;
	ret = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, KBUILD_MODNAME ":online",
					cpu_returned, NULL);
	if (ret < 0)
		return ret;
	hotplug_state = ret;

	for_each_online_cpu(cpu) {
		ret = hook_cpu(cpu);
		if (ret) {
			ps_fault_remove();
			return ret;
		}
	}
	return 0;
}

/**
 * ps_fault_remove() - release the fault events, if there are any
 *
 * Context: Process context, with ps_lock held. Waits for an RCU grace period.
 */
void ps_fault_remove(void)
{
	int cpu;

	lockdep_assert_held(&ps_lock);

	if (!hotplug_state)
		return;
	cpuhp_remove_state_nocalls(hotplug_state);
	hotplug_state = 0;
	cpumask_clear(&returned_cpus);
	unhook_cpus(cpu_possible_mask);
	for_each_possible_cpu(cpu)
		timer_delete_sync(&per_cpu(fault_cpus, cpu).rest);
}

/**
 * ps_fault_hooked_cpus() - count the online CPUs that have working events
 *
 * Context: Process context, with ps_lock held.
 * Return: The count.
 */
unsigned int ps_fault_hooked_cpus(void)
{
	unsigned int hooked = 0;
	int cpu;

	lockdep_assert_held(&ps_lock);

	for_each_online_cpu(cpu)
		hooked += per_cpu(fault_cpus, cpu).usable && !cpumask_test_cpu(cpu, &returned_cpus);
	return hooked;
}

/**
 * ps_fault_init() - set up each CPU's timer
 *
 * Context: Module load.
 */
void __init ps_fault_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		timer_setup(&per_cpu(fault_cpus, cpu).rest, rest_ended, TIMER_PINNED);
}

/**
 * ps_fault_exit() - wait for the work that follows CPU hotplug
 *
 * Context: Module unload, after ps_fault_remove(). The work takes ps_lock, so
 * the caller must not hold it.
 */
void ps_fault_exit(void)
{
	cancel_delayed_work_sync(&rehook_work);
}
