/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM preempt_shield

#if !defined(_PS_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _PS_TRACE_H

#include <linux/tracepoint.h>

/* A member's fault ended with a lazy reschedule pending. */
TRACE_EVENT(shield_expose,
	    TP_PROTO(pid_t pid, unsigned long ip, unsigned long address),
	    TP_ARGS(pid, ip, address),
	    TP_STRUCT__entry(__field(pid_t, pid)
			     __field(unsigned long, ip)
			     __field(unsigned long, address)),
	    TP_fast_assign(__entry->pid = pid;
			   __entry->ip = ip;
			   __entry->address = address;),
	    TP_printk("pid=%d ip=0x%lx address=0x%lx",
		      __entry->pid, __entry->ip, __entry->address)
);

/* The reschedule was held back. */
TRACE_EVENT(shield_grant,
	    TP_PROTO(pid_t pid, unsigned long ip, u64 length_ns),
	    TP_ARGS(pid, ip, length_ns),
	    TP_STRUCT__entry(__field(pid_t, pid)
			     __field(unsigned long, ip)
			     __field(u64, length_ns)),
	    TP_fast_assign(__entry->pid = pid;
			   __entry->ip = ip;
			   __entry->length_ns = length_ns;),
	    TP_printk("pid=%d ip=0x%lx length_ns=%llu",
		      __entry->pid, __entry->ip, __entry->length_ns)
);

/* It was not. */
TRACE_EVENT(shield_deny,
	    TP_PROTO(pid_t pid, unsigned long ip, const char *reason),
	    TP_ARGS(pid, ip, reason),
	    TP_STRUCT__entry(__field(pid_t, pid)
			     __field(unsigned long, ip)
			     __string(reason, reason)),
	    TP_fast_assign(__entry->pid = pid;
			   __entry->ip = ip;
			   __assign_str(reason);),
	    TP_printk("pid=%d ip=0x%lx reason=%s",
		      __entry->pid, __entry->ip, __get_str(reason))
);

/* An episode ended. */
TRACE_EVENT(shield_end,
	    TP_PROTO(pid_t pid, const char *reason, unsigned int grants, u64 delay_ns),
	    TP_ARGS(pid, reason, grants, delay_ns),
	    TP_STRUCT__entry(__field(pid_t, pid)
			     __string(reason, reason)
			     __field(unsigned int, grants)
			     __field(u64, delay_ns)),
	    TP_fast_assign(__entry->pid = pid;
			   __assign_str(reason);
			   __entry->grants = grants;
			   __entry->delay_ns = delay_ns;),
	    TP_printk("pid=%d reason=%s grants=%u delay_ns=%llu",
		      __entry->pid, __get_str(reason), __entry->grants, __entry->delay_ns)
);

/* A member was sent an IPI. */
TRACE_EVENT(shield_kick,
	    TP_PROTO(pid_t pid, int target_cpu),
	    TP_ARGS(pid, target_cpu),
	    TP_STRUCT__entry(__field(pid_t, pid)
			     __field(int, target_cpu)),
	    TP_fast_assign(__entry->pid = pid;
			   __entry->target_cpu = target_cpu;),
	    TP_printk("pid=%d target_cpu=%d",
		      __entry->pid, __entry->target_cpu)
);

/* A worker has dealt with a request to map ahead of that fault. */
TRACE_EVENT(shield_ahead,
	    TP_PROTO(pid_t pid, unsigned long ip, unsigned long address, unsigned long pages),
	    TP_ARGS(pid, ip, address, pages),
	    TP_STRUCT__entry(__field(pid_t, pid)
			     __field(unsigned long, ip)
			     __field(unsigned long, address)
			     __field(unsigned long, pages)),
	    TP_fast_assign(__entry->pid = pid;
			   __entry->ip = ip;
			   __entry->address = address;
			   __entry->pages = pages;),
	    TP_printk("pid=%d ip=0x%lx address=0x%lx pages=%lu",
		      __entry->pid, __entry->ip, __entry->address, __entry->pages)
);

/* A process (by pid) or a cgroup (by inode number) joined or left. */
TRACE_EVENT(shield_member,
	    TP_PROTO(const char *change, const char *kind, u64 id),
	    TP_ARGS(change, kind, id),
	    TP_STRUCT__entry(__string(change, change)
			     __string(kind, kind)
			     __field(u64, id)),
	    TP_fast_assign(__assign_str(change);
			   __assign_str(kind);
			   __entry->id = id;),
	    TP_printk("change=%s kind=%s id=%llu",
		      __get_str(change), __get_str(kind), __entry->id)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
