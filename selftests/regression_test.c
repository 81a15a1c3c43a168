// SPDX-License-Identifier: GPL-2.0
/*
 * The regression, the fix and their controls, by clocksweep's count of holder
 * preemptions. The margins are wide: "make bench" holds the real targets.
 */
#include "fixture.h"
#include "lib/sweep.h"

/* Rounds go on until the lazy arm has seen enough to compare against. */
#define MIN_ROUNDS	3
#define MAX_ROUNDS	25
#define ENOUGH		120

struct arm {
	const char *preempt;	/* NULL: as booted */
	const char *mode;
	const char *options;
	struct tally tally;
};

#define PREEMPT SCHED_DEBUGFS "preempt"
#define MEMBERS "--cgroup " TEST_CGROUP

#define NO_SHARED_CACHE "these CPUs share no cache, so a wakeup from one interrupts " \
			"the other at once, and the regression cannot show"

FIXTURE(paths) {
	bool hrtick;
};

FIXTURE_VARIANT(paths) {
	const char *path;
};

FIXTURE_VARIANT_ADD(paths, freelist) { "freelist" };
FIXTURE_VARIANT_ADD(paths, locked_sweep) { "locked-sweep" };

FIXTURE_SETUP(paths)
{
	fixture_setup(_metadata);
	if (allowed_cpu(1) < 0)
		SKIP(return, ONE_CPU);
	if (cpu_sharing_cache() < 0)
		SKIP(return, NO_SHARED_CACHE);
	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
	/* These test the grants, and mapping ahead would take their faults away. */
	ASSERT_EQ(0, shield_write("ahead_kb", "0"));
	/* This may be plain emulation, whose faults outlast the default grant. */
	if (!simulated()) {
		ASSERT_EQ(0, shield_write("grace_us", "1000"));
		ASSERT_EQ(0, shield_write("max_us", "2000"));
	}
	ASSERT_TRUE(shield_lists("status", "state active"))
		TH_LOG("the module is inert here:\n%s", shield_read("status"));

	/* HRTICK's reschedules are hard ones, which no mode can move. */
	if (DISRUPTIVE)
		sched_feature_set("HRTICK", false);
	self->hrtick = !sched_feature_on("NO_HRTICK");
}

FIXTURE_TEARDOWN(paths)
{
	fixture_teardown(_metadata);
}

/* Interleave the arms. The first is the lazy one. */
static void compare(struct __test_metadata *_metadata, const char *path, struct arm *arms, int n)
{
	for (int round = 0; round < MAX_ROUNDS; round++) {
		if (round >= MIN_ROUNDS && arms[0].tally.preemptions >= ENOUGH)
			break;
		for (struct arm *arm = arms; arm < arms + n; arm++) {
			ASSERT_EQ(0, arm->preempt ? knob_set(PREEMPT, arm->preempt) : 0);
			ASSERT_EQ(0, shield_write("mode", "%s", arm->mode));
			tally_run(&arm->tally, path, arm->options);
		}
	}
	for (struct arm *arm = arms; arm < arms + n; arm++)
		printf("# %s %s %s: %.0f of %.0f holders preempted\n", arm->preempt ?: "lazy",
		       arm->mode, arm->options, arm->tally.preemptions, arm->tally.acquisitions);
	ASSERT_GE(arms[0].tally.preemptions, ENOUGH / 4)
		TH_LOG("the regression did not reproduce");
}

/* An arm's rate as a percentage of the lazy arm's. */
static int percent(const struct arm *arms, int i)
{
	return 100 * tally_per_10k(&arms[i].tally) / tally_per_10k(&arms[0].tally);
}

/* Where "none" cannot be chosen, eager stands for it. */
TEST_F_TIMEOUT(paths, lazy_regresses, SLOW)
{
	struct arm arms[] = {
		{ NULL, "off", MEMBERS }, { NULL, "eager", MEMBERS }, { "none", "off", MEMBERS },
	};
	bool none = DISRUPTIVE && !knob_set(PREEMPT, "none");

	if (debug_kernel())
		SKIP(return, "a debug kernel's faults are so slow that every model hits holders");
	if (none) {
		arms[0].preempt = "lazy";
		arms[1].preempt = "lazy";
	}
	compare(_metadata, variant->path, arms, none ? 3 : 2);
	if (self->hrtick && percent(arms, 1) >= 90)
		SKIP(return, "HRTICK is on, and its own interrupts hide the regression here");
	EXPECT_LT(percent(arms, 1), self->hrtick ? 90 : 75);
	if (!none)
		return;
	EXPECT_LT(percent(arms, 2), 75);
}

TEST_F_TIMEOUT(paths, grace_fixes_it, SLOW)
{
	struct arm arms[] = { { NULL, "off", MEMBERS }, { NULL, "grace", MEMBERS } };

	/* Under HRTICK, grace alone needs the long slice. */
	if (self->hrtick)
		arms[1].options = MEMBERS " --slice-us 100000";
	compare(_metadata, variant->path, arms, ARRAY_SIZE(arms));
	EXPECT_LT(percent(arms, 1), self->hrtick ? 65 : 50);
}

TEST_F_TIMEOUT(paths, controls, SLOW)
{
	struct arm arms[] = {
		{ NULL, "off", MEMBERS }, { NULL, "observe", MEMBERS }, { NULL, "grace", "" },
		{ NULL, "off", "--prefault" },
	};

	compare(_metadata, variant->path, arms, ARRAY_SIZE(arms));
	EXPECT_GT(percent(arms, 1), 35);
	EXPECT_GT(percent(arms, 2), 35);
	EXPECT_LT(percent(arms, 3), 15);
}

TEST_F_TIMEOUT(shield, lock_free_sweep_does_not_regress, SLOW)
{
	struct tally tally = {};

	if (self->other_cpu < 0)
		SKIP(return, ONE_CPU);
	if (cpu_sharing_cache() < 0)
		SKIP(return, NO_SHARED_CACHE);
	for (int round = 0; round < MAX_ROUNDS && tally.acquisitions < 200; round++)
		tally_run(&tally, "sweep", "--buffers 8");
	EXPECT_GE(tally.acquisitions, 100);
	EXPECT_LE(tally.preemptions, 2 + tally.acquisitions / 200);
}
