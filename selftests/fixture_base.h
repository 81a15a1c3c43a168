/* SPDX-License-Identifier: GPL-2.0 */
/* What every fixture that uses the module is made from, and their main(). */
#ifndef SELFTESTS_FIXTURE_BASE_H
#define SELFTESTS_FIXTURE_BASE_H

#include <sched.h>
#include <signal.h>

#include "kselftest_harness.h"
#include "lib/actors.h"
#include "lib/borrow.h"
#include "lib/machine.h"
#include "lib/shield.h"

/* Generous, for a debug kernel under emulation. */
#define SLOW 300

#define DISRUPTIVE asked_for("PREEMPT_SHIELD_DISRUPTIVE")
#define NOT_ASKED "disturbs the whole machine: set PREEMPT_SHIELD_DISRUPTIVE=1"
#define ONE_CPU "needs two CPUs"

static inline void fixture_setup(struct __test_metadata *_metadata)
{
	shield_reset();
	ASSERT_EQ(0, cgroup_make(TEST_CGROUP));
}

/* By the module's own books, every episode has ended. latency_test has an outside witness. */
static inline void fixture_teardown(struct __test_metadata *_metadata)
{
	actors_stop();
	shield_dir = SHIELD_SYSFS;
	/* A test that is a member could have an episode open while it reads the counters. */
	if (!shield_write("pids", "-%d", getpid()))
		usleep(1000);
	EXPECT_TRUE(shield_balanced())
		TH_LOG("%s", shield_read("stats"));
	/* This waits for the workers, after which each request has had its outcome. */
	EXPECT_EQ(0, shield_write("ahead_kb", "0"));
	EXPECT_EQ(0, shield_requests_open());
}

int main(int argc, char **argv)
{
	return borrow_and_run(test_harness_run, argc, argv);
}

#endif
