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
