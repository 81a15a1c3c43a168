// SPDX-License-Identifier: GPL-2.0
/*
 * A lazy reschedule must not be delivered on the return from a page fault,
 * where clocksweep's backends hold a user space spinlock.
 */
#include "kselftest_harness.h"
#include "lib/machine.h"
#include "lib/sweep.h"

#define FEATURE	"LAZY_SKIP_FAULT"
#define ROUNDS	8

FIXTURE(lazy_fault) {};

FIXTURE_VARIANT(lazy_fault) {
	const char *path;
};

FIXTURE_VARIANT_ADD(lazy_fault, freelist) { "freelist" };
FIXTURE_VARIANT_ADD(lazy_fault, locked_sweep) { "locked-sweep" };

FIXTURE_SETUP(lazy_fault)
{
	if (cpu_sharing_cache() < 0)
		SKIP(return, "needs two CPUs that share a cache");
	if (sched_feature_set(FEATURE, true))
		SKIP(return, "needs root, debugfs and the scheduler feature " FEATURE);
	knob_set(SCHED_DEBUGFS "preempt", "lazy");
	/* Its reschedules are hard ones, which the feature leaves alone. */
	sched_feature_set("HRTICK", false);
}

FIXTURE_TEARDOWN(lazy_fault)
{
	knobs_restore();
}

TEST_F_TIMEOUT(lazy_fault, spares_lock_holders, 120)
{
	struct tally tally[2] = {};

	for (int run = 0; run < 2 * ROUNDS; run++) {
		ASSERT_EQ(0, sched_feature_set(FEATURE, run % 2));
		tally_run(&tally[run % 2], variant->path, "");
	}
	TH_LOG("holder preemptions per 10,000 acquisitions: %.1f without, %.1f with",
	       tally_per_10k(&tally[0]), tally_per_10k(&tally[1]));

	if (tally[0].preemptions < 30)
		SKIP(return, "too few to compare: is the kernel lazy?");
	EXPECT_TRUE(2 * tally_per_10k(&tally[1]) < tally_per_10k(&tally[0]));
}

int main(int argc, char **argv)
{
	return run_and_restore(test_harness_run, argc, argv);
}
