// SPDX-License-Identifier: GPL-2.0
/*
 * The workers' bounds, and each thing that can happen between a request and its
 * end. A real-time caller keeps the worker of its CPU waiting meanwhile. This
 * needs two CPUs.
 */
#include <err.h>
#include <glob.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "fixture_base.h"
#include "lib/segment.h"

#define SIZE		(12 * MB)
#define WARM_UP		(4 * MB)
#define ROUNDS		3
#define QUEUE_LENGTH	16
#define MOST_CROWDS	50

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
	if (DISRUPTIVE)
		with_workers_of(self->cpu, make_usual);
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

/* Return as a real-time task that has preempted the worker in the middle of its window. */
static void catch_the_worker(const struct segment *segment)
{
	for (;;) {
		size_t mapped;

		ask_and_hold(segment);
		mapped = bytes_mapped(segment->base, SIZE);
		while (shield_requests_open() && bytes_mapped(segment->base, SIZE) == mapped)
			usleep(20);
		if (shield_requests_open())
			return;
		make_usual(0);
		segment_unmap_pages(segment);
	}
}

TEST_F_TIMEOUT(workers, memory_is_gone_when_waitpid_returns, SLOW)
{
	int id = shmget(IPC_PRIVATE, getpagesize(), 0600);
	struct shmid_ds state;

	ASSERT_NE(MAP_FAILED, shmat(id, NULL, 0));
	ASSERT_EQ(0, shmctl(id, IPC_RMID, NULL));
	for (int round = 0; round < ROUNDS; round++) {
		pid_t child = actor_fork();

		if (!child) {
			catch_the_worker(&self->segment);
			_exit(0);
		}
		set_policy(0, SCHED_FIFO, 2);
		expect_success(_metadata, child);
		ASSERT_EQ(0, shmctl(id, IPC_STAT, &state));
		make_usual(0);
		EXPECT_EQ(1, state.shm_nattch);
		let_workers_finish();
	}
}

static long sleeps_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

TEST_F_TIMEOUT(workers, preempted_worker_does_not_hold_up_munmap, SLOW)
{
	for (int round = 0; round < ROUNDS; round++) {
		void *other = mmap(NULL, MB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		long sleeps;

		catch_the_worker(&self->segment);
		sleeps = sleeps_so_far();
		ASSERT_EQ(0, munmap(other, MB));
		EXPECT_EQ(sleeps, sleeps_so_far());
		make_usual(0);
		let_workers_finish();
		segment_unmap_pages(&self->segment);
	}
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

	ASSERT_EQ(0, shield_write("grace_us", "5"));
	start_greedy(&self->segment, NULL);
	pin_to(self->other_cpu);
	EXPECT_TRUE(shield_stat_grows("ahead_dropped_budget", 1));
	sleep(4);
	worker_ns = shield_stat("ahead_worker_ns") - worker_ns;
	EXPECT_GT(worker_ns, 0);
	EXPECT_LT(worker_ns, (long)((seconds_now() - start) * 1e9 / 4));
}

/* Return once a new process has earned a window. It faults at @address when @gate is closed. */
static void start_at_gate(char *address, int cpu, const int gate[2])
{
	pid_t pid = actor_fork();
	char byte;

	if (pid) {
		waitpid(pid, NULL, WUNTRACED);
		kill(pid, SIGCONT);
		return;
	}
	close(gate[1]);
	pin_to(cpu);
	for (double end = seconds_now() + 0.005; seconds_now() < end;)
		continue;
	raise(SIGSTOP);
	if (!read(gate[0], &byte, 1))
		touch(address);
	pause();
}

/*
 * Each process asks once, at the front of a sweep, while the worker waits behind
 * them all. The scheduler may let it in early all the same, so a new crowd tries.
 */
TEST_F_TIMEOUT(workers, queue_is_bounded, SLOW)
{
	size_t front = WARM_UP + -(uintptr_t)self->segment.base % (2 * MB);
	long full = shield_stat("ahead_dropped_queue");
	int gate[2];

	sweep_slowly(self->segment.base, front + 1, getpagesize());
	pin_to(self->other_cpu);
	for (int crowds = 0; shield_stat("ahead_dropped_queue") == full; crowds++) {
		ASSERT_LT(crowds, MOST_CROWDS);
		ASSERT_EQ(0, pipe(gate));
		for (int i = 0; i < 2 * QUEUE_LENGTH; i++)
			start_at_gate(self->segment.base + front, self->cpu, gate);
		with_workers_of(self->cpu, make_idle);
		close(gate[0]);
		close(gate[1]);
		/* One more may be under way, and one about to be refused. */
		for (double end = seconds_now() + 0.5; seconds_now() < end;)
			ASSERT_LE(shield_requests_open(), QUEUE_LENGTH + 2);
		actors_stop();
	}
}
