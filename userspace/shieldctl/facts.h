/* SPDX-License-Identifier: GPL-2.0 */
/* What shieldctl doctor finds out, without changing anything. */
#ifndef SHIELDCTL_FACTS_H
#define SHIELDCTL_FACTS_H

#include <stdbool.h>
#include <sys/types.h>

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

struct server_facts {
	pid_t pid;
	int version;			/* 0: unknown */
	long long shared_kb;		/* 0: unknown */
	const char *pages;		/* "huge", "thp" or "small" */
	int backends;
	const char *cgroup;
	const char *unit;
	double cpu_quota;		/* in CPUs; 0: none */
	const char *hugetlb_limit;	/* names a limit of its cgroup that leaves too few */
	/* For the commands that doctor advises. */
	const char *user;
	const char *program, *data, *sockets, *log;
	int port;
	bool sysv;			/* its shared memory is System V's */
	bool in_container;
	bool pinned;			/* its command line overrides the settings for huge pages */
};

void kernel_examine(struct kernel_facts *kernel);
/* Every PostgreSQL server, or the one that @pid belongs to. Returns their number. */
int servers_examine(pid_t pid, struct server_facts **servers);
/* The option of shieldctl that names it. */
const char *server_as_target(const struct server_facts *server);

#endif
