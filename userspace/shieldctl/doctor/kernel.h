/* SPDX-License-Identifier: GPL-2.0 */
/* What shieldctl doctor finds out about the kernel, without changing anything. */
#ifndef SHIELDCTL_KERNEL_H
#define SHIELDCTL_KERNEL_H

#include <stdbool.h>

#define SCHED_DIR "/sys/kernel/debug/sched/"
#define THP_SHMEM "/sys/kernel/mm/transparent_hugepage/shmem_enabled"

/* A text that is NULL could not be seen. */
struct kernel_facts {
	const char *release;
	int major;
	const char *preempt;
	bool preempt_switchable;
	const char *hrtick;
	bool sched_ext;
	const char *lockdown;
	bool signature_required;
	const char *headers;
	long long memory_kb;
	long long available_kb;
	const char *thp_shmem;
	long long huge_page_kb;		/* 0: no hugetlb */
	long long huge_pages;		/* in the pool */
	long long huge_pages_taken;
};

void kernel_examine(struct kernel_facts *kernel);

#endif
