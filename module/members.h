/* SPDX-License-Identifier: GPL-2.0 */
/* Who is shielded: processes (processes.c) and cgroups (cgroups.c). */
#ifndef _PS_MEMBERS_H
#define _PS_MEMBERS_H

#include <linux/sched.h>
#include <linux/sched/rt.h>
#include <linux/seq_buf.h>

#include "state.h"

int ps_process_add(pid_t nr);
int ps_process_remove(pid_t nr);
void ps_process_clear(void);
void ps_process_fork(struct task_struct *parent, struct task_struct *child);
bool ps_process_exit(struct task_struct *task);
bool ps_process_covers(struct task_struct *task);
unsigned int ps_process_count(void);
int ps_process_show(struct seq_buf *out);

int ps_cgroup_add(const char *path);
int ps_cgroup_remove(const char *path);
void ps_cgroup_clear(void);
bool ps_cgroup_covers(struct task_struct *task);
unsigned int ps_cgroup_count(void);
unsigned int ps_cgroup_count_stale(void);
int ps_cgroup_show(struct seq_buf *out);
int ps_cgroup_show_stale(struct seq_buf *out);

/**
 * ps_is_member() - tell whether a task is shielded
 * @task: the task
 *
 * Context: Any. It takes no lock, and writes nothing shared.
 * Return: Whether it is.
 */
static inline bool ps_is_member(struct task_struct *task)
{
	if (task->flags & PF_KTHREAD)
		return false;

	guard(rcu)();
	return ps_cgroup_covers(task) || ps_process_covers(task);
}

/**
 * ps_wants_ahead() - tell whether pages are to be mapped ahead of a task
 * @task: the task
 *
 * A worker could not run ahead of a real-time task, so that is left out.
 *
 * Context: Any.
 * Return: Whether they are.
 */
static inline bool ps_wants_ahead(struct task_struct *task)
{
	return READ_ONCE(ps_active_ahead_kb) && !rt_or_dl_task(task) && ps_is_member(task);
}

#endif
