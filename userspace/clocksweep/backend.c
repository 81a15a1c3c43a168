// SPDX-License-Identifier: GPL-2.0
/* A server process: for each request, compute, take a buffer and reply. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend.h"
#include "clock.h"
#include "options.h"
#include "pool.h"
#include "random.h"
#include "run.h"
#include "spinlock.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The first version of struct sched_attr, which only a recent libc declares. */
struct sched_request {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime;
	uint64_t deadline;
	uint64_t period;
};

static void join_cgroup(void)
{
	bool rooted = !strncmp(opt.cgroup, CGROUP_ROOT "/", strlen(CGROUP_ROOT "/"));
	char *path;
	int fd;

	if (asprintf(&path, "%s/%s/cgroup.procs", rooted ? "" : CGROUP_ROOT, opt.cgroup) < 0)
		run_fail("out of memory");
	fd = open(path, O_WRONLY);
	if (fd < 0 || write(fd, "0", 1) != 1)
		run_fail("--cgroup: cannot join %s: %m", opt.cgroup);
	close(fd);
}

static void set_scheduling(void)
{
	struct sched_request request = {
		.size = sizeof(request),
		.policy = opt.batch ? SCHED_BATCH : SCHED_OTHER,
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime = opt.slice_us * 1000,
	};

	if (syscall(SYS_sched_setattr, 0, &request, 0) ||
	    syscall(SYS_sched_getattr, 0, &request, sizeof(request), 0))
		run_fail("cannot set the scheduling policy: %m");
	if (opt.slice_us && request.runtime != opt.slice_us * 1000)
		run_fail("--slice-us: this kernel ignores it; it needs Linux 6.12 or later");
}

/* A fixed number of steps, not a time, so that throughput can be compared. */
static uint64_t compute(void)
{
	uint64_t x = random_next();

	for (uint64_t steps = x % (2 * opt.work + 1); steps; steps--)
		x = xorshift(x);
	return x;
}

static void sample_usage(uint64_t *faults, uint64_t *cpu_ns)
{
	struct timespec cpu;
	struct rusage usage;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
	getrusage(RUSAGE_THREAD, &usage);
	*faults = usage.ru_minflt + usage.ru_majflt;
	*cpu_ns = cpu.tv_sec * NS_PER_SEC + cpu.tv_nsec;
}

void backend_main(unsigned int id, int connection)
{
	uint64_t message, faults_before, cpu_before;

	counts = &run->backends[id];
	counts->served = 0;
	random_seed(id + 1);
	if (opt.batch || opt.slice_us)
		set_scheduling();
	if (opt.cgroup)
		join_cgroup();
	spinlock_setup();
	pool_attach();
	run->ready++;
	sample_usage(&faults_before, &cpu_before);

	while (read(connection, &message, sizeof(message)) == sizeof(message)) {
		struct descriptor *buffer;

		spinlock_mark_faults();
		/*
		 * No system call from here to the release of the lock: it would
		 * deliver a pending reschedule, and hide the effect.
		 */
		message = compute();
		buffer = pool_get(id + 1);

		counts->served++;
		if (write(connection, &message, sizeof(message)) != sizeof(message))
			run_fail("backend %u cannot reply: %m", id);
		pool_put(buffer, id + 1);
		pool_refault();
	}

	sample_usage(&counts->faults, &counts->cpu_ns);
	counts->faults -= faults_before;
	counts->cpu_ns -= cpu_before;
	_exit(0);
}
