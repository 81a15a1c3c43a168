/* SPDX-License-Identifier: GPL-2.0 */
/* Child processes that make the scheduler do what a test needs. */
#ifndef SELFTESTS_ACTORS_H
#define SELFTESTS_ACTORS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#ifndef SCHED_DEADLINE
#define SCHED_DEADLINE 6
#endif

struct waker {
	int cpu;
	int policy;		/* SCHED_OTHER, SCHED_FIFO or SCHED_DEADLINE */
	unsigned int period_us;
	unsigned int early_ns;	/* before other wakers of the same period */
	/* Results: how late it ran. */
	atomic_long wakeups;
	atomic_long worst_ns;
};

/* fork() for a child that actors_stop() or the caller's death will end. */
pid_t actor_fork(void);
void actor_stop(pid_t pid);
void actors_stop(void);
void pin_to(int cpu);

/* What a spinlock's waiter does between two tries. */
static inline void cpu_pause(void)
{
#ifdef __aarch64__
	asm volatile("isb");
#else
	asm volatile("pause");
#endif
}

pid_t start_sleeper(void);

/* Faults for ever, as SCHED_IDLE, so that any wakeup asks it to reschedule. */
pid_t start_hog(int cpu);
void hog_forever(int cpu);
/* How many faults it takes between two system calls. */
extern size_t hog_pages;
/* How many times it calls cpu_pause() after each fault. */
extern unsigned int hog_pauses;
/* Whether it sleeps for a moment after each hog_pages faults. */
extern bool hog_sleeps;
/* The bounds of the function in which a hog faults. */
extern const char __start_hog_text[], __stop_hog_text[];

/* Wakes on a timer. Returns shared memory that it keeps up to date. */
struct waker *start_waker(struct waker settings);

/* A hog, and a fair waker on its CPU. Returns the hog. */
pid_t start_load(int cpu);

/* A real-time process that each hog started later wakes after its hog_pages faults. */
void start_real_time_reader(int cpu);

/* A process on @from that keeps waking one on @to. */
void start_remote_waker(int from, int to);

/* Reproducible from $PREEMPT_SHIELD_SEED. */
unsigned int random_below(unsigned int limit);

#endif
