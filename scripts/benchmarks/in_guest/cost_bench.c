// SPDX-License-Identifier: GPL-2.0
/*
 * Print the nanoseconds that a page fault and a context switch take. Under
 * scripts/vm run --icount those are instructions. The minimum of many batches
 * leaves interrupts out.
 *
 *	cost_bench [N]	with N sleeping children, which inherit any membership
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/actors.h"
#include "lib/crowd.h"
#include "lib/machine.h"

#define BATCH	64
#define BATCHES	200

static char *memory;
static int there[2], back[2];

static void fault(int i)
{
	memory[(size_t)i * getpagesize()] = 1;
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
	printf("switch %.1f\n", measure(round_trip) / 2);
	crowd_stop();
	actors_stop();
	return 0;
}
