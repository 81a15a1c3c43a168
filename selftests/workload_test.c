// SPDX-License-Identifier: GPL-2.0
/* clocksweep's own correctness. */
#include "fixture.h"
#include "lib/sweep.h"

#define BRIEF "--duration 0.5 "

static double result(const struct sweep *sweep, const char *name)
{
	return text_number(sweep->output, name);
}

static pid_t first_backend(const struct sweep *sweep)
{
	char procs[256] = "";

	for (int tries = 2000; tries && !*procs; tries--) {
		usleep(10000);
		file_read("/sys/fs/cgroup" TEST_CGROUP "/cgroup.procs", procs, sizeof(procs));
	}
	return atoi(procs) ?: sweep->pid;
}

TEST_F(shield, locked_paths_fault_under_the_lock)
{
	static const char *const runs[] = { BRIEF "--path freelist", BRIEF "--path locked-sweep" };
	struct sweep sweep;

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		ASSERT_EQ(0, sweep_run(&sweep, runs[i]))
			TH_LOG("%s", sweep.output);
		EXPECT_GT(result(&sweep, "requests"), 0);
		EXPECT_GE(result(&sweep, "acquisitions"), result(&sweep, "requests"));
		EXPECT_TRUE(result(&sweep, "faults_per_acquisition") > 0.5);
		EXPECT_TRUE(result(&sweep, "latency_p50_us") > 0);
		EXPECT_TRUE(result(&sweep, "latency_p50_us") <= result(&sweep, "latency_p99_us"));
		EXPECT_TRUE(result(&sweep, "latency_p99_us") <= result(&sweep, "latency_max_us"));
	}
}

TEST_F(shield, sweep_locks_only_to_wrap_around)
{
	struct sweep sweep;

	ASSERT_EQ(0, sweep_run(&sweep, "--duration 1 --path sweep --buffers 32 --backends 3"));
	EXPECT_GT(result(&sweep, "acquisitions"), 0);
	EXPECT_LT(result(&sweep, "acquisitions") * 8, result(&sweep, "requests"));
}

TEST_F(shield, prefaulting_leaves_no_faults)
{
	struct sweep sweep;

	ASSERT_EQ(0, sweep_run(&sweep, "--duration 1 --prefault --work 1000"));
	EXPECT_LT(result(&sweep, "faults_under_lock") * 10, result(&sweep, "acquisitions"));
}

TEST_F(shield, integrity_check_notices_a_missing_lock)
{
	struct sweep sweep;

	ASSERT_EQ(1, sweep_run(&sweep, "--duration 20 --no-lock --work 100 --placement free"));
	EXPECT_NE(NULL, strstr(sweep.output, "integrity"));
}

TEST_F(shield, bad_usage_names_the_option)
{
	static const char *const bad[] = {
		"--backends 0", "--backends 3x", "--buffers -1", "--stride 100", "--path lru",
		"--duration nan", "--duration 1,5", "--client-cpus 1-0", "--clients 7 --backends 6",
		"--pages 4k", "--slice-us 1", "--frobnicate",
	};
	struct sweep sweep;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		char *option = strndup(bad[i], strcspn(bad[i], " "));

		EXPECT_EQ(2, sweep_run(&sweep, bad[i]));
		EXPECT_NE(NULL, strstr(sweep.output, option))
			TH_LOG("%s: %s", bad[i], sweep.output);
	}
}

TEST_F(shield, what_cannot_take_effect_is_an_error)
{
	struct sweep sweep;

	EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--pages 1g --buffers 65536 --stride 1073741824"));
	EXPECT_NE(NULL, strstr(sweep.output, "needs 65536 free huge pages"));
	EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--cgroup " TEST_CGROUP "/missing"));
	EXPECT_NE(NULL, strstr(sweep.output, "cannot join"));
	EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--backend-cpus 0,1023"));
	EXPECT_NE(NULL, strstr(sweep.output, "--backend-cpus"));

	if (!sweep_run(&sweep, BRIEF "--rseq-slice --batch --slice-us 9000"))
		return;
	EXPECT_NE(NULL, strstr(sweep.output, "CONFIG_RSEQ_SLICE_EXTENSION"));
}

TEST_F_TIMEOUT(shield, huge_pages_are_real_or_refused, SLOW)
{
	const char *shmem = "/sys/kernel/mm/transparent_hugepage/shmem_enabled";
	const char *pool = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages";
	struct sweep sweep;

	if (!DISRUPTIVE)
		SKIP(return, NOT_ASKED);
	ASSERT_EQ(0, knob_set(shmem, "never"));
	EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--pages thp"));
	ASSERT_EQ(0, knob_set(shmem, "advise"));
	ASSERT_EQ(0, sweep_run(&sweep, BRIEF "--pages thp --work 1000"));
	EXPECT_TRUE(result(&sweep, "faults_per_acquisition") < 0.4);

	ASSERT_EQ(0, knob_set(pool, "32"));
	ASSERT_EQ(0, sweep_run(&sweep, BRIEF "--pages 2m --work 1000"));
	EXPECT_TRUE(result(&sweep, "faults_per_acquisition") < 0.4);
}

TEST_F(shield, dead_or_stopped_backend_ends_the_run)
{
	static const int signals[] = { SIGKILL, SIGSTOP };
	struct sweep sweep;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		/* With a fault and no work, a backend holds the lock much of its time. */
		sweep_start(&sweep, "--duration 1000 --work 0 --cgroup " TEST_CGROUP);
		first_backend(&sweep);
		usleep(300000);
		kill(first_backend(&sweep), signals[i]);
		EXPECT_EQ(1, sweep_finish(&sweep));
		EXPECT_NE(NULL, strstr(sweep.output, i ? "was stopped" : "was killed"))
			TH_LOG("%s", sweep.output);
	}
}

TEST_F(shield, interrupted_run_leaves_no_process)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGKILL };
	struct sweep sweep;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		sweep_start(&sweep, "--duration 1000 --cgroup " TEST_CGROUP);
		first_backend(&sweep);
		kill(sweep.pid, signals[i]);
		EXPECT_EQ(signals[i] == SIGKILL ? 128 + SIGKILL : 1, sweep_finish(&sweep));
	}
}
