/* SPDX-License-Identifier: GPL-2.0 */
/* What shieldctl doctor finds out, without changing anything. */
#ifndef SHIELDCTL_FACTS_H
#define SHIELDCTL_FACTS_H

#include <stdbool.h>
#include <sys/types.h>

/* A text that is NULL could not be seen. */
struct kernel_facts {
	const char *release;
	int major;
	const char *preempt;
	const char *hrtick;
	bool sched_ext;
	const char *lockdown;
	bool signature_required;
	const char *headers;
	long long memory_kb;
	long long huge_page_kb;		/* 0: no hugetlb */
	long long huge_pages_taken;
};

struct server_facts {
	pid_t pid;
	int version;			/* 0: unknown */
	long long shared_kb;		/* 0: unknown */
	const char *pages;		/* "huge", "thp" or "small" */
	int backends;
	const char *cgroup;
	const char *unit;
	double cpu_quota;		/* in CPUs; 0: none */
	bool hugetlb_forbidden;		/* by its cgroup */
};

void kernel_examine(struct kernel_facts *kernel);
/* Every PostgreSQL server, or the one that @pid belongs to. Returns their number. */
int servers_examine(pid_t pid, struct server_facts **servers);

#endif
