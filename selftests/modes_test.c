// SPDX-License-Identifier: GPL-2.0
/* What each mode does to a member that faults for ever. */
#include "fixture.h"

static pid_t shield_load_on(struct __test_metadata *_metadata, int cpu, const char *mode)
{
	pid_t hog = start_load(cpu);

	ASSERT_EQ(0, shield_write("mode", "%s", mode));
	ASSERT_EQ(0, shield_write("pids", "%d", hog));
	return hog;
}

TEST_F_TIMEOUT(shield, off_installs_no_scheduler_hook, SLOW)
{
	shield_load_on(_metadata, self->cpu, "off");
	EXPECT_TRUE(shield_stat_rests("exposed"));
	EXPECT_TRUE(shield_lists("status", "state off"));
	EXPECT_EQ(0, shield_status("hooked_cpus"));
}

TEST_F_TIMEOUT(shield, observe_only_counts, SLOW)
{
	long granted = shield_stat("granted"), kicked = shield_stat("kicked");

	shield_load_on(_metadata, self->cpu, "observe");
	if (self->other_cpu >= 0)
		start_remote_waker(self->other_cpu, self->cpu);
	EXPECT_TRUE(shield_stat_grows("observed", 20));
	EXPECT_EQ(granted, shield_stat("granted"));
	EXPECT_EQ(kicked, shield_stat("kicked"));
}

TEST_F_TIMEOUT(shield, eager_kicks_members_only, SLOW)
{
	long exposed = shield_stat("exposed");
	pid_t hog;

	if (self->other_cpu < 0)
		SKIP(return, ONE_CPU);
	hog = shield_load_on(_metadata, self->cpu, "eager");
	start_remote_waker(self->other_cpu, self->cpu);
	EXPECT_TRUE(shield_stat_grows("kicked", 20));
	EXPECT_EQ(exposed, shield_stat("exposed"));

	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
	ASSERT_EQ(0, shield_write("pids", "-%d", hog));
	EXPECT_TRUE(shield_stat_rests("kicked"));
}

TEST_F_TIMEOUT(shield, grace_kicks_too, SLOW)
{
	if (self->other_cpu < 0)
		SKIP(return, ONE_CPU);
	shield_load_on(_metadata, self->cpu, "grace");
	start_remote_waker(self->other_cpu, self->cpu);
	EXPECT_TRUE(shield_stat_grows("kicked", 20));
	EXPECT_TRUE(shield_stat_grows("granted", 20));
}

TEST_F_TIMEOUT(shield, grant_expires, SLOW)
{
	ASSERT_EQ(0, shield_write("grace_us", "5"));
	ASSERT_EQ(0, shield_write("max_us", "2000"));
	shield_load_on(_metadata, self->cpu, "grace");
	EXPECT_TRUE(shield_stat_grows("ended_expired", 20));
	EXPECT_TRUE(shield_lists("status", "state active"));
}

TEST_F_TIMEOUT(shield, cap_clips_a_longer_grant, SLOW)
{
	long expired = shield_stat("ended_expired");

	ASSERT_EQ(0, shield_write("grace_us", "1000"));
	ASSERT_EQ(0, shield_write("max_us", "100"));
	shield_load_on(_metadata, self->cpu, "grace");
	EXPECT_TRUE(shield_stat_grows("ended_capped", 20));
	EXPECT_TRUE(shield_stat_grows("denied_cap", 5));
	EXPECT_EQ(expired, shield_stat("ended_expired"));
}

/* No timer makes the request: on a busy host it would fire together with the grant's. */
TEST_F_TIMEOUT(shield, hard_reschedule_cuts_a_grant_short, SLOW)
{
	ASSERT_EQ(0, shield_write("grace_us", "1000"));
	ASSERT_EQ(0, shield_write("max_us", "2000"));
	hog_pages = 8;
	start_real_time_reader(self->cpu);
	shield_load_on(_metadata, self->cpu, "grace");
	EXPECT_TRUE(shield_stat_grows("ended_hard", 20));
}

TEST_F_TIMEOUT(shield, sleeping_ends_an_episode, SLOW)
{
	ASSERT_EQ(0, shield_write("grace_us", "1000"));
	ASSERT_EQ(0, shield_write("max_us", "2000"));
	hog_pages = 8;
	hog_sleeps = true;
	shield_load_on(_metadata, self->cpu, "grace");
	EXPECT_TRUE(shield_stat_grows("ended_voluntary", 20));
}

/* Only a fault holds a request back. This hog spends much of its time elsewhere. */
TEST_F_TIMEOUT(shield, later_lazy_request_ends_an_episode, SLOW)
{
	ASSERT_EQ(0, shield_write("grace_us", "1000"));
	ASSERT_EQ(0, shield_write("max_us", "2000"));
	hog_pages = 2;
	shield_load_on(_metadata, self->cpu, "grace");
	start_waker((struct waker){ .cpu = self->cpu, .period_us = 3700 });
	EXPECT_TRUE(shield_stat_grows("ended_lazy", 20));
}

/* Unloading takes the same path, but leaves no counter to read. */
TEST_F_TIMEOUT(shield, open_episode_is_repaid_at_teardown, SLOW)
{
	long wanted = shield_stat("ended_repaid") + 3;
	/* On a busy host, few tries meet an open episode. */
	double give_up = seconds_now() + SLOW / 2;

	if (self->other_cpu < 0)
		SKIP(return, ONE_CPU);
	ASSERT_EQ(0, shield_write("grace_us", "1000"));
	ASSERT_EQ(0, shield_write("max_us", "2000"));
	ASSERT_EQ(0, cgroup_write(TEST_CGROUP, "cgroup.procs", start_load(self->cpu)));
	pin_to(self->other_cpu);

	while (shield_stat("ended_repaid") < wanted && seconds_now() < give_up) {
		ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
		usleep(10000 + random_below(3000));
		ASSERT_EQ(0, shield_write("cgroups", "clear"));
		ASSERT_TRUE(shield_balanced());
	}
	EXPECT_GE(shield_stat("ended_repaid"), wanted);
}

TEST_F_TIMEOUT(shield, counters_never_decrease, SLOW)
{
	char *before = strdup(shield_read("stats")), *name;

	shield_load_on(_metadata, self->cpu, "grace");
	EXPECT_TRUE(shield_stat_grows("delay_count", 10));
	ASSERT_EQ(0, shield_write("pids", "clear"));
	while ((name = strsep(&before, " ")) && before)
		EXPECT_GE(shield_stat(name), atol(strsep(&before, "\n")));
}

TEST_F_TIMEOUT(shield, inert_under_full_preemption, SLOW)
{
	if (!DISRUPTIVE)
		SKIP(return, NOT_ASKED);
	if (knob_set(SCHED_DEBUGFS "preempt", "full"))
		SKIP(return, "this kernel cannot change its preemption mode");

	ASSERT_EQ(0, shield_write("ahead_kb", "0"));
	shield_load_on(_metadata, self->cpu, "grace");
	EXPECT_TRUE(shield_lists("status", "state inert"));
	EXPECT_TRUE(shield_stat_rests("exposed"));
	ASSERT_EQ(0, knob_set(SCHED_DEBUGFS "preempt", "lazy"));
	EXPECT_TRUE(shield_stat_grows("granted", 10));
}

TEST_F_TIMEOUT(shield, cpu_is_covered_again_after_hotplug, SLOW)
{
	char online[64];

	if (!DISRUPTIVE || self->other_cpu < 0)
		SKIP(return, "%s", DISRUPTIVE ? ONE_CPU : NOT_ASKED);
	sprintf(online, "/sys/devices/system/cpu/cpu%d/online", self->cpu);

	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
	ASSERT_EQ(0, knob_set(online, "0"));
	ASSERT_EQ(0, knob_set(online, "1"));
	ASSERT_TRUE(shield_status_becomes("hooked_cpus", sysconf(_SC_NPROCESSORS_ONLN)));

	/* Pinned before it joins, so that it can get a grant nowhere else. */
	pin_to(self->cpu);
	ASSERT_EQ(0, cgroup_write(TEST_CGROUP, "cgroup.procs", start_load(self->cpu)));
	EXPECT_TRUE(shield_stat_grows("granted", 10));
}
