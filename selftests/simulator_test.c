// SPDX-License-Identifier: GPL-2.0
/* The simulated machine keeps its promises. Run it under scripts/vm run --lockstep. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include "kselftest_harness.h"
#include "lib/actors.h"
#include "lib/machine.h"

#define MAX_CPUS	96
#define INSTRUCTIONS	20000000L
#define SWAPS		100000L
#define CLOCK_READS	20000L
#define FILE_USES	2000L
#define PAUSES		100000L

static pthread_barrier_t start_line;
static void (*job)(void);
static long finished_ns[MAX_CPUS];

static atomic_int lock_word;
static atomic_long latest_ns, steps_back;

static long now_ns(void)
{
	return seconds_now() * 1e9;
}

/* A parameter of the model, from the JSON that the test bed gives its guests. */
static long model(const char *name)
{
	return atol(strchr(strstr(getenv("PREEMPT_SHIELD_LOCKSTEP"), name), ':') + 1);
}

static void *run_job(void *arg)
{
	long n = (long)arg;

	pin_to(allowed_cpu(n));
	pthread_barrier_wait(&start_line);
	job();
	finished_ns[n] = now_ns();
	return NULL;
}

/* Returns the nanoseconds until the last of @cpus CPUs has done the job. */
static long time_on(int cpus, void (*what)(void))
{
	pthread_t threads[MAX_CPUS];
	long start, end = 0;

	job = what;
	pthread_barrier_init(&start_line, NULL, cpus + 1);
	for (long n = 0; n < cpus; n++)
		pthread_create(&threads[n], NULL, run_job, (void *)n);
	usleep(10000);
	start = now_ns();
	pthread_barrier_wait(&start_line);
	for (int n = 0; n < cpus; n++) {
		pthread_join(threads[n], NULL);
		if (finished_ns[n] > end)
			end = finished_ns[n];
	}
	return end - start;
}

static void compute(void)
{
#ifdef __aarch64__
	long left = INSTRUCTIONS / 2;

	asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r" (left) : : "cc");
#endif
}

static void swap(void)
{
	for (long i = 0; i < SWAPS; i++)
		atomic_exchange(&lock_word, 1);
}

/* Among threads, each call takes a reference to the file, and drops it. */
static void use_one_file(void)
{
	for (long i = 0; i < FILE_USES; i++)
		fcntl(STDOUT_FILENO, F_GETFL);
}

static void pause_often(void)
{
	for (long i = 0; i < PAUSES; i++)
		cpu_pause();
}

static void compare_clocks(void)
{
	for (long i = 0; i < CLOCK_READS; i++) {
		long before = latest_ns, now = now_ns();

		if (now < before)
			steps_back++;
		atomic_compare_exchange_strong(&latest_ns, &before, now);
	}
}

FIXTURE(simulator) {
	int cpus;
};

FIXTURE_SETUP(simulator)
{
	self->cpus = allowed_cpu_count();
	ASSERT_TRUE(simulated() && self->cpus >= 8)
		TH_LOG("run this under: scripts/vm run --lockstep, with 8 CPUs or more");
	/* With every CPU in use, any other task that woke would take its time from one of ours. */
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
}

FIXTURE_TEARDOWN(simulator)
{
}

TEST_F(simulator, a_cpu_runs_an_instruction_a_nanosecond)
{
	long took = time_on(1, compute);

	EXPECT_GT(took, INSTRUCTIONS * 0.95);
	EXPECT_LT(took, INSTRUCTIONS * 1.05);
}

TEST_F(simulator, busy_cpus_take_the_time_of_one)
{
	long one = time_on(1, compute), all;

	/* Such a task, which is there every time. */
	if (!actor_fork()) {
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){});
		pin_to(allowed_cpu(1));
		for (;;)
			compute();
	}
	all = time_on(self->cpus, compute);
	actors_stop();

	EXPECT_GT(all, one * 0.95);
	EXPECT_LT(all, one * 1.05);
}

TEST_F(simulator, the_clock_never_goes_back)
{
	long start = now_ns();

	time_on(self->cpus, compare_clocks);
	EXPECT_GT((long)latest_ns, start);
	EXPECT_EQ(0, (long)steps_back);
}

TEST_F(simulator, a_contended_line_serves_one_cpu_at_a_time)
{
	long queued = self->cpus * SWAPS * model("line_ns");
	long alone = time_on(1, swap), contended = time_on(self->cpus, swap);

	printf("# contended_ns %ld\n", contended);
	EXPECT_LT(alone, SWAPS * 15);
	EXPECT_GT(contended, queued * 0.9);
	EXPECT_LT(contended, queued * 1.1 + alone);
}

TEST_F(simulator, the_kernel_queues_for_a_line_too)
{
	long queued = self->cpus * FILE_USES * 2 * model("kernel_line_ns");

	if (!queued)
		SKIP(return, "needs --kernel-line-ns");
	EXPECT_LT(time_on(1, use_one_file), queued / 2);
	EXPECT_GT(time_on(self->cpus, use_one_file), queued * 0.9);
}

TEST_F(simulator, isb_has_its_cost)
{
	long took = time_on(1, pause_often);

	EXPECT_GT(took, PAUSES * model("isb_ns"));
	EXPECT_LT(took, PAUSES * (model("isb_ns") + 6));
}

TEST_HARNESS_MAIN
