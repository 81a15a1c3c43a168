// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/module.h"
#include "lib/target.h"
#include "lib/text.h"
#include "slice.h"

/* Just under the kernel's limit of 100 ms, which tells ours from one that a program chose. */
#define LONG_SLICE_NS 99999000

/* The first version of struct sched_attr. */
struct attributes {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

static bool get(pid_t thread, struct attributes *attributes)
{
	return !syscall(SYS_sched_getattr, thread, attributes, sizeof(*attributes), 0) &&
	       (attributes->policy == SCHED_OTHER || attributes->policy == SCHED_BATCH);
}

/* A slice of 0 is the usual one, and replaces only ours. */
static void set_threads(pid_t pid, uint64_t slice_ns)
{
	char *path = text_format("/proc/%d/task", pid);
	DIR *threads = opendir(path);
	const struct dirent *entry;

	while (threads && (entry = readdir(threads))) {
		pid_t thread = atoi(entry->d_name);
		struct attributes attributes;

		if (!thread || !get(thread, &attributes) ||
		    (!slice_ns && attributes.runtime != LONG_SLICE_NS))
			continue;
		attributes.runtime = slice_ns;
		if (syscall(SYS_sched_setattr, thread, &attributes, 0) && errno != ESRCH)
			warn("cannot change the slice of thread %d", thread);
	}
	if (threads)
		closedir(threads);
	free(path);
}

void slice_lengthen(pid_t pid)
{
	set_threads(pid, LONG_SLICE_NS);
}

void slice_lengthen_all(const struct changes *targets)
{
	/* The second pass finds children that were forked during the first. */
	for (int pass = 0; pass < 2; pass++) {
		struct process *list;
		int count = targets_processes(targets, &list);

		for (int i = 0; i < count; i++)
			slice_lengthen(list[i].pid);
		free(list);
	}
}

void slice_tidy(void)
{
	struct members members = module_members();
	struct process *list;
	int count = process_list(&list);

	for (int i = 0; i < count; i++) {
		if (!members_cover(&members, list[i].pid))
			set_threads(list[i].pid, 0);
	}
	free(list);
}
