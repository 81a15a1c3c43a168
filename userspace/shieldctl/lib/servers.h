/* SPDX-License-Identifier: GPL-2.0 */
/* The running PostgreSQL servers, as they can be seen from outside. */
#ifndef SHIELDCTL_SERVERS_H
#define SHIELDCTL_SERVERS_H

#include <stdbool.h>
#include <sys/types.h>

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
	const char *address;		/* the first of listen_addresses */
	int port;
	bool sysv;			/* its shared memory is System V's */
	bool in_container;
	bool pinned;			/* its command line overrides the settings for huge pages */
};

/* Every PostgreSQL server, or the one that @pid belongs to. Returns their number. */
int servers_examine(pid_t pid, struct server_facts **servers);
/* The option of shieldctl that names it. */
const char *server_as_target(const struct server_facts *server);
/* What to give psql as the host. */
const char *server_host(const struct server_facts *server);
/* Run this as the server's user only. It may be one that this user can change. */
const char *server_psql(const struct server_facts *server);

#endif
