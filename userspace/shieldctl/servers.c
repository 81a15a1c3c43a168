// SPDX-License-Identifier: GPL-2.0
/*
 * The running PostgreSQL servers, for doctor. All comes from /proc: root must
 * not run a program just because a user has named it postgres.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "facts.h"
#include "process.h"
#include "text.h"

/* Memory is "on THP" above this share of what is mapped, as for shield-ab. */
#define THP_SHARE 0.9

static bool is_postgres(const struct process *process)
{
	return process &&
	       (!strcmp(process->name, "postgres") || !strcmp(process->name, "postmaster"));
}

/* The largest shared mapping holds the buffers. huge_pages=try can fail unseen. */
static void examine_memory(struct server_facts *server)
{
	const char *smaps = text_read("/proc/%d/smaps", server->pid);

	for (const char *at = smaps; at && (at = strstr(at, " rw-s ")); at++) {
		long long huge_kb = text_number(at, "ShmemPmdMapped:");
		bool on_thp = huge_kb > THP_SHARE * text_number(at, "Rss:");

		if (text_number(at, "Size:") <= server->shared_kb)
			continue;
		server->shared_kb = text_number(at, "Size:");
		if (text_number(at, "KernelPageSize:") * 1024 > getpagesize())
			server->pages = "huge";
		else
			server->pages = on_thp ? "thp" : "small";
	}

	/* Anybody may read this one. */
	if (!server->pages &&
	    text_number(text_read("/proc/%d/status", server->pid), "HugetlbPages:"))
		server->pages = "huge";
}

/* The tightest limits of the cgroup and of those above it. */
static void examine_cgroup(struct server_facts *server)
{
	char *path = text_format("%s", server->cgroup), *slash;

	while ((slash = strrchr(path, '/'))) {
		const char *limit = text_read(CGROUP_ROOT "%s/cpu.max", path);
		double quota, period;

		if (limit && sscanf(limit, "%lf %lf", &quota, &period) == 2 &&
		    (!server->cpu_quota || quota / period < server->cpu_quota))
			server->cpu_quota = quota / period;
		if (text_has_line(text_read(CGROUP_ROOT "%s/hugetlb.2MB.max", path), "0"))
			server->hugetlb_forbidden = true;
		*slash = '\0';
	}

	slash = strrchr(server->cgroup, '/');
	if (!strncmp(server->cgroup, "/system.slice/", strlen("/system.slice/")) &&
	    !strcmp(strrchr(slash, '.') ?: "", ".service"))
		server->unit = slash + 1;
}

static pid_t postmaster_of(const struct process *list, int count, pid_t pid)
{
	struct process process;

	if (!process_get(pid, &process))
		errx(1, "there is no process %d", pid);
	if (!is_postgres(&process))
		errx(1, "process %d is %s, not PostgreSQL; %s", pid, process.name,
		     "a pid from a container differs on the host, so leave --pid out");
	if (is_postgres(process_find(list, count, process.parent)))
		return process.parent;
	return process.pid;
}

int servers_examine(pid_t pid, struct server_facts **servers)
{
	struct process *list;
	int count = process_list(&list), found = 0;
	pid_t only = pid ? postmaster_of(list, count, pid) : 0;

	*servers = calloc(count + 1, sizeof(**servers));
	if (!*servers)
		err(1, "calloc");

	for (const struct process *process = list; process < list + count; process++) {
		struct server_facts *server = &(*servers)[found];

		if (!is_postgres(process) || (only && process->pid != only) ||
		    is_postgres(process_find(list, count, process->parent)))
			continue;
		found++;
		server->pid = process->pid;
		server->version = atoi(text_read("/proc/%d/cwd/PG_VERSION", server->pid) ?: "0");
		for (int i = 0; i < count; i++)
			server->backends += list[i].parent == server->pid;
		examine_memory(server);
		server->cgroup = process_cgroup(server->pid);
		if (server->cgroup)
			examine_cgroup(server);
	}
	return found;
}
