// SPDX-License-Identifier: GPL-2.0
/*
 * Send the IPI that PREEMPT_NONE sent. A task in user mode then reschedules at
 * a random instruction instead of at its next page fault. In the kernel it
 * runs on, since the flag is still the lazy one.
 */
#include <linux/smp.h>

#include "eager.h"
#include "stats.h"
#include "trace.h"

/**
 * ps_eager_kick() - interrupt a task, so that it sees its lazy request
 * @task: the member, whose lazy flag is visible already
 * @cpu: where it runs
 *
 * Context: The run queue lock of @cpu is held, so there must be no wakeup,
 * allocation or printk.
 */
void ps_eager_kick(struct task_struct *task, int cpu)
{
	if (cpu == smp_processor_id())
		return;

	kick_process(task);
	ps_stat_inc(PS_KICKED);
	trace_shield_kick(task->pid, cpu);
}
