// SPDX-License-Identifier: GPL-2.0
/* clocksweep's own correctness. This needs neither root nor the module. */
#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/machine.h"
#include "lib/sweep.h"

#ifndef PR_RSEQ_SLICE_EXTENSION
#define PR_RSEQ_SLICE_EXTENSION		79
#define PR_RSEQ_SLICE_EXTENSION_GET	1
#endif

#define BRIEF "--duration 0.5 "

static double result(const struct sweep *sweep, const char *name)
{
	return text_number(sweep->output, name);
}

static bool is_backend_of(const char *pid, pid_t parent)
{
	char path[300], stat[256];
	pid_t found;

	snprintf(path, sizeof(path), "/proc/%s/stat", pid);
	file_read(path, stat, sizeof(stat));
	return sscanf(stat, "%*d (sweep-backend) %*c %d", &found) == 1 && found == parent;
}

/* Waits for a backend to start. If none does, it returns the parent. */
static pid_t first_backend(const struct sweep *sweep)
{
	pid_t found = 0;

	for (int tries = 2000; tries && !found; tries--) {
		DIR *proc = opendir("/proc");
		const struct dirent *entry;

		usleep(10000);
		while (!found && (entry = readdir(proc))) {
			if (is_backend_of(entry->d_name, sweep->pid))
				found = atoi(entry->d_name);
		}
		closedir(proc);
	}
	return found ?: sweep->pid;
}

TEST(locked_paths_fault_under_the_lock)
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

TEST(sweep_locks_only_to_wrap_around)
{
	struct sweep sweep;

	ASSERT_EQ(0, sweep_run(&sweep, "--duration 1 --path sweep --buffers 32 --backends 3"));
	EXPECT_GT(result(&sweep, "acquisitions"), 0);
	EXPECT_LT(result(&sweep, "acquisitions") * 8, result(&sweep, "requests"));
}

TEST(prefaulting_leaves_no_faults)
{
	struct sweep sweep;

	ASSERT_EQ(0, sweep_run(&sweep, "--duration 1 --prefault --work 1000"));
	EXPECT_LT(result(&sweep, "faults_under_lock") * 10, result(&sweep, "acquisitions"));
}

TEST(faults_outside_the_lock_are_not_counted_as_under_it)
{
	struct sweep sweep;

	ASSERT_EQ(0, sweep_run(&sweep, "--duration 2 --path sweep --work 1000"));
	EXPECT_GT(result(&sweep, "faults"), 20);
	EXPECT_LT(result(&sweep, "faults_under_lock") * 10, result(&sweep, "faults"));
}

TEST(both_kinds_of_waiter_keep_the_pool_whole)
{
	static const char *const runs[][2] = {
		{ BRIEF "--work 100 --placement free --spin swap", " swap\n" },
		{ BRIEF "--work 100 --placement free --spin read-first", " read-first\n" },
	};
	struct sweep sweep;

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		ASSERT_EQ(0, sweep_run(&sweep, runs[i][0]));
		EXPECT_NE(NULL, strstr(sweep.output, runs[i][1]));
		EXPECT_GT(result(&sweep, "acquisitions"), 0);
	}
}

TEST(preset_follows_the_cpus_and_yields_to_options)
{
	int cpus = allowed_cpu_count();
	struct sweep sweep;

	ASSERT_EQ(0, sweep_run(&sweep, "--dry-run --work 7 --preset aws"));
	EXPECT_EQ(1024 * cpus / 96, (int)result(&sweep, "backends"));
	EXPECT_EQ(cpus, (int)result(&sweep, "clients"));
	EXPECT_EQ(64, (int)result(&sweep, "stride"));
	EXPECT_EQ(7, (int)result(&sweep, "work"));
}

TEST(integrity_check_notices_a_missing_lock)
{
	struct sweep sweep;

	ASSERT_EQ(1, sweep_run(&sweep, "--duration 20 --no-lock --work 100 --placement free"));
	EXPECT_NE(NULL, strstr(sweep.output, "integrity"));
}

TEST(bad_usage_names_the_option)
{
	static const char *const bad[] = {
		"--backends 0", "--backends 3x", "--buffers -1", "--stride 100", "--path lru",
		"--duration nan", "--duration 1,5", "--client-cpus 1-0", "--clients 7 --backends 6",
		"--pages 4k", "--slice-us 1", "--spin yield", "--preset gcp", "--frobnicate",
	};
	struct sweep sweep;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		char *option = strndup(bad[i], strcspn(bad[i], " "));

		EXPECT_EQ(2, sweep_run(&sweep, bad[i]));
		EXPECT_NE(NULL, strstr(sweep.output, option))
			TH_LOG("%s: %s", bad[i], sweep.output);
	}
}

TEST(what_cannot_take_effect_is_an_error)
{
	struct sweep sweep;

	EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--pages 1g --buffers 65536 --stride 1073741824"));
	EXPECT_NE(NULL, strstr(sweep.output, "needs 65536 free huge pages"));
	EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--cgroup /preempt_shield_test/missing"));
	EXPECT_NE(NULL, strstr(sweep.output, "cannot join"));
	EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--backend-cpus 0,1023"));
	EXPECT_NE(NULL, strstr(sweep.output, "--backend-cpus"));
}

TEST(rseq_slice_works_exactly_where_the_kernel_has_it)
{
	bool offered = prctl(PR_RSEQ_SLICE_EXTENSION, PR_RSEQ_SLICE_EXTENSION_GET, 0, 0, 0) >= 0;
	struct sweep sweep;

	EXPECT_EQ(offered ? 0 : 1, sweep_run(&sweep, BRIEF "--rseq-slice"));
	EXPECT_EQ(offered, !strstr(sweep.output, "CONFIG_RSEQ_SLICE_EXTENSION"))
		TH_LOG("%s", sweep.output);
}

/* Returns a backend's time slice in nanoseconds, which is 0 before Linux 6.12. */
static uint64_t slice_of(pid_t pid)
{
	/* The first version of struct sched_attr. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = {};

	syscall(SYS_sched_getattr, pid, &attr, sizeof(attr), 0);
	return attr.runtime;
}

TEST(backends_get_their_policy_and_slice)
{
	bool has_slices = slice_of(0);
	struct sweep sweep;
	pid_t backend;

	sweep_start(&sweep, has_slices ? "--duration 1000 --batch --slice-us 9000" :
					 "--duration 1000 --batch");
	backend = first_backend(&sweep);
	for (int tries = 1000; tries && sched_getscheduler(backend) != SCHED_BATCH; tries--)
		usleep(10000);
	EXPECT_EQ(SCHED_BATCH, sched_getscheduler(backend));
	EXPECT_EQ(has_slices ? 9000000 : 0, slice_of(backend));
	EXPECT_EQ(SCHED_OTHER, sched_getscheduler(sweep.pid));
	kill(sweep.pid, SIGTERM);
	sweep_finish(&sweep);

	EXPECT_EQ(has_slices ? 0 : 1, sweep_run(&sweep, BRIEF "--slice-us 9000"));
}

TEST(dead_or_stopped_backend_ends_the_run)
{
	static const int signals[] = { SIGKILL, SIGSTOP };
	struct sweep sweep;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		/* With a fault and no work, a backend holds the lock much of its time. */
		sweep_start(&sweep, "--duration 1000 --work 0");
		first_backend(&sweep);
		usleep(300000);
		kill(first_backend(&sweep), signals[i]);
		EXPECT_EQ(1, sweep_finish(&sweep));
		EXPECT_NE(NULL, strstr(sweep.output, i ? "was stopped" : "was killed"))
			TH_LOG("%s", sweep.output);
	}
}

TEST(interrupted_run_leaves_no_process)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGKILL };
	struct sweep sweep;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		sweep_start(&sweep, "--duration 1000");
		first_backend(&sweep);
		kill(sweep.pid, signals[i]);
		EXPECT_EQ(signals[i] == SIGKILL ? 128 + SIGKILL : 1, sweep_finish(&sweep));
	}
}

TEST_HARNESS_MAIN
