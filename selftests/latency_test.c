// SPDX-License-Identifier: GPL-2.0
/*
 * How late a neighbour runs, by its own clock. This needs scripts/vm run
 * --icount: a nanosecond is an instruction there, so no noise blurs a bound.
 */
#include "fixture.h"

/* The hog's longest stretch in the kernel, and the wakeup itself. */
#define OVERHEAD_NS 150000

static void start_member(struct __test_metadata *_metadata, int grace_us, int max_us)
{
	const char *icount = getenv("PREEMPT_SHIELD_ICOUNT");

	ASSERT_TRUE(icount && *icount)
		TH_LOG("run this under: scripts/vm run --icount");
	ASSERT_EQ(0, shield_write("grace_us", "%d", grace_us));
	ASSERT_EQ(0, shield_write("max_us", "%d", max_us));
	ASSERT_EQ(0, shield_write("pids", "%d", start_hog(0)));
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
	worst = worst_of(start_waker((struct waker){ .period_us = 2000 }), 100);
	EXPECT_GT(worst, 0);
	EXPECT_LT(worst, OVERHEAD_NS);
}

/* The promise allows one more tick, which a short fault does not need. */
TEST_F_TIMEOUT(shield, fair_wakeup_waits_for_the_cap_at_most, SLOW)
{
	long worst;

	start_member(_metadata, 100, 400);
	worst = worst_of(start_waker((struct waker){ .period_us = 2000 }), 300);
	EXPECT_GE(worst, 400000);
	EXPECT_LT(worst, 400000 + OVERHEAD_NS);
}

/* Nearly all of these episodes run to the cap of 400 us, and none far beyond. */
TEST_F_TIMEOUT(shield, histogram_files_episodes_by_their_length, SLOW)
{
	char *before = strdup(shield_read("stats"));
	long count, total_ns;

	start_member(_metadata, 100, 400);
	worst_of(start_waker((struct waker){ .period_us = 2000 }), 100);
	ASSERT_EQ(0, shield_write("pids", "clear"));

	count = shield_stat("delay_count") - text_number(before, "delay_count");
	total_ns = shield_stat("delay_total_ns") - text_number(before, "delay_total_ns");
	ASSERT_GT(count, 50);
	EXPECT_GT(total_ns / count, 300000);
	EXPECT_LT(total_ns / count, 512000);
	EXPECT_GE(shield_stat("delay_max_ns"), 400000);
	for (int us = 8; us <= 16384; us *= 2) {
		char name[32];
		long grown;

		sprintf(name, "delay_le_%dus", us);
		grown = shield_stat(name) - text_number(before, name);
		EXPECT_TRUE(us < 400 ? grown < count / 4 : grown == count)
			TH_LOG("%s has %ld of %ld", name, grown, count);
	}
}

static void check_never_held_back(struct __test_metadata *_metadata, int policy)
{
	long cut_short = shield_stat("ended_hard"), worst;

	start_member(_metadata, 1000, 2000);
	start_waker((struct waker){ .period_us = 3000 });
	worst = worst_of(start_waker((struct waker){ .policy = policy, .period_us = 2300 }), 300);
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
	start_waker((struct waker){ .period_us = 400, .early_ns = 10 });
	worst = worst_of(start_waker((struct waker){ .policy = SCHED_FIFO, .period_us = 400 }),
			 2000);
	EXPECT_GT(worst, 0);
	EXPECT_LT(worst, OVERHEAD_NS);
	EXPECT_GT(shield_stat("denied_hard"), denied + 10);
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

/* The share of some batches of our own faults that take over @limit seconds. */
static double share_slower_than(double limit, double *fastest)
{
	const int batches = 2000, pages = 32;
	size_t page = getpagesize();
	/* The extra page keeps the page table from being freed. */
	char *memory = mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int slow = 0;

	memory[pages * page] = 1;
	for (int batch = 0; batch < batches; batch++) {
		double took = -seconds_now();

		for (int i = 0; i < pages; i++)
			memory[i * page] = 1;
		took += seconds_now();
		slow += took > limit;
		if (took < *fastest)
			*fastest = took;
		madvise(memory, pages * page, MADV_DONTNEED);
	}
	return (double)slow / batches;
}

/* Fault events that are left running add over a tenth to a bystander's faults. */
TEST_F_TIMEOUT(shield, bystander_does_not_inherit_running_events, SLOW)
{
	double usual = 1, slow;

	ASSERT_EQ(0, shield_write("pids", "%d", start_sleeper()));
	share_slower_than(1, &usual);
	ASSERT_EQ(0, shield_write("pids", "%d", start_overrunner()));
	slow = share_slower_than(usual * 1.05, &usual);
	printf("# %.0f%% of the batches were slow\n", 100 * slow);
	EXPECT_TRUE(slow < 0.15);
}
