// SPDX-License-Identifier: GPL-2.0
/*
 * Print the nanoseconds that a page fault, a system call, a timer's interrupt
 * and a context switch take. Under scripts/vm run --icount those are
 * instructions. The minimum of many batches leaves other interrupts out.
 *
 *	cost_bench [N]	with N sleeping children, which inherit any membership
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "lib/actors.h"
#include "lib/crowd.h"
#include "lib/machine.h"

#define BATCH	64
#define BATCHES	200

/* A timer set to the first of these goes off during the loop, and one set to the second later. */
#define DURING_NS	30000
#define AFTER_NS	900000000
#define LOOP_TURNS	30000
#define LOOPS		8

static char *memory;
static int there[2], back[2];

static void fault(int i)
{
	memory[(size_t)i * getpagesize()] = 1;
}

static void system_call(int i)
{
	syscall(SYS_getppid);
}

/* Two wakeups and two switches. */
static void round_trip(int i)
{
	char byte;

	if (write(there[1], "", 1) != 1 || read(back[0], &byte, 1) != 1)
		err(1, "pipe");
}

static double measure(void (*operation)(int))
{
	double best = 1e9;

	for (int batch = 0; batch < BATCHES; batch++) {
		double start, spent;

		madvise(memory, BATCH * getpagesize(), MADV_DONTNEED);
		start = seconds_now();
		for (int i = 0; i < BATCH; i++)
			operation(i);
		spent = seconds_now() - start;
		if (spent < best)
			best = spent;
	}
	return best * 1e9 / BATCH;
}

/* Time a loop in user mode. Nobody waits for the timer, so its interrupt wakes nobody. */
static double loop_with_timer(long timer_ns)
{
	struct itimerspec when = { .it_value.tv_nsec = timer_ns };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	double best = 1e9;

	for (int batch = 0; batch < BATCHES; batch++) {
		double spent = 0;

		for (int i = 0; i < LOOPS; i++) {
			double start;

			if (timerfd_settime(timer, 0, &when, NULL))
				err(1, "timerfd");
			start = seconds_now();
			for (int turn = 0; turn < LOOP_TURNS; turn++)
				asm volatile("");
			spent += seconds_now() - start;
		}
		if (spent < best)
			best = spent;
	}
	close(timer);
	return best * 1e9 / LOOPS;
}

int main(int argc, char **argv)
{
	char byte;

	/* The extra page keeps the page table from being freed between batches. */
	memory = mmap(NULL, (BATCH + 1) * getpagesize(), PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED || pipe(there) || pipe(back))
		err(1, "cannot start");
	fault(BATCH);
	pin_to(allowed_cpu(0));
	if (!actor_fork()) {
		/* Then exactly one of the two wakeups asks for a reschedule. */
		sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){});
		while (read(there[0], &byte, 1) == 1 && write(back[1], "", 1) == 1)
			continue;
		_exit(1);
	}
	crowd_start(argc > 1 ? atoi(argv[1]) : 0);
	usleep(100000);

	printf("fault %.1f\n", measure(fault));
	printf("syscall %.1f\n", measure(system_call));
	printf("interrupt %.1f\n", loop_with_timer(DURING_NS) - loop_with_timer(AFTER_NS));
	printf("switch %.1f\n", measure(round_trip) / 2);
	crowd_stop();
	actors_stop();
	return 0;
}
