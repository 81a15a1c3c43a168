// SPDX-License-Identifier: GPL-2.0
/* Fail each allocation in turn. Needs CONFIG_FAILSLAB, as 7.0-debug has. */
#include <fcntl.h>

#include "fixture.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"

static int fail_nth_fd;

static void prepare(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, knob_set(FAILSLAB "ignore-gfp-wait", "N"));
	ASSERT_EQ(0, knob_set(FAILSLAB "verbose", "0"));
	fail_nth_fd = open("/proc/thread-self/fail-nth", O_RDWR);
	ASSERT_GE(fail_nth_fd, 0);
}

/* Returns whether the failure asked for last time took place. */
static bool fail_nth(int n)
{
	char left = '1';
	bool used = pread(fail_nth_fd, &left, 1, 0) == 1 && left == '0';
	char text[16];

	return pwrite(fail_nth_fd, text, sprintf(text, "%d", n), 0) > 0 && used;
}

static void fail_each(struct __test_metadata *_metadata, const char *file, const char *value,
		      const char *undo)
{
	char *before = strdup(shield_read("status"));
	int failures = 0, err;

	for (int n = 1; ; n++) {
		fail_nth(n);
		err = shield_write(file, "%s", value);
		if (!fail_nth(0))
			break;
		/* The kernel can do without some allocations. */
		failures += !!err;
		ASSERT_EQ(err ? -ENOMEM : 0, err ?: shield_write(file, "%s", undo));
		ASSERT_STREQ(before, shield_read("status"));
	}
	EXPECT_EQ(0, err);
	EXPECT_GT(failures, 6);
	EXPECT_TRUE(shield_stat_grows("granted", 5));
}

TEST_F_TIMEOUT(shield, failed_pid_add_changes_nothing, SLOW)
{
	char pid[16];

	prepare(_metadata);
	sprintf(pid, "%d", start_load(self->cpu));
	fail_each(_metadata, "pids", pid, "clear");
}

TEST_F_TIMEOUT(shield, failed_cgroup_add_changes_nothing, SLOW)
{
	prepare(_metadata);
	ASSERT_EQ(0, cgroup_write(TEST_CGROUP, "cgroup.procs", start_load(self->cpu)));
	fail_each(_metadata, "cgroups", TEST_CGROUP, "clear");
}

TEST_F_TIMEOUT(shield, failed_mode_change_changes_nothing, SLOW)
{
	prepare(_metadata);
	ASSERT_EQ(0, shield_write("mode", "off"));
	ASSERT_EQ(0, shield_write("pids", "%d", start_load(self->cpu)));
	fail_each(_metadata, "mode", "grace", "off");
}

TEST_F_TIMEOUT(shield, failed_setting_changes_nothing, SLOW)
{
	bool injected = true;
	int failures = 0, err;

	prepare(_metadata);
	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
	for (int n = 1; injected; n++) {
		ASSERT_EQ(0, shield_write("ahead_kb", "0"));
		fail_nth(n);
		err = shield_write("ahead_kb", "1024");
		injected = fail_nth(0);
		failures += !!err;
		ASSERT_STREQ(err ? "0\n" : "1024\n", shield_read("ahead_kb"));
		ASSERT_EQ(err ? 2 : 3, shield_status("probes"));
	}
	EXPECT_GT(failures, 1);
}

/* Ours is among a fork's last allocations. Their number varies, so one pass can miss it. */
TEST_F_TIMEOUT(shield, failed_inheritance_is_counted, SLOW)
{
	const int last_few = 16;
	long before = shield_stat("inherit_failed");

	prepare(_metadata);
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
	for (int n = 1, passes = 0; passes < 20 && shield_stat("inherit_failed") == before; n++) {
		fail_nth(n);
		if (!fork())
			_exit(0);
		if (!fail_nth(0)) {
			passes++;
			n = n > last_few ? n - last_few : 0;
		}
		wait(NULL);
	}
	EXPECT_GT(shield_stat("inherit_failed"), before);
	EXPECT_EQ(1, shield_status("processes"));
}

TEST_F_TIMEOUT(shield, failed_hook_after_hotplug_is_counted_and_retried, SLOW)
{
	const char *events_fail = "/sys/kernel/slab/perf_event/failslab";
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	char online[64];

	prepare(_metadata);
	sprintf(online, "/sys/devices/system/cpu/cpu%d/online", self->cpu);
	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
	ASSERT_EQ(0, knob_set(online, "0"));

	/* A work item makes the events, so fail by the cache and not by the task. */
	ASSERT_EQ(0, knob_set(events_fail, "1"));
	ASSERT_EQ(0, knob_set(FAILSLAB "cache-filter", "Y"));
	ASSERT_EQ(0, knob_set(FAILSLAB "times", "-1"));
	ASSERT_EQ(0, knob_set(FAILSLAB "probability", "100"));
	ASSERT_EQ(0, knob_set(online, "1"));
	EXPECT_TRUE(shield_stat_grows("hook_failed", 1));
	EXPECT_EQ(cpus - 1, shield_status("hooked_cpus"));

	ASSERT_EQ(0, knob_set(FAILSLAB "probability", "0"));
	EXPECT_TRUE(shield_status_becomes("hooked_cpus", cpus));
}
