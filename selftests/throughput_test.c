// SPDX-License-Identifier: GPL-2.0
/*
 * The regression and the fix in throughput, with the module's defaults. It
 * takes many CPUs, real or simulated, for one stalled holder to matter.
 */
#include "fixture.h"
#include "lib/sweep.h"

#define FEWEST_CPUS	64
#define ROUNDS		2

#define PREEMPT		SCHED_DEBUGFS "preempt"
#define WORKLOAD	"--preset aws --spin swap --cgroup " TEST_CGROUP
/*
 * A simulated second takes minutes, and a short run needs little of the pool. But each
 * backend faults two or three times before pages are mapped ahead for it. To outweigh
 * those faults, the run is long enough for about 30 requests to each backend.
 */
#define SIMULATED_RUN	WORKLOAD " --duration 0.3 --buffers 131072"
#define REAL_RUN	WORKLOAD " --duration 3"

struct arm {
	const char *preempt;	/* NULL: as booted */
	const char *mode;
	long ahead_kb;
	/* The means of the rounds. */
	double tps;
	double faults;		/* under the lock, for each acquisition */
};

static void run_arm(struct __test_metadata *_metadata, struct arm *arm)
{
	struct sweep sweep;
	double tps;

	ASSERT_EQ(0, arm->preempt ? knob_set(PREEMPT, arm->preempt) : 0);
	ASSERT_EQ(0, shield_write("mode", "%s", arm->mode));
	ASSERT_EQ(0, shield_write("ahead_kb", "%ld", arm->ahead_kb));
	ASSERT_EQ(0, sweep_run(&sweep, simulated() ? SIMULATED_RUN : REAL_RUN))
		TH_LOG("%s", sweep.output);
	tps = text_number(sweep.output, "tps");
	printf("# %s, shield %s, ahead_kb %ld: %.0f tps\n", arm->preempt ?: "lazy", arm->mode,
	       arm->ahead_kb, tps);
	arm->tps += tps / ROUNDS;
	arm->faults += text_number(sweep.output, "faults_per_acquisition") / ROUNDS;
}

TEST_F_TIMEOUT(shield, grace_gives_back_what_lazy_loses, SLOW)
{
	struct arm lazy = { .mode = "off" }, grace = { .mode = "grace" };
	struct arm shipped = { .mode = "grace", .ahead_kb = atol(shield_read("ahead_kb")) };
	/* Where "none" cannot be chosen, eager stands for it. */
	struct arm none = { .mode = "eager" };

	if (allowed_cpu_count() < FEWEST_CPUS)
		SKIP(return, "needs %d CPUs: try scripts/vm run --lockstep", FEWEST_CPUS);
	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
	ASSERT_TRUE(shield_lists("status", "state active"))
		TH_LOG("the module is inert here:\n%s", shield_read("status"));
	ASSERT_TRUE(shield_lists("grace_us", "50") && shield_lists("max_us", "250"));
	/* As on the reported kernel. Its hard requests would hide the grants. */
	if (DISRUPTIVE)
		sched_feature_set("HRTICK", false);
	if (DISRUPTIVE && !knob_set(PREEMPT, "none")) {
		none = (struct arm){ .preempt = "none", .mode = "off" };
		lazy.preempt = "lazy";
		grace.preempt = "lazy";
		shipped.preempt = "lazy";
	}

	for (int round = 0; round < ROUNDS; round++) {
		run_arm(_metadata, &lazy);
		run_arm(_metadata, &none);
		run_arm(_metadata, &grace);
		run_arm(_metadata, &shipped);
	}

	/* The margins are wide: "make bench" holds the real targets. */
	ASSERT_TRUE(grace.tps > 0.8 * lazy.tps);
	EXPECT_TRUE(shipped.tps > 0.9 * grace.tps);
	EXPECT_TRUE(shipped.faults < grace.faults / 4);
	if (!simulated() && none.tps < 1.3 * lazy.tps)
		SKIP(return, "lazy costs little throughput here: do its CPUs share a cache?");
	EXPECT_TRUE(none.tps > 1.3 * lazy.tps);
	EXPECT_TRUE(grace.tps > 1.3 * lazy.tps);
	EXPECT_TRUE(grace.tps > 0.9 * none.tps);
}
