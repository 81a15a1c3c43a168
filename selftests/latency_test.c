// SPDX-License-Identifier: GPL-2.0
/*
 * How late a neighbour runs, by its own clock. This needs scripts/vm run
 * --icount or --lockstep: a nanosecond is an instruction there, so no noise
 * blurs a bound.
 */
#include <time.h>

#include "fixture.h"
#include "lib/segment.h"

/* The hog's longest stretch in the kernel, and the wakeup itself. */
#define OVERHEAD_NS 150000

/* The member and its neighbours run here. With nohz_full, it is the tickless CPU. */
static int last_cpu(void)
{
	return sysconf(_SC_NPROCESSORS_ONLN) - 1;
}

static struct waker *start_neighbour(struct waker settings)
{
	settings.cpu = last_cpu();
	return start_waker(settings);
}

static bool is_tickless(int cpu)
{
	char list[256];

	return !file_read(CPU_SYSFS "nohz_full", list, sizeof(list)) && cpu_list_has(list, cpu);
}

/* Waits a second for the tick of the last CPU, which /proc lists last, to stop. */
static bool tick_stops(void)
{
	static char timers[1 << 16];

	for (int tries = 0; tries < 100; tries++) {
		bool stopped = false;

		usleep(10000);
		file_read("/proc/timer_list", timers, sizeof(timers));
		for (const char *at = timers; (at = strstr(at, ".tick_stopped")); at++)
			stopped = atoi(strchr(at, ':') + 1);
		if (stopped)
			return true;
	}
	return false;
}

static void start_member(struct __test_metadata *_metadata, int grace_us, int max_us)
{
	const char *icount = getenv("PREEMPT_SHIELD_ICOUNT");

	ASSERT_TRUE(simulated() || (icount && *icount))
		TH_LOG("run this under: scripts/vm run --icount");
	ASSERT_EQ(0, shield_write("grace_us", "%d", grace_us));
	ASSERT_EQ(0, shield_write("max_us", "%d", max_us));
	ASSERT_EQ(0, shield_write("pids", "%d", start_hog(last_cpu())));
	pin_to(0);
	if (!is_tickless(last_cpu()))
		return;
	ASSERT_TRUE(tick_stops());
	printf("# the tick has stopped on the member's CPU\n");
}

/* The worst of some wakeups, once everybody has started up. */
static long worst_of(struct waker *waker, long wakeups)
{
	long worst;

	usleep(50000);
	waker->worst_ns = 0;
	usleep(wakeups * waker->period_us);
	worst = waker->worst_ns;
	printf("# policy %d: %ld wakeups, the latest by %ld ns\n", waker->policy, waker->wakeups,
	       worst);
	return waker->wakeups >= wakeups ? worst : -1;
}

TEST_F_TIMEOUT(shield, fair_wakeup_is_prompt_without_grace, SLOW)
{
	long worst;

	start_member(_metadata, 100, 400);
	ASSERT_EQ(0, shield_write("mode", "observe"));
	worst = worst_of(start_neighbour((struct waker){ .period_us = 2000 }), 100);
	EXPECT_GT(worst, 0);
	EXPECT_LT(worst, OVERHEAD_NS);
}

/* The promise allows one more tick, which a short fault does not need. */
TEST_F_TIMEOUT(shield, fair_wakeup_waits_for_the_cap_at_most, SLOW)
{
	long worst;

	start_member(_metadata, 100, 400);
	worst = worst_of(start_neighbour((struct waker){ .period_us = 2000 }), 300);
	EXPECT_GE(worst, 400000);
	EXPECT_LT(worst, 400000 + OVERHEAD_NS);
}

static long growth(const char *before, const char *name)
{
	return shield_stat(name) - text_number(before, name);
}

/* An episode that runs to the cap of 400 us belongs between 256 and 512. None is longer. */
TEST_F_TIMEOUT(shield, histogram_files_episodes_by_their_length, SLOW)
{
	char *before = strdup(shield_read("stats"));
	long count, capped, below = 0;

	start_member(_metadata, 100, 400);
	/* On some kernels, fewer than one wakeup in ten leads to such an episode. */
	worst_of(start_neighbour((struct waker){ .period_us = 2000 }), 500);
	ASSERT_EQ(0, shield_write("pids", "clear"));

	count = growth(before, "delay_count");
	capped = growth(before, "ended_capped");
	ASSERT_GT(capped, 10);
	EXPECT_GE(growth(before, "delay_total_ns"), capped * 400000);
	EXPECT_LE(growth(before, "delay_total_ns"), count * 512000);
	EXPECT_GE(shield_stat("delay_max_ns"), 400000);
	for (int us = 8; us <= 16384; us *= 2) {
		char name[32];
		long so_far;

		sprintf(name, "delay_le_%dus", us);
		so_far = growth(before, name);
		EXPECT_GE(so_far, below);
		EXPECT_TRUE(us < 400 ? so_far <= count - capped : so_far == count)
			TH_LOG("%s has %ld of %ld", name, so_far, count);
		below = so_far;
	}
}

static void check_never_held_back(struct __test_metadata *_metadata, int policy)
{
	long cut_short = shield_stat("ended_hard"), worst;

	start_member(_metadata, 1000, 2000);
	start_neighbour((struct waker){ .period_us = 3000 });
	worst = worst_of(start_neighbour((struct waker){ .policy = policy, .period_us = 2300 }),
			 300);
	EXPECT_GT(worst, 0);
	EXPECT_LT(worst, OVERHEAD_NS);
	EXPECT_GT(shield_stat("ended_hard"), cut_short + 50)
		TH_LOG("too few wakeups came during a grace to prove anything");
}

TEST_F_TIMEOUT(shield, fifo_wakeup_is_never_held_back, SLOW)
{
	check_never_held_back(_metadata, SCHED_FIFO);
}

TEST_F_TIMEOUT(shield, deadline_wakeup_is_never_held_back, SLOW)
{
	check_never_held_back(_metadata, SCHED_DEADLINE);
}

/* One interrupt wakes both, and now and then it lands just before the hook. */
TEST_F_TIMEOUT(shield, grant_is_denied_beside_a_hard_request, SLOW)
{
	long denied = shield_stat("denied_hard"), worst;

	start_member(_metadata, 1000, 2000);
	start_neighbour((struct waker){ .period_us = 400, .early_ns = 10 });
	worst = worst_of(start_neighbour((struct waker){ .policy = SCHED_FIFO, .period_us = 400 }),
			 2000);
	EXPECT_GT(worst, 0);
	EXPECT_LT(worst, OVERHEAD_NS);
	EXPECT_GT(shield_stat("denied_hard"), denied + 10);
}

/* It asks for all the mapping ahead that it can get. */
static pid_t start_greedy_member(struct __test_metadata *_metadata)
{
	struct segment segment = segment_filled(SHM_MEMFD, 16 * MB);
	pid_t pid = actor_fork();

	if (!pid) {
		pin_to(last_cpu());
		for (;;)
			sweep_greedily(&segment);
	}
	ASSERT_EQ(0, shield_write("pids", "%d", pid));
	return pid;
}

TEST_F_TIMEOUT(shield, workers_take_a_tenth_of_the_members_time, SLOW)
{
	/* What a CPU can have saved, and the one request that may overdraw. */
	const long slack_ns = 25000000 + 2000000;
	char *before = strdup(shield_read("stats"));
	struct timespec used;
	clockid_t its_clock;
	long member_ns;

	ASSERT_EQ(0, clock_getcpuclockid(start_greedy_member(_metadata), &its_clock));
	sleep(1);
	ASSERT_EQ(0, shield_write("pids", "clear"));
	ASSERT_EQ(0, clock_gettime(its_clock, &used));
	member_ns = used.tv_sec * 1000000000L + used.tv_nsec;
	EXPECT_GT(growth(before, "ahead_dropped_budget"), 0);
	EXPECT_GT(growth(before, "ahead_worker_ns"), member_ns / 20);
	EXPECT_LT(growth(before, "ahead_worker_ns"), member_ns / 10 + slack_ns);
}

TEST_F_TIMEOUT(shield, fifo_wakeup_is_not_held_back_by_a_worker, SLOW)
{
	struct waker *waker = start_neighbour((struct waker){
		.policy = SCHED_FIFO, .period_us = 700
	});
	long served = shield_stat("ahead_served"), without, with;

	start_greedy_member(_metadata);
	with = worst_of(waker, 500);
	EXPECT_GT(shield_stat("ahead_served"), served + 50);
	ASSERT_EQ(0, shield_write("mode", "off"));
	without = worst_of(waker, 500);
	EXPECT_GT(with, 0);
	EXPECT_LT(with, without + without / 4);
}

/* Outruns its slice and then sleeps, so that schedule() itself asks it to reschedule. */
static pid_t start_overrunner(void)
{
	pid_t pid = actor_fork();

	while (!pid) {
		for (double end = seconds_now() + 0.001; seconds_now() < end;)
			continue;
		usleep(5000);
	}
	return pid;
}

/* The mean CPU time of our own page faults, with the freeing of their pages. */
static double fault_ns(void)
{
	const int batches = 1000, pages = 32;
	size_t page = getpagesize();
	char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	clock_t start = clock();

	for (int batch = 0; batch < batches; batch++) {
		for (int i = 0; i < pages; i++)
			memory[i * page] = 1;
		madvise(memory, pages * page, MADV_DONTNEED);
	}
	return 1e9 * (clock() - start) / CLOCKS_PER_SEC / (batches * pages);
}

TEST_F_TIMEOUT(shield, bystander_does_not_inherit_running_events, SLOW)
{
	double usual, beside_member;
	pid_t overrunner;

	/* HRTICK would end the slice before the overrunner could outrun it. */
	if (DISRUPTIVE)
		sched_feature_set("HRTICK", false);
	pin_to(last_cpu());
	overrunner = start_overrunner();
	ASSERT_EQ(0, shield_write("pids", "%d", start_sleeper()));
	/* Events start out running, until their CPU's first fault. */
	fault_ns();
	usual = fault_ns();
	ASSERT_EQ(0, shield_write("pids", "%d", overrunner));
	beside_member = fault_ns();
	printf("# a fault takes %.0f ns, and %.0f beside a member\n", usual, beside_member);
	EXPECT_TRUE(beside_member < usual + 20);
}
