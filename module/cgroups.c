// SPDX-License-Identifier: GPL-2.0
/*
 * Members by cgroup.
 *
 * An entry refers to the cgroup, not to its path. After rmdir it is stale: it
 * matches no task, and stays listed until its path is removed or added again.
 */
#include <linux/cgroup.h>
#include <linux/slab.h>

#include "members.h"
#include "state.h"
#include "trace.h"

/* Written under ps_lock. Entries never move, so that readers miss none. */
static struct cgroup __rcu *slots[PS_MAX_CGROUPS] __read_mostly;
static DECLARE_BITMAP(used, PS_MAX_CGROUPS) __read_mostly;

static struct cgroup *slot_cgroup(int slot)
{
	return rcu_dereference_protected(slots[slot], lockdep_is_held(&ps_lock));
}

/* The path as the caller's cgroup namespace sees it. @buf holds PATH_MAX. */
static const char *slot_path(int slot, char *buf)
{
	if (cgroup_path_ns(slot_cgroup(slot), buf, PATH_MAX, current->nsproxy->cgroup_ns) < 0)
		return "(path too long)";
	return buf;
}

static int find_slot(const char *path)
{
	char *buf __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	int slot;

	if (!buf)
		return -ENOMEM;
	for_each_set_bit(slot, used, PS_MAX_CGROUPS) {
		if (!strcmp(slot_path(slot, buf), path))
			return slot;
	}
	return -ENOENT;
}

/* Takes over the reference to @cgroup, which may be NULL. */
static void set_slot(int slot, struct cgroup *cgroup)
{
	struct cgroup *old = slot_cgroup(slot);

	rcu_assign_pointer(slots[slot], cgroup);
	assign_bit(slot, used, cgroup);
	if (old) {
		trace_shield_member("remove", "cgroup", cgroup_id(old));
		/* A cgroup is freed a grace period after its last reference. */
		cgroup_put(old);
	}
	if (cgroup)
		trace_shield_member("add", "cgroup", cgroup_id(cgroup));
}

/* Returns the slot that has @path, or else a free one, or a negative errno. */
static int choose_slot(const char *path)
{
	int found = find_slot(path);

	if (found != -ENOENT)
		return found;
	if (bitmap_full(used, PS_MAX_CGROUPS))
		return -ENOSPC;
	return find_first_zero_bit(used, PS_MAX_CGROUPS);
}

/**
 * ps_cgroup_add() - make a cgroup a member, replacing a stale one of that path
 * @path: in the caller's cgroup namespace, with no doubled or trailing slash
 *
 * Context: Process context, with ps_lock held. May sleep.
 * Return: 0, -ENOENT, -ENOSPC or -ENOMEM.
 */
int ps_cgroup_add(const char *path)
{
	struct cgroup *cgroup = cgroup_get_from_path(path);
	int slot;

	if (IS_ERR(cgroup))
		return -ENOENT;

	slot = choose_slot(path);
	if (slot < 0) {
		cgroup_put(cgroup);
		return slot;
	}
	if (slot_cgroup(slot) == cgroup) {
		/* It is a member already, and the slot has its own reference. */
		cgroup_put(cgroup);
		return 0;
	}
	set_slot(slot, cgroup);
	return 0;
}

/**
 * ps_cgroup_remove() - end the membership of a cgroup, stale or not
 * @path: in the caller's cgroup namespace, with no doubled or trailing slash
 *
 * Context: Process context, with ps_lock held. May sleep.
 * Return: 0, -ENOENT if it is not a member, or -ENOMEM.
 */
int ps_cgroup_remove(const char *path)
{
	int slot = find_slot(path);

	if (slot < 0)
		return slot;
	set_slot(slot, NULL);
	return 0;
}

/**
 * ps_cgroup_clear() - remove every cgroup
 *
 * Context: Process context, with ps_lock held.
 */
void ps_cgroup_clear(void)
{
	int slot;

	for_each_set_bit(slot, used, PS_MAX_CGROUPS)
		set_slot(slot, NULL);
}

/**
 * ps_cgroup_covers() - tell whether a task is in or below a member cgroup
 * @task: the task
 *
 * Context: Any, inside an RCU read section.
 * Return: Whether it is.
 */
bool ps_cgroup_covers(struct task_struct *task)
{
	int slot;

	for_each_set_bit(slot, used, PS_MAX_CGROUPS) {
		struct cgroup *cgroup = rcu_dereference(slots[slot]);

		if (cgroup && task_under_cgroup_hierarchy(task, cgroup))
			return true;
	}
	return false;
}

/**
 * ps_cgroup_count() - count the member cgroups, stale ones included
 *
 * Context: Process context, with ps_lock held.
 * Return: The count.
 */
unsigned int ps_cgroup_count(void)
{
	return bitmap_weight(used, PS_MAX_CGROUPS);
}

/**
 * ps_cgroup_count_stale() - count the member cgroups that have been deleted
 *
 * Context: Process context, with ps_lock held.
 * Return: The count.
 */
unsigned int ps_cgroup_count_stale(void)
{
	unsigned int count = 0;
	int slot;

	for_each_set_bit(slot, used, PS_MAX_CGROUPS)
		count += ps_cgroup_is_dead(slot_cgroup(slot));
	return count;
}

static int show_paths(struct seq_buf *out, bool stale_only)
{
	char *buf __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	int slot;

	if (!buf)
		return -ENOMEM;

	guard(mutex)(&ps_lock);
	for_each_set_bit(slot, used, PS_MAX_CGROUPS) {
		if (!stale_only || ps_cgroup_is_dead(slot_cgroup(slot)))
			seq_buf_printf(out, "%s\n", slot_path(slot, buf));
	}
	return 0;
}

/**
 * ps_cgroup_show() - list the member cgroups
 * @out: where to print, which the caller checks for overflow
 *
 * Context: Process context. Takes ps_lock.
 * Return: 0, or -ENOMEM.
 */
int ps_cgroup_show(struct seq_buf *out)
{
	return show_paths(out, false);
}

/**
 * ps_cgroup_show_stale() - list the member cgroups that have been deleted
 * @out: where to print, which the caller checks for overflow
 *
 * Context: Process context. Takes ps_lock.
 * Return: 0, or -ENOMEM.
 */
int ps_cgroup_show_stale(struct seq_buf *out)
{
	return show_paths(out, true);
}
