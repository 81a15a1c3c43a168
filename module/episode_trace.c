// SPDX-License-Identifier: GPL-2.0
/*
 * Emit the tracepoints of an episode.
 *
 * The fault hook runs inside a perf event, and perf's recursion guard drops
 * any tracepoint hit there. So a fault's tracepoints are emitted from an
 * irq_work, which interrupts the same task as soon as the hook returns.
 */
#include <linux/irq_work.h>

#include "episode_trace.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct ps_fault_trace {
	struct irq_work work;
	pid_t pid;
	unsigned long ip;
	unsigned long address;
	enum ps_stat verdict;
	u64 length;
};

/* "denied_hard" is traced as "hard". */
static const char *reason(enum ps_stat stat)
{
	return strchr(ps_stat_name(stat), '_') + 1;
}

static void emit_fault(struct irq_work *work)
{
	const struct ps_fault_trace *r = container_of(work, struct ps_fault_trace, work);

	trace_shield_expose(r->pid, r->ip, r->address);
	if (r->verdict == PS_GRANTED)
		trace_shield_grant(r->pid, r->ip, r->length);
	else if (r->verdict != PS_OBSERVED)
		trace_shield_deny(r->pid, r->ip, reason(r->verdict));
}

static DEFINE_PER_CPU(struct ps_fault_trace, pending) = {
	.work = IRQ_WORK_INIT_HARD(emit_fault),
};

/**
 * ps_trace_fault() - emit the tracepoints of an exposed fault, in a moment
 * @ip: the user instruction that faulted
 * @address: the address that it touched
 * @verdict: PS_GRANTED, PS_OBSERVED or one of the denials
 * @length: of the grant, in nanoseconds
 *
 * Context: The faulting task, with interrupts off.
 */
void ps_trace_fault(unsigned long ip, unsigned long address, enum ps_stat verdict, u64 length)
{
	struct ps_fault_trace *r = this_cpu_ptr(&pending);

	lockdep_assert_irqs_disabled();

	if (!trace_shield_expose_enabled() && !trace_shield_grant_enabled() &&
	    !trace_shield_deny_enabled())
		return;

	r->pid = current->pid;
	r->ip = ip;
	r->address = address;
	r->verdict = verdict;
	r->length = length;
	irq_work_queue(&r->work);
}

/**
 * ps_trace_end() - emit the tracepoint of an episode's end
 * @how: one of the endings
 * @grants: how many the episode had
 * @delay: its length in nanoseconds
 *
 * Context: The episode's CPU, with interrupts off.
 */
void ps_trace_end(enum ps_stat how, unsigned int grants, u64 delay)
{
	if (trace_shield_end_enabled())
		trace_shield_end(current->pid, reason(how), grants, delay);
}

/**
 * ps_trace_exit() - wait for the tracepoints that are still to be emitted
 *
 * Context: Module unload, after the hooks have gone.
 */
void ps_trace_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(pending, cpu).work);
}
