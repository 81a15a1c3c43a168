// SPDX-License-Identifier: GPL-2.0
/*
 * Emit the tracepoints of an episode.
 *
 * The fault hook runs inside a perf event, and perf's recursion guard drops
 * any tracepoint hit there. So a fault's tracepoints are emitted from an
 * irq_work, which interrupts the same task as soon as the hook returns.
 */
#include <linux/irq_work.h>

#include "report.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct ps_fault_report {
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
	const struct ps_fault_report *r = container_of(work, struct ps_fault_report, work);

	trace_shield_expose(r->pid, r->ip, r->address);
	if (r->verdict == PS_GRANTED)
		trace_shield_grant(r->pid, r->ip, r->length);
	else if (r->verdict != PS_OBSERVED)
		trace_shield_deny(r->pid, r->ip, reason(r->verdict));
}

static DEFINE_PER_CPU(struct ps_fault_report, reports) = {
	.work = IRQ_WORK_INIT_HARD(emit_fault),
};

void ps_report_fault(unsigned long ip, unsigned long address, enum ps_stat verdict, u64 length)
{
	struct ps_fault_report *r = this_cpu_ptr(&reports);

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

void ps_report_end(enum ps_stat how, unsigned int grants, u64 delay)
{
	if (trace_shield_end_enabled())
		trace_shield_end(current->pid, reason(how), grants, delay);
}

void ps_report_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(reports, cpu).work);
}
