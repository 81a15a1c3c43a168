// SPDX-License-Identifier: GPL-2.0
/*
 * A remote lazy reschedule must not wait for the return from a page fault,
 * where the task may hold a user space spinlock.
 *
 * Two workers share a CPU. Each computes, takes a lock, touches a fresh page,
 * unlocks, and makes a syscall. A third thread on that CPU is woken again and
 * again from another CPU, and notes whether it has displaced a lock holder.
 *
 * The workers are seldom in the lock. But a wakeup that sends no IPI waits for
 * their next kernel exit, which is the fault's. In a real program, every such
 * wakeup leaves the other CPUs spinning.
 *
 * The lock is only a flag, since nobody has to wait for it to show that.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "kselftest_harness.h"

#define WAKEUPS		400
#define WORK_NS		300000
#define LONG_SLICE_NS	100000000

/* With a single worker, each wakeup would start HRTICK, which takes an IPI. */
#define WORKERS		2

static struct {
	int cpu, other_cpu;
	sem_t wakeup, asleep;
	long long tick_before;	/* the last one before this wakeup */
	atomic_bool locked;	/* by the worker that ran last */
	atomic_bool stop;
} shared;

static long long read_ns(clockid_t clock)
{
	struct timespec now;

	/* The vDSO serves this. A syscall would deliver the reschedule. */
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long last_tick(void)
{
	return read_ns(CLOCK_MONOTONIC_COARSE);
}

static void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %d", cpu);
}

/* Returns the nth CPU that we may use, or -1. */
static int allowed_cpu(int nth)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &set) && nth-- == 0)
			return cpu;
	}
	return -1;
}

/* Without debugfs, trust that the kernel was built and booted as lazy. */
static bool known_not_lazy(void)
{
	FILE *file = fopen("/sys/kernel/debug/sched/preempt", "r");
	char modes[64];
	bool other;

	if (!file)
		return false;
	other = fgets(modes, sizeof(modes), file) && !strstr(modes, "(lazy)");
	fclose(file);
	return other;
}

static void yield_only_to_wakeups(void)
{
	/* The first version of struct sched_attr, which not every libc has. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = { .size = sizeof(attr), .runtime = LONG_SLICE_NS };
	struct sched_param param = {};

	/* HRTICK ends a slice with a hard request, wherever the task is. */
	if (syscall(SYS_sched_setattr, 0, &attr, 0))
		err(1, "sched_setattr");
	/* Now a wakeup asks for a reschedule, whatever EEVDF thinks of the two tasks. */
	if (sched_setscheduler(0, SCHED_IDLE, &param))
		err(1, "SCHED_IDLE");
}

static void compute(void)
{
	long long end = read_ns(CLOCK_MONOTONIC) + WORK_NS;

	/* The other worker may have lost the CPU with the flag set. */
	do {
		shared.locked = false;
	} while (read_ns(CLOCK_MONOTONIC) < end);
}

static void *worker(void *unused)
{
	size_t page = getpagesize();
	atomic_char *memory;

	memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	pin_to(shared.cpu);
	yield_only_to_wakeups();

	while (!shared.stop) {
		compute();

		shared.locked = true;
		*memory = 1;
		shared.locked = false;

		/* This makes the page fresh again, and is the syscall. */
		madvise(memory, page, MADV_DONTNEED);
	}
	return NULL;
}

/*
 * A wakeup from a CPU in another cache domain comes with an IPI, and would pass
 * on any kernel. The first two CPUs share a cache on most machines.
 */
static void *waker(void *unused)
{
	pin_to(shared.other_cpu);
	while (!sem_wait(&shared.asleep) && !shared.stop) {
		/* Random, so as not to keep step with the workers. */
		usleep(200 + random() % 500);
		shared.tick_before = last_tick();
		sem_post(&shared.wakeup);
	}
	return NULL;
}

static pthread_t start_thread(void *(*function)(void *))
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, function, NULL);
	if (errno)
		err(1, "pthread_create");
	return thread;
}

/* Returns how many of the wakeups displaced a lock holder. */
static int count_displaced_holders(void)
{
	pthread_t threads[WORKERS + 1];
	int nr_threads = 0, wakeups = 0, holders = 0;

	sem_init(&shared.wakeup, 0, 0);
	sem_init(&shared.asleep, 0, 0);
	while (nr_threads < WORKERS)
		threads[nr_threads++] = start_thread(worker);
	threads[nr_threads++] = start_thread(waker);

	pin_to(shared.cpu);
	while (wakeups < WAKEUPS) {
		sem_post(&shared.asleep);
		sem_wait(&shared.wakeup);
		/* A tick makes the request a hard one, which spares nobody. */
		if (last_tick() != shared.tick_before)
			continue;
		wakeups++;
		holders += shared.locked;
	}

	shared.stop = true;
	sem_post(&shared.asleep);
	while (nr_threads)
		pthread_join(threads[--nr_threads], NULL);
	return holders;
}

TEST(remote_wakeups_spare_lock_holders)
{
	int holders;

	shared.cpu = allowed_cpu(0);
	shared.other_cpu = allowed_cpu(1);
	if (shared.other_cpu < 0)
		SKIP(return, "needs two CPUs");
	if (known_not_lazy())
		SKIP(return, "needs preempt=lazy");

	holders = count_displaced_holders();
	TH_LOG("%d of %d wakeups displaced a lock holder", holders, WAKEUPS);
	/* A few always will, since the IPI too can land in the lock. */
	EXPECT_LT(holders, WAKEUPS / 5);
}

TEST_HARNESS_MAIN
