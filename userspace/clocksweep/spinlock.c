// SPDX-License-Identifier: GPL-2.0
/* PostgreSQL 17's spinlock, by its behaviour: unfair, and with no futex. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "random.h"
#include "run.h"
#include "spinlock.h"
#include "watch.h"

#define MIN_SPINS	10
#define MAX_SPINS	1000
#define FIRST_SLEEP_US	1000
#define LAST_SLEEP_US	1000000
#define MAX_SLEEPS	1000
#define TIMED_SPINS	50

static int spin_limit = MAX_SPINS;
static int log_fd = -1;
static uint64_t held_since;
static uint64_t faults_at_mark;
static pid_t self;

/*
 * Faults under the lock are counted by the kernel, between a mark and the
 * release. Asking it is a system call, which would deliver a pending reschedule,
 * so the mark cannot be taken with the lock. The caller takes it earlier, and
 * touches no new page until it has the lock.
 */
void spinlock_mark_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	faults_at_mark = usage.ru_minflt + usage.ru_majflt;
}

static uint64_t faults_since_mark(void)
{
	uint64_t before = faults_at_mark;

	spinlock_mark_faults();
	return faults_at_mark - before;
}

static bool try_lock(atomic_int *taken)
{
	return !atomic_exchange_explicit(taken, 1, memory_order_acquire);
}

static bool relax_and_retry(atomic_int *taken)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	asm("isb" ::: "memory");
#endif
	if (opt.spin == SPIN_READ_FIRST && atomic_load_explicit(taken, memory_order_relaxed))
		return false;
	return try_lock(taken);
}

/*
 * On a contended line a spin can outlast a time slice. So it is timed in bursts,
 * and a burst that includes another process's turn counts as the one before it.
 */
static bool spin(atomic_int *taken)
{
	uint64_t burst_ns = 0;
	bool won = false;

	for (int left = spin_limit; left > 0 && !won; left -= TIMED_SPINS) {
		uint64_t start, spent;

		watch_begin();
		start = now_ns();
		for (int i = 0; i < TIMED_SPINS && i < left && !won; i++)
			won = relax_and_retry(taken);
		spent = now_ns() - start;
		if (!watch_end())
			burst_ns = spent;
		counts->spin_ns += burst_ns;
	}
	return won;
}

/* Take a test-and-set word: spin, then sleep for longer and longer. */
void spinlock_wait(atomic_int *taken)
{
	unsigned int sleeps = 0, sleep_us = FIRST_SLEEP_US;

	if (try_lock(taken))
		return;

	while (!spin(taken)) {
		if (++sleeps > MAX_SLEEPS)
			run_fail("the spinlock is stuck");
		counts->sleeps++;
		usleep(sleep_us);
		spinlock_mark_faults();
		watch_request_slice();
		sleep_us += random_next() % (sleep_us + 1);
		if (sleep_us > LAST_SLEEP_US)
			sleep_us = FIRST_SLEEP_US;
	}

	if (!sleeps)
		spin_limit = spin_limit + 100 < MAX_SPINS ? spin_limit + 100 : MAX_SPINS;
	else if (spin_limit > MIN_SPINS)
		spin_limit--;
}

void spinlock_acquire(struct tas_lock *lock)
{
	watch_request_slice();
	if (!opt.no_lock)
		spinlock_wait(&lock->taken);
	if (log_fd >= 0)
		held_since = now_ns();
	watch_begin();
	atomic_store_explicit(&lock->holder, self, memory_order_relaxed);
	lock->acquisitions++;
}

void spinlock_release(struct tas_lock *lock)
{
	bool preempted;

	atomic_store_explicit(&lock->holder, 0, memory_order_relaxed);
	preempted = watch_end();
	atomic_store_explicit(&lock->taken, 0, memory_order_release);
	watch_return_slice();

	counts->faults_under_lock += faults_since_mark();
	counts->acquisitions++;
	counts->holder_preemptions += preempted;
	if (preempted && log_fd >= 0 &&
	    dprintf(log_fd, "%d %u %ju %ju\n", self, watch_cpu(), (uintmax_t)held_since,
		    (uintmax_t)now_ns()) < 0)
		run_fail("--log: cannot write %s: %m", opt.log);
}

/* In the parent. */
void spinlock_open_log(void)
{
	if (!opt.log)
		return;
	log_fd = open(opt.log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666);
	if (log_fd < 0)
		err(1, "--log: %s", opt.log);
}

/* In each backend. */
void spinlock_setup(void)
{
	self = getpid();
	watch_register();
	/* A waiter reads the clock: take the faults of that now. */
	held_since = now_ns();
}
