// SPDX-License-Identifier: GPL-2.0
/*
 * Notice being descheduled, without a system call.
 *
 * The kernel clears rseq_cs when it switches away from a thread that is
 * outside the critical section. Ours is empty, so that is always.
 *
 * Linux 7.0 on arm64 never does. There we watch the sequence count in a perf
 * event's page, which moves whenever the thread gets a CPU. That takes
 * privilege and slows each switch, so it is the second choice.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "options.h"
#include "run.h"
#include "watch.h"

/* The ABI of Linux 7.0, spelled out because installed headers are often older. */
#define SIGNATURE		0x53053053
#define ORIGINAL_SIZE		32
#define PRCTL_SLICE		79
#define PRCTL_SLICE_SET		2
#define SYSCALL_SLICE_YIELD	471

static struct {
	alignas(256) uint32_t cpu_id_start;
	atomic_uint cpu_id;
	atomic_ulong rseq_cs;
	uint32_t flags;
	uint32_t node_id;
	uint32_t mm_cid;
	atomic_uchar slice_request;
	atomic_uchar slice_granted;
} area;

static struct {
	alignas(32) uint64_t version_and_flags;
	uint64_t start_ip;
	uint64_t post_commit_offset;
	uint64_t abort_ip;
} empty_section;

static const uint32_t signed_abort[2] = { SIGNATURE };

static bool use_perf;
static const atomic_uint *perf_sequence;
static unsigned int sequence_at_begin;

/* A thread has one registration, and glibc's can be too short for slices. */
void watch_take_over_from_libc(char **argv)
{
	static const char tunable[] = "glibc.pthread.rseq=0";
	const char *old = getenv("GLIBC_TUNABLES");
	char *new, *self = realpath("/proc/self/exe", NULL);

	if (old && strstr(old, tunable)) {
		free(self);
		return;
	}
	if (self && asprintf(&new, "%s%s%s", old ?: "", old ? ":" : "", tunable) > 0 &&
	    !setenv("GLIBC_TUNABLES", new, 1))
		execv(self, argv);
	err(1, "cannot restart with GLIBC_TUNABLES=%s", tunable);
}

static bool register_rseq(void)
{
	empty_section.start_ip = (uintptr_t)signed_abort;
	empty_section.abort_ip = (uintptr_t)&signed_abort[1];

	return !syscall(SYS_rseq, &area, sizeof(area), 0, SIGNATURE) ||
	       !syscall(SYS_rseq, &area, ORIGINAL_SIZE, 0, SIGNATURE);
}

static void *count_forever(void *counter)
{
	for (;;)
		++*(atomic_ulong *)counter;
	return NULL;
}

/* Share one CPU with a thread: when it makes progress, we were preempted. */
static bool rseq_sees_a_preemption(void)
{
	static atomic_ulong progress;
	unsigned long before;
	pthread_t rival;
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) ||
	    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}) ||
	    !register_rseq() || pthread_create(&rival, NULL, count_forever, &progress))
		return false;

	watch_begin();
	for (before = progress; progress == before;)
		;
	return watch_end();
}

/* Once, before the backends are forked. */
void watch_choose(void)
{
	pid_t trial = fork();
	int status;

	if (!trial)
		_exit(!rseq_sees_a_preemption());
	if (trial < 0 || waitpid(trial, &status, 0) < 0)
		err(1, "cannot try out rseq");
	use_perf = status;
}

const char *watch_method(void)
{
	return use_perf ? "perf" : "rseq";
}

static void map_perf_page(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	struct perf_event_mmap_page *page = MAP_FAILED;

	if (fd >= 0)
		page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (page == MAP_FAILED)
		run_fail("rseq misses preemptions here, and perf is refused (%m): try as root");
	close(fd);
	perf_sequence = (const atomic_uint *)&page->lock;
}

void watch_register(void)
{
	if (!register_rseq())
		run_fail("cannot count preemptions without rseq: %m");
	if (use_perf)
		map_perf_page();
	if (opt.rseq_slice && prctl(PRCTL_SLICE, PRCTL_SLICE_SET, 1, 0, 0))
		run_fail("--rseq-slice needs a kernel with CONFIG_RSEQ_SLICE_EXTENSION: %m");
}

void watch_begin(void)
{
	if (use_perf)
		sequence_at_begin = atomic_load_explicit(perf_sequence, memory_order_relaxed);
	else
		atomic_store_explicit(&area.rseq_cs, (uintptr_t)&empty_section,
				      memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
}

/* Returns whether the thread was descheduled since watch_begin(). */
bool watch_end(void)
{
	atomic_signal_fence(memory_order_seq_cst);
	if (use_perf)
		return atomic_load_explicit(perf_sequence, memory_order_relaxed) !=
		       sequence_at_begin;
	return !atomic_load_explicit(&area.rseq_cs, memory_order_relaxed);
}

unsigned int watch_cpu(void)
{
	return area.cpu_id;
}

void watch_request_slice(void)
{
	if (opt.rseq_slice)
		area.slice_request = 1;
}

void watch_return_slice(void)
{
	if (!opt.rseq_slice)
		return;
	area.slice_request = 0;
	if (area.slice_granted)
		syscall(SYSCALL_SLICE_YIELD);
}
