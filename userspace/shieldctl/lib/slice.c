// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "module.h"
#include "slice.h"
#include "target.h"
#include "text.h"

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

bool slice_is_long(pid_t pid)
{
	struct attributes attributes;

	return get(pid, &attributes) && attributes.runtime == LONG_SLICE_NS;
}

void slice_set(pid_t pid, bool is_long)
{
	set_threads(pid, is_long && !module_mode_is("off") ? LONG_SLICE_NS : 0);
}

void slice_set_all(const struct changes *targets, bool is_long)
{
	/* The second pass finds children that were forked during the first. */
	for (int pass = 0; pass < 2; pass++) {
		struct process *list;
		int count = targets_processes(targets, &list);

		for (int i = 0; i < count; i++)
			slice_set(list[i].pid, is_long);
		free(list);
	}
}

int slice_count(void)
{
	struct process *list;
	int count = process_list(&list), found = 0;

	for (int i = 0; i < count; i++)
		found += slice_is_long(list[i].pid);
	free(list);
	return found;
}

void slice_tidy(void)
{
	struct members members = module_members();
	bool is_off = module_mode_is("off");
	struct process *list;
	int count = process_list(&list);

	for (int i = 0; i < count; i++) {
		if (is_off || !members_cover(&members, list[i].pid))
			set_threads(list[i].pid, 0);
	}
	free(list);
}
