/* SPDX-License-Identifier: GPL-2.0 */
/* What the module needs of the kernel, and where 7.x kernels differ. */
#ifndef _PS_COMPAT_H
#define _PS_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/version.h>

#if LINUX_VERSION_MAJOR < 7
#error "preempt_shield needs Linux 7.0 or later: earlier kernels still offer PREEMPT_NONE"
#elif !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "preempt_shield supports only x86-64 and arm64"
#elif !defined(CONFIG_ARCH_HAS_PREEMPT_LAZY)
#error "preempt_shield needs CONFIG_ARCH_HAS_PREEMPT_LAZY, or lazy and hard are one flag"
#elif defined(CONFIG_PREEMPT_RT)
#error "preempt_shield refuses CONFIG_PREEMPT_RT: it would add scheduling latency"
#elif !defined(CONFIG_PERF_EVENTS)
#error "preempt_shield needs CONFIG_PERF_EVENTS to see page faults end"
#elif !defined(CONFIG_TRACEPOINTS)
#error "preempt_shield needs CONFIG_TRACEPOINTS to follow the scheduler"
#elif !defined(CONFIG_CGROUPS) || !defined(CONFIG_SYSFS)
#error "preempt_shield needs CONFIG_CGROUPS and CONFIG_SYSFS to be told whom to shield"
#endif

#include <linux/cgroup.h>
#include <linux/sched.h>

/* cgroup_is_dead() is private to the cgroup core in 7.0. */
static inline bool ps_cgroup_is_dead(const struct cgroup *cgroup)
{
	return !(READ_ONCE(cgroup->self.flags) & CSS_ONLINE);
}

/*
 * sched_set_need_resched_tp fires before the flag is set in 7.0, and after it
 * in 7.3. The run queue lock is held, so setting it once more is harmless.
 */
static inline void ps_publish_lazy_flag(struct task_struct *task)
{
	set_tsk_thread_flag(task, TIF_NEED_RESCHED_LAZY);
	/* The flag must be visible before whatever we do to make @task read it. */
	smp_mb__after_atomic();
}

/* scx_enabled() is not exported: see whether sched_ext runs the caller. */
static inline bool ps_under_sched_ext(void)
{
#ifdef CONFIG_SCHED_CLASS_EXT
	return READ_ONCE(current->scx.flags) & SCX_TASK_QUEUED;
#else
	return false;
#endif
}

#endif
