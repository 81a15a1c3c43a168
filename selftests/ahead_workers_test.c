// SPDX-License-Identifier: GPL-2.0
/*
 * The workers' bounds, and each thing that can happen between a request and its
 * end. A real-time caller keeps the worker of its CPU waiting meanwhile. This
 * needs two CPUs, and two of its tests need the kernel 7.0-debug.
 */
#include <err.h>
#include <glob.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "fixture_base.h"
#include "lib/segment.h"

#define SIZE		(12 * MB)
#define WARM_UP		(4 * MB)
#define TRACE		"/sys/kernel/tracing/instances/preempt_shield_test"
#define FAIL_PAGES	"/sys/kernel/debug/fail_page_alloc/"

/* Call @action on each urgent worker of a CPU. */
static void with_workers_of(int cpu, void (*action)(pid_t pid))
{
	glob_t found;

	if (glob("/proc/[0-9]*/comm", 0, NULL, &found))
		errx(1, "cannot list the processes");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char name[64], urgent = 0;
		int its_cpu;

		file_read(found.gl_pathv[i], name, sizeof(name));
		if (sscanf(name, "kworker/%d:%*d%c", &its_cpu, &urgent) == 2 && its_cpu == cpu &&
		    urgent == 'H')
			action(atoi(found.gl_pathv[i] + strlen("/proc/")));
	}
	globfree(&found);
}

static void set_policy(pid_t pid, int policy, int priority)
{
	if (sched_setscheduler(pid, policy, &(struct sched_param){ priority }) && errno != ESRCH)
		err(1, "sched_setscheduler");
}

static void make_usual(pid_t pid)
{
	set_policy(pid, SCHED_OTHER, 0);
}

static void make_idle(pid_t pid)
{
	set_policy(pid, SCHED_IDLE, 0);
}

FIXTURE(workers) {
	struct segment segment;
	int cpu, other_cpu;
	long gone;
};

FIXTURE_SETUP(workers)
{
	fixture_setup(_metadata);
	self->cpu = allowed_cpu(1);
	self->other_cpu = allowed_cpu(0);
	if (!DISRUPTIVE || self->cpu < 0)
		SKIP(return, "%s", DISRUPTIVE ? ONE_CPU : NOT_ASKED);
	pin_to(self->cpu);
	self->segment = segment_filled(SHM_MEMFD, SIZE);
	self->gone = shield_stat("ahead_dropped_gone");
	/* This is how long after a request the worker is woken. */
	ASSERT_EQ(0, shield_write("grace_us", "1000"));
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
}

FIXTURE_TEARDOWN(workers)
{
	if (DISRUPTIVE) {
		with_workers_of(self->cpu, make_usual);
		rmdir(TRACE);
	}
	fixture_teardown(_metadata);
}

/* Return as a real-time task, with a request waiting for the address that is returned. */
static char *ask_and_hold(const struct segment *segment)
{
	sweep_slowly(segment->base, WARM_UP, STEP);
	for (char *at = segment->base + WARM_UP; at < segment->base + SIZE - MB; at += STEP) {
		touch(at);
		set_policy(0, SCHED_FIFO, 1);
		if (shield_requests_open() && !bytes_mapped(at + MB / 4, MB / 4))
			return at;
		make_usual(0);
		let_workers_finish();
	}
	errx(1, "the worker was always quicker");
}

static void expect_one_dropped(struct __test_metadata *_metadata, long gone_before)
{
	make_usual(0);
	let_workers_finish();
	EXPECT_EQ(gone_before + 1, shield_stat("ahead_dropped_gone"));
}

TEST_F_TIMEOUT(workers, munmap_ends_a_request, SLOW)
{
	ask_and_hold(&self->segment);
	ASSERT_EQ(0, munmap(self->segment.base, SIZE));
	expect_one_dropped(_metadata, self->gone);
}

TEST_F_TIMEOUT(workers, another_object_in_its_place_gets_nothing, SLOW)
{
	struct segment other = segment_filled(SHM_MEMFD, SIZE);
	char *base = self->segment.base;

	ask_and_hold(&self->segment);
	ASSERT_EQ((void *)base,
		  mremap(other.base, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, base));
	expect_one_dropped(_metadata, self->gone);
	EXPECT_EQ(0, bytes_mapped(base, SIZE));
}

TEST_F_TIMEOUT(workers, later_advice_is_obeyed, SLOW)
{
	char *at = ask_and_hold(&self->segment);

	ASSERT_EQ(0, madvise(self->segment.base, SIZE, MADV_RANDOM));
	expect_one_dropped(_metadata, self->gone);
	EXPECT_EQ(0, bytes_mapped(at + MB / 2, MB / 2));
}

TEST_F_TIMEOUT(workers, truncation_leaves_nothing_to_map, SLOW)
{
	struct stat after;

	ask_and_hold(&self->segment);
	ASSERT_EQ(0, ftruncate(self->segment.fd, 0));
	ASSERT_EQ(0, ftruncate(self->segment.fd, SIZE));
	make_usual(0);
	let_workers_finish();
	ASSERT_EQ(0, fstat(self->segment.fd, &after));
	EXPECT_EQ(0, after.st_blocks);
}

static void expect_success(struct __test_metadata *_metadata, pid_t child)
{
	int status;

	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, status);
}

TEST_F_TIMEOUT(workers, exit_ends_a_request, SLOW)
{
	pid_t child = actor_fork();

	if (!child)
		_exit(!ask_and_hold(&self->segment));
	expect_success(_metadata, child);
	expect_one_dropped(_metadata, self->gone);
}

TEST_F_TIMEOUT(workers, exec_ends_a_request, SLOW)
{
	pid_t child;

	/* Reading it from disk would let the worker in. */
	ASSERT_EQ(0, system("/bin/true"));
	child = actor_fork();
	if (!child) {
		ask_and_hold(&self->segment);
		_exit(execl("/bin/true", "true", NULL));
	}
	expect_success(_metadata, child);
	expect_one_dropped(_metadata, self->gone);
}

/* process_mrelease() does what the OOM reaper does, while the victim still has its memory map. */
TEST_F_TIMEOUT(workers, reaped_process_gets_nothing, SLOW)
{
	int asked[2], pidfd;
	pid_t child;
	char byte;

	ASSERT_EQ(0, pipe(asked));
	child = actor_fork();
	if (!child) {
		ask_and_hold(&self->segment);
		_exit(write(asked[1], "", 1));
	}
	pidfd = syscall(SYS_pidfd_open, child, 0);
	set_policy(0, SCHED_FIFO, 2);
	ASSERT_EQ(1, read(asked[0], &byte, 1));
	ASSERT_EQ(0, kill(child, SIGKILL));
	ASSERT_EQ(0, syscall(SYS_process_mrelease, pidfd, 0));
	make_idle(child);
	expect_one_dropped(_metadata, self->gone);
}

/* Exit on another CPU, once the worker has begun. */
static void exit_under_the_worker(int other_cpu)
{
	struct segment segment = segment_filled(SHM_MEMFD, SIZE);
	char *at = ask_and_hold(&segment);

	pin_to(other_cpu);
	while (!bytes_mapped(at + 2 * STEP, STEP) && shield_requests_open())
		continue;
	_exit(0);
}

TEST_F_TIMEOUT(workers, worker_never_tears_down_a_process, SLOW)
{
	static char trace[1 << 16];
	bool outlived = false;

	ASSERT_EQ(0, mkdir(TRACE, 0700));
	ASSERT_EQ(0, file_write(TRACE "/events/mmap/exit_mmap/enable", "1", 1));
	for (int tries = 0; tries < 20 && !outlived; tries++) {
		pid_t child = actor_fork();

		if (!child)
			exit_under_the_worker(self->other_cpu);
		expect_success(_metadata, child);
		let_workers_finish();
		usleep(200000);
		ASSERT_EQ(0, file_read(TRACE "/trace", trace, sizeof(trace)));
		outlived = strstr(trace, "kworker/");
	}
	/* The kernel's own workers did it, and their names do not end in H. */
	ASSERT_TRUE(outlived);
	EXPECT_FALSE(strstr(strstr(trace, "kworker/"), "H-"))
		TH_LOG("%s", trace);
}

TEST_F_TIMEOUT(workers, nothing_is_mapped_after_switching_off, SLOW)
{
	size_t mapped;

	ask_and_hold(&self->segment);
	ASSERT_EQ(0, shield_write("ahead_kb", "0"));
	EXPECT_EQ(0, shield_requests_open());
	mapped = bytes_mapped(self->segment.base, SIZE);
	make_usual(0);
	usleep(100000);
	EXPECT_EQ(mapped, bytes_mapped(self->segment.base, SIZE));
}

/* The kernel's checkers judge what is left behind. */
TEST_F_TIMEOUT(workers, unloading_ends_a_request, SLOW)
{
	ask_and_hold(&self->segment);
	EXPECT_EQ(0, shield_unload());
	ASSERT_EQ(0, shield_load(""));
}

static void *change_mappings_forever(void *cpu)
{
	pin_to(*(int *)cpu);
	for (;;)
		munmap(mmap(NULL, MB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MB);
	return NULL;
}

static pid_t start_greedy(const struct segment *segment, int *writers_cpu)
{
	pid_t pid = actor_fork();
	pthread_t writer;

	if (pid)
		return pid;
	if (writers_cpu)
		pthread_create(&writer, NULL, change_mappings_forever, writers_cpu);
	for (;;)
		sweep_greedily(segment);
}

TEST_F_TIMEOUT(workers, worker_does_not_wait_for_mmap_lock, SLOW)
{
	start_greedy(&self->segment, &self->other_cpu);
	EXPECT_TRUE(shield_stat_grows("ahead_dropped_busy", 2));
}

/* latency_test has the exact bound. Without any, the share would be about a half. */
TEST_F_TIMEOUT(workers, greedy_member_is_held_to_the_budget, SLOW)
{
	long worker_ns = shield_stat("ahead_worker_ns");
	double start = seconds_now();

	start_greedy(&self->segment, NULL);
	pin_to(self->other_cpu);
	EXPECT_TRUE(shield_stat_grows("ahead_dropped_budget", 1));
	sleep(4);
	worker_ns = shield_stat("ahead_worker_ns") - worker_ns;
	EXPECT_GT(worker_ns, 0);
	EXPECT_LT(worker_ns, (long)((seconds_now() - start) * 1e9 / 4));
}

TEST_F_TIMEOUT(workers, queue_is_bounded, SLOW)
{
	long full = shield_stat("ahead_dropped_queue");

	ASSERT_EQ(0, shield_write("ahead_kb", "256"));
	ASSERT_EQ(0, setpriority(PRIO_PROCESS, 0, -20));
	for (int laps = 0; laps < 50 && shield_stat("ahead_dropped_queue") == full; laps++) {
		with_workers_of(self->cpu, make_idle);
		for (size_t at = 0; at < SIZE; at += STEP)
			touch(self->segment.base + at);
		segment_unmap_pages(&self->segment);
		/* Sixteen wait, and one may be under way. */
		ASSERT_LE(shield_requests_open(), 17);
	}
	EXPECT_GT(shield_stat("ahead_dropped_queue"), full);
}

static void make_it_fail(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/make-it-fail", pid);
	knob_set(path, "1");
}

TEST_F_TIMEOUT(workers, failed_allocation_drops_a_request, SLOW)
{
	long dropped = shield_stat("ahead_dropped_memory");

	/* Mapping it anew frees its page tables. */
	ASSERT_NE(MAP_FAILED, mmap(self->segment.base, SIZE, PROT_READ, MAP_SHARED | MAP_FIXED,
				   self->segment.fd, 0));
	with_workers_of(self->cpu, make_it_fail);
	ASSERT_EQ(0, knob_set(FAIL_PAGES "task-filter", "Y"));
	ASSERT_EQ(0, knob_set(FAIL_PAGES "ignore-gfp-wait", "N"));
	ASSERT_EQ(0, knob_set(FAIL_PAGES "min-order", "0"));
	ASSERT_EQ(0, knob_set(FAIL_PAGES "verbose", "0"));
	ASSERT_EQ(0, knob_set(FAIL_PAGES "times", "-1"));
	ASSERT_EQ(0, knob_set(FAIL_PAGES "probability", "100"));
	sweep_slowly(self->segment.base, SIZE, STEP);
	ASSERT_EQ(0, knob_set(FAIL_PAGES "probability", "0"));
	EXPECT_GT(shield_stat("ahead_dropped_memory"), dropped);
}
