// SPDX-License-Identifier: GPL-2.0
/*
 * Print how many microseconds a neighbour waits for a task that only faults.
 * That task makes no system call, which is the worst case for the RFC patch.
 */
#include <err.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/actors.h"
#include "lib/machine.h"

/* Reads map the zero page, so all this costs only its page tables. */
#define FAULTER_BYTES	(64UL << 30)
#define WAKEUPS		200
/* Naps of one length would keep step with the tick, and hide the worst case. */
#define NAP_STEP_US	20
#define BUSY_SECONDS	0.4

static void start_faulter(int policy)
{
	size_t page = getpagesize();
	atomic_char *memory;

	if (actor_fork())
		return;
	memory = mmap(NULL, FAULTER_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED || sched_setscheduler(0, policy, &(struct sched_param){}))
		err(1, "cannot start the task that faults");
	madvise(memory, FAULTER_BYTES, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < FAULTER_BYTES; at += page)
		atomic_load(&memory[at]);
	errx(1, "ran out of pages to fault on");
}

/* Beside a SCHED_IDLE task, every wakeup asks for a reschedule. */
static void wake_from_a_timer(void)
{
	double total = 0, worst = 0;

	start_faulter(SCHED_IDLE);
	prctl(PR_SET_TIMERSLACK, 1);
	usleep(20000);
	for (int i = 0; i < WAKEUPS; i++) {
		int nap_us = (i + 1) * NAP_STEP_US;
		double start = seconds_now(), late;

		usleep(nap_us);
		late = (seconds_now() - start) * 1e6 - nap_us;
		total += late;
		if (late > worst)
			worst = late;
	}
	actors_stop();
	printf("wakeup-mean %.0f\nwakeup-max %.0f\n", total / WAKEUPS, worst);
}

/* The longest gap in our own running is the other task's longest turn. */
static void compete_for_the_cpu(void)
{
	double start, last, worst = 0;

	start_faulter(SCHED_OTHER);
	start = seconds_now();
	last = start;
	while (last < start + BUSY_SECONDS) {
		double now = seconds_now();

		if (now - last > worst)
			worst = now - last;
		last = now;
	}
	actors_stop();
	printf("turn-max %.0f\n", worst * 1e6);
}

int main(void)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	pin_to(allowed_cpu(0));
	wake_from_a_timer();
	compete_for_the_cpu();
	return 0;
}
