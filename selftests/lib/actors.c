// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "actors.h"

#define MAX_ACTORS	2048
#define NS_PER_SEC	1000000000L

size_t hog_pages = 64;
unsigned int hog_pauses;
bool hog_sleeps;

static pid_t actors[MAX_ACTORS];
static int nr_actors;
static int hog_wakes = -1;

pid_t actor_fork(void)
{
	pid_t pid = nr_actors < MAX_ACTORS ? fork() : -1;

	if (pid < 0)
		err(1, "cannot start actor %d", nr_actors);
	if (pid) {
		actors[nr_actors++] = pid;
	} else {
		nr_actors = 0;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	}
	return pid;
}

void actor_stop(pid_t pid)
{
	for (int i = nr_actors - 1; i >= 0; i--) {
		if (actors[i] == pid)
			actors[i] = actors[--nr_actors];
	}
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

void actors_stop(void)
{
	/* All first: a hog gets no time to die while the others run. */
	for (int i = 0; i < nr_actors; i++)
		kill(actors[i], SIGKILL);
	while (nr_actors)
		actor_stop(actors[nr_actors - 1]);
}

/* It may fail while a test has the CPU offline, and then anywhere will do. */
void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void set_policy(int policy, uint64_t period_ns)
{
	/* The first version of struct sched_attr. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = { .size = sizeof(attr), .policy = policy, .priority = policy == SCHED_FIFO };

	if (policy == SCHED_DEADLINE) {
		attr.runtime = period_ns / 8;
		attr.deadline = period_ns / 4;
		attr.period = period_ns / 4;
	}
	if (syscall(SYS_sched_setattr, 0, &attr, 0))
		err(1, "cannot set scheduling policy %d", policy);
}

pid_t start_sleeper(void)
{
	pid_t pid = actor_fork();

	while (!pid)
		pause();
	return pid;
}

[[gnu::noipa, gnu::section("hog_text")]]
static void hog_touch(char *memory, size_t page)
{
	for (size_t i = 0; i < hog_pages; i++) {
		memory[i * page] = 1;
		for (unsigned int n = 0; n < hog_pauses; n++)
			cpu_pause();
	}
}

void hog_forever(int cpu)
{
	size_t page = getpagesize(), size = hog_pages * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, size, MADV_NOHUGEPAGE);
	pin_to(cpu);
	set_policy(SCHED_IDLE, 0);
	for (;;) {
		hog_touch(memory, page);
		madvise(memory, size, MADV_DONTNEED);
		if (hog_sleeps)
			usleep(1);
		if (hog_wakes >= 0 && write(hog_wakes, "", 1) != 1)
			err(1, "cannot wake the real-time task");
	}
}

pid_t start_hog(int cpu)
{
	pid_t pid = actor_fork();

	if (!pid)
		hog_forever(cpu);
	return pid;
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

static void unpin(void)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	if (sched_setaffinity(0, sizeof(all), &all))
		err(1, "cannot run on every CPU");
}

static void wake_forever(struct waker *waker)
{
	long period = waker->period_us * 1000L;

	pin_to(waker->cpu);
	/* The kernel admits a deadline task only if it may run anywhere. */
	if (waker->policy == SCHED_DEADLINE)
		unpin();
	prctl(PR_SET_TIMERSLACK, 1);
	set_policy(waker->policy, period);

	for (;;) {
		long slot = (now_ns() + period / 2) / period + 1;
		/* The same jitter for all, so that no loop falls into step with us. */
		unsigned int seed = slot;
		long due = slot * period + rand_r(&seed) % (period / 8) - waker->early_ns, late;
		struct timespec until = { due / NS_PER_SEC, due % NS_PER_SEC };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		late = now_ns() - due;
		if (late > waker->worst_ns)
			waker->worst_ns = late;
		waker->wakeups++;
	}
}

struct waker *start_waker(struct waker settings)
{
	struct waker *waker = mmap(NULL, sizeof(*waker), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (waker == MAP_FAILED)
		err(1, "mmap");
	*waker = settings;
	if (!actor_fork())
		wake_forever(waker);
	return waker;
}

pid_t start_load(int cpu)
{
	start_waker((struct waker){ .cpu = cpu, .period_us = 3000 });
	return start_hog(cpu);
}

/* Returns a descriptor, each write to which wakes it. */
static int start_reader(int cpu, int policy)
{
	int ends[2];
	char byte;

	if (pipe(ends))
		err(1, "pipe");
	if (!actor_fork()) {
		pin_to(cpu);
		set_policy(policy, 0);
		while (read(ends[0], &byte, 1) == 1)
			continue;
		_exit(1);
	}
	close(ends[0]);
	return ends[1];
}

void start_real_time_reader(int cpu)
{
	hog_wakes = start_reader(cpu, SCHED_FIFO);
}

void start_remote_waker(int from, int to)
{
	int reader = start_reader(to, SCHED_OTHER);

	if (!actor_fork()) {
		pin_to(from);
		while (write(reader, "", 1) == 1)
			usleep(2000);
		_exit(1);
	}
	close(reader);
}

unsigned int random_below(unsigned int limit)
{
	static int seeded;

	if (!seeded++) {
		unsigned int seed = atoi(getenv("PREEMPT_SHIELD_SEED") ?: "1");

		dprintf(STDOUT_FILENO, "# PREEMPT_SHIELD_SEED=%u\n", seed);
		srandom(seed);
	}
	return random() % limit;
}
