// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "details.h"
#include "lib/input.h"
#include "lib/process.h"
#include "lib/text.h"

/* The kernel's own slices last a few milliseconds. */
#define LONG_SLICE_FROM_NS 50000000

/* What version() returns: "PostgreSQL 17.12 on aarch64-linux-gnu, compiled by gcc". */
static const char *find_version(const char *program, size_t size, const char *start)
{
	const char *end = program + size;

	for (const char *at = program; (at = memmem(at, end - at, start, strlen(start))); at++) {
		const char *text = text_format("%.*s", (int)strnlen(at, end - at), at);

		if (strstr(text, ", compiled by "))
			return text;
	}
	return NULL;
}

/* From the program that runs, which an upgrade may since have replaced on the disk. */
static void examine_release(struct server_details *details, const struct server_facts *server)
{
	const char *start = text_format("PostgreSQL %d.", server->version), *version;
	int fd = open(text_format("/proc/%d/exe", server->pid), O_RDONLY | O_CLOEXEC);
	char *program = MAP_FAILED;
	struct stat file;

	if (fd < 0)
		return;
	if (!fstat(fd, &file))
		program = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (program == MAP_FAILED)
		return;
	version = find_version(program, file.st_size, start);
	munmap(program, file.st_size);
	if (version) {
		details->minor = atoi(version + strlen(start));
		details->on_arm64 = strstr(version, " on aarch64");
	}
}

static long long sched_number(pid_t pid, const char *name)
{
	char *all = text_read("/proc/%d/sched", pid), *line = text_field(all, name);
	long long number = line && strchr(line, ':') ? atoll(strchr(line, ':') + 1) : 0;

	free(line);
	free(all);
	return number;
}

static void examine_processes(struct server_details *details, pid_t postmaster)
{
	struct process *list;
	int count = process_list(&list);

	details->on_sched_ext = sched_number(postmaster, "ext.enabled ");
	details->long_slice = sched_number(postmaster, "se.slice ") >= LONG_SLICE_FROM_NS;
	for (const struct process *process = list; process < list + count; process++) {
		char *status, *title;

		if (process->pid != postmaster && process->parent != postmaster)
			continue;
		status = text_read("/proc/%d/status", process->pid);
		title = text_read("/proc/%d/cmdline", process->pid);
		details->page_tables_kb += text_number(status, "VmPTE:");
		if (title && (strstr(title, ": autoprewarm leader") ||
			      strstr(title, ": autoprewarm master")))
			details->autoprewarm = true;
		if (status && details->on_sched_ext)
			details->on_sched_ext = sched_number(process->pid, "ext.enabled ");
		free(title);
		free(status);
	}
	free(list);
}

bool data_folder_has(const struct server_facts *server, const char *name)
{
	return !access(text_format("/proc/%d/cwd/%s", server->pid, name), F_OK);
}

struct server_details details_examine(const struct server_facts *server)
{
	const char *altered = text_format("/proc/%d/cwd/postgresql.auto.conf", server->pid);
	struct server_details details = {
		.minor = -1,
		.standby = data_folder_has(server, "standby.signal") ||
			   data_folder_has(server, "recovery.signal") ||
			   data_folder_has(server, "recovery.conf"),
		.altered = text_read("%s", altered),
	};
	struct stat file;

	details.cannot_alter = !stat(altered, &file) && !(file.st_mode & 0200);
	examine_release(&details, server);
	examine_processes(&details, server->pid);
	return details;
}
