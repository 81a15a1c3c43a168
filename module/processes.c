// SPDX-License-Identifier: GPL-2.0
/*
 * Members by process.
 *
 * The key is the thread group's struct pid. It stays the same through exec,
 * from any thread, and our reference keeps a reused number from matching.
 */
#include <linux/hashtable.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "members.h"
#include "state.h"
#include "stats.h"
#include "trace.h"

struct ps_process {
	struct hlist_node node;
	struct pid *tgid;
	struct rcu_head rcu;
};

/* Readers use RCU. Only members take the lock when they fork or exit. */
static DEFINE_HASHTABLE(table, 14);
static DEFINE_SPINLOCK(table_lock);
static unsigned int count;

static struct ps_process *find(const struct pid *tgid)
{
	struct ps_process *process;

	hash_for_each_possible_rcu(table, process, node, (unsigned long)tgid,
				   lockdep_is_held(&table_lock)) {
		if (process->tgid == tgid)
			return process;
	}
	return NULL;
}

static int insert(struct pid *tgid, const char *change)
{
	struct ps_process *process;

	lockdep_assert_held(&table_lock);

	if (find(tgid))
		return 0;
	if (count == PS_MAX_PROCESSES)
		return -ENOSPC;
	process = kmalloc_obj(*process, GFP_ATOMIC | __GFP_NOWARN);
	if (!process)
		return -ENOMEM;

	process->tgid = get_pid(tgid);
	hash_add_rcu(table, &process->node, (unsigned long)tgid);
	WRITE_ONCE(count, count + 1);
	trace_shield_member(change, "process", pid_nr(tgid));
	return 0;
}

static void free_process(struct rcu_head *rcu)
{
	struct ps_process *process = container_of(rcu, struct ps_process, rcu);

	put_pid(process->tgid);
	kfree(process);
}

static bool erase(struct pid *tgid, const char *change)
{
	struct ps_process *process;

	guard(spinlock)(&table_lock);
	process = find(tgid);
	if (!process)
		return false;

	hash_del_rcu(&process->node);
	WRITE_ONCE(count, count - 1);
	trace_shield_member(change, "process", pid_nr(tgid));
	call_rcu(&process->rcu, free_process);
	return true;
}

/**
 * ps_process_add() - make a process a member
 * @nr: any of its threads, in the caller's pid namespace
 *
 * Context: Process context, with ps_lock held. The exit probe must be
 * installed.
 * Return: 0, -ESRCH, -EINVAL for a kernel thread, -ENOSPC or -ENOMEM.
 */
int ps_process_add(pid_t nr)
{
	struct task_struct *task;
	struct pid *tgid;
	int err;

	guard(rcu)();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	if (!task)
		return -ESRCH;
	if (task->flags & PF_KTHREAD)
		return -EINVAL;
	tgid = task_tgid(task);
	if (!tgid)
		return -ESRCH;

	spin_lock(&table_lock);
	err = insert(tgid, "add");
	spin_unlock(&table_lock);
	if (err)
		return err;

	/*
	 * Either we see that the last thread has gone, or it sees our entry:
	 *
	 *	insert()		atomic_dec_and_test(&signal->live)
	 *	smp_mb()		(fully ordered)
	 *	read signal->live	find(), in ps_process_exit()
	 */
	smp_mb();
	if (atomic_read(&task->signal->live))
		return 0;
	erase(tgid, "exit");
	return -ESRCH;
}

/**
 * ps_process_remove() - end the membership of a process
 * @nr: any of its threads, in the caller's pid namespace
 *
 * Context: Process context, with ps_lock held.
 * Return: 0, or -ESRCH if it is not a member.
 */
int ps_process_remove(pid_t nr)
{
	struct task_struct *task;

	guard(rcu)();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	return task && erase(task_tgid(task), "remove") ? 0 : -ESRCH;
}

/**
 * ps_process_clear() - remove every process
 *
 * Context: Process context, with ps_lock held.
 */
void ps_process_clear(void)
{
	struct ps_process *process;
	int bucket;

	/* A member can fork a child into a bucket that we have passed. */
	while (ps_process_count()) {
		guard(rcu)();
		hash_for_each_rcu(table, bucket, process, node)
			erase(process->tgid, "remove");
	}
}

/**
 * ps_process_fork() - let a member's child inherit
 * @parent: the task that forks
 * @child: the new task, which has not run yet and so cannot have exited
 *
 * Context: The fork probe, which must not sleep. Takes table_lock for members
 * only.
 */
void ps_process_fork(struct task_struct *parent, struct task_struct *child)
{
	guard(rcu)();
	if (same_thread_group(parent, child) || !ps_process_covers(parent))
		return;

	/* Look again: once a removal has returned, nobody inherits. */
	guard(spinlock)(&table_lock);
	if (find(task_tgid(parent)) && insert(task_tgid(child), "inherit"))
		ps_stat_inc(PS_INHERIT_FAILED);
}

/**
 * ps_process_exit() - forget a process that ends
 * @task: its last thread
 *
 * Context: The exit probe, which must not sleep. Takes table_lock for members
 * only.
 * Return: Whether it was a member.
 */
bool ps_process_exit(struct task_struct *task)
{
	guard(rcu)();
	return ps_process_covers(task) && erase(task_tgid(task), "exit");
}

/**
 * ps_process_covers() - tell whether a task's process is a member
 * @task: the task
 *
 * Context: Any, inside an RCU read section.
 * Return: Whether it is.
 */
bool ps_process_covers(struct task_struct *task)
{
	return find(task_tgid(task));
}

/**
 * ps_process_count() - count the member processes
 *
 * Context: Any.
 * Return: The count, which a fork or an exit can change at any time.
 */
unsigned int ps_process_count(void)
{
	return READ_ONCE(count);
}

/**
 * ps_process_show() - list the members that the reader's pid namespace can see
 * @out: where to print, which the caller checks for overflow
 *
 * Context: Process context.
 * Return: 0.
 */
int ps_process_show(struct seq_buf *out)
{
	struct ps_process *process;
	int bucket;

	guard(rcu)();
	hash_for_each_rcu(table, bucket, process, node) {
		pid_t nr = pid_vnr(process->tgid);

		if (nr && seq_buf_printf(out, "%d\n", nr))
			return 0;
	}
	return 0;
}
