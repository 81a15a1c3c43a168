// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "long_slice.h"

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

bool long_slice_has(pid_t pid)
{
	struct attributes attributes;

	return get(pid, &attributes) && attributes.runtime == LONG_SLICE_NS;
}

static void set_thread(pid_t thread, bool is_long)
{
	struct attributes attributes;

	if (!get(thread, &attributes) || (!is_long && attributes.runtime != LONG_SLICE_NS))
		return;
	/* A slice of 0 is the usual one. */
	attributes.runtime = is_long ? LONG_SLICE_NS : 0;
	if (syscall(SYS_sched_setattr, thread, &attributes, 0) && errno != ESRCH)
		warn("cannot change the slice of thread %d", thread);
}

void long_slice_set(pid_t pid, bool is_long)
{
	const struct dirent *entry;
	char path[64];
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return;
	while ((entry = readdir(threads))) {
		pid_t thread = atoi(entry->d_name);

		if (thread)
			set_thread(thread, is_long);
	}
	closedir(threads);
}
