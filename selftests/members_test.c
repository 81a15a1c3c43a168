// SPDX-License-Identifier: GPL-2.0
/* Who is a member, judged by the lists and by who gets a grace. */
#include <linux/sched.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "fixture.h"

static int channel[2];

static void send_int(int value)
{
	if (write(channel[1], &value, sizeof(value)) != sizeof(value))
		_exit(1);
}

static int receive_int(void)
{
	int value;

	return read(channel[0], &value, sizeof(value)) == sizeof(value) ? value : -1;
}

TEST_F(shield, pid_is_shielded_until_removed)
{
	pid_t hog = start_load(self->cpu);

	ASSERT_EQ(0, shield_write("pids", "%d", start_sleeper()));
	EXPECT_TRUE(shield_stat_rests("exposed"));
	ASSERT_EQ(0, shield_write("pids", "%d", hog));
	ASSERT_EQ(0, shield_write("pids", "%d", hog));
	EXPECT_EQ(2, shield_status("processes"));
	EXPECT_TRUE(shield_stat_grows("granted", 10));
	ASSERT_EQ(0, shield_write("pids", "-%d", hog));
	EXPECT_TRUE(shield_stat_rests("exposed"));
}

TEST_F(shield, hooks_go_with_the_last_member)
{
	pid_t pid = start_sleeper();
	siginfo_t info;

	EXPECT_EQ(0, shield_status("probes"));
	ASSERT_EQ(0, shield_write("pids", "%d", pid));
	EXPECT_EQ(sysconf(_SC_NPROCESSORS_ONLN), shield_status("hooked_cpus"));

	kill(pid, SIGKILL);
	ASSERT_EQ(0, waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
	EXPECT_STREQ("", shield_read("pids"));
	EXPECT_TRUE(shield_status_becomes("probes", 0));
	EXPECT_EQ(0, shield_status("hooked_cpus"));
	EXPECT_EQ(-ESRCH, shield_write("pids", "%d", pid))
		TH_LOG("a zombie became a member");
}

static void *report_and_pause(void *unused)
{
	send_int(gettid());
	for (;;)
		pause();
	return NULL;
}

TEST_F(shield, thread_id_stands_for_its_process)
{
	pthread_t thread;
	pid_t pid;

	ASSERT_EQ(0, pipe(channel));
	start_waker((struct waker){ .cpu = self->cpu, .period_us = 3000 });
	pid = actor_fork();
	if (!pid) {
		pthread_create(&thread, NULL, report_and_pause, NULL);
		hog_forever(self->cpu);
	}
	ASSERT_EQ(0, shield_write("pids", "%d", receive_int()));
	EXPECT_TRUE(shield_lists("pids", "%d", pid));
	EXPECT_EQ(1, shield_status("processes"));
	EXPECT_TRUE(shield_stat_grows("granted", 10));
}

TEST_F(shield, only_later_children_inherit)
{
	pid_t earlier = start_sleeper(), later;

	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
	later = start_load(self->cpu);
	ASSERT_EQ(0, shield_write("pids", "-%d", getpid()));

	EXPECT_FALSE(shield_lists("pids", "%d", earlier));
	EXPECT_TRUE(shield_lists("pids", "%d", later));
	EXPECT_FALSE(shield_lists("pids", "%d", start_sleeper()));
	EXPECT_TRUE(shield_stat_grows("granted", 10));
}

static void *exec_shell(void *unused)
{
	dup2(channel[1], STDOUT_FILENO);
	execlp("sh", "sh", "-c", "echo abc; exec sleep 1000", NULL);
	_exit(1);
}

TEST_F(shield, survives_exec_from_another_thread)
{
	pthread_t thread;
	pid_t pid;

	ASSERT_EQ(0, pipe(channel));
	pid = actor_fork();
	if (!pid) {
		shield_write("pids", "%d", getpid());
		pthread_create(&thread, NULL, exec_shell, NULL);
		pthread_join(thread, NULL);
	}
	ASSERT_NE(-1, receive_int());
	EXPECT_TRUE(shield_lists("pids", "%d", pid));
	actor_stop(pid);
	EXPECT_EQ(0, shield_status("processes"));
}

TEST_F(shield, reused_pid_is_not_shielded)
{
	pid_t old = start_sleeper(), new;
	struct clone_args args = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&old, .set_tid_size = 1,
	};

	start_waker((struct waker){ .cpu = self->cpu, .period_us = 3000 });
	ASSERT_EQ(0, shield_write("pids", "%d", start_sleeper()));
	ASSERT_EQ(0, shield_write("pids", "%d", old));
	actor_stop(old);

	new = syscall(SYS_clone3, &args, sizeof(args));
	if (!new) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		hog_forever(self->cpu);
	}
	ASSERT_EQ(old, new);
	EXPECT_FALSE(shield_lists("pids", "%d", new));
	EXPECT_TRUE(shield_stat_rests("exposed"));
	actor_stop(new);
}

TEST_F(shield, pid_is_read_in_the_writers_namespace)
{
	pid_t outsider = start_sleeper(), inside;

	ASSERT_EQ(0, pipe(channel));
	ASSERT_EQ(0, shield_write("pids", "%d", outsider));
	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	inside = actor_fork();
	if (!inside) {
		send_int(!shield_write("pids", "1") && !strcmp(shield_read("pids"), "1\n") &&
			 shield_write("pids", "-%d", outsider) == -ESRCH);
		pause();
	}
	EXPECT_EQ(1, receive_int());
	EXPECT_TRUE(shield_lists("pids", "%d", inside));
	EXPECT_FALSE(shield_lists("pids", "1"));
}

TEST_F(shield, cgroup_covers_its_descendants)
{
	pid_t hog = start_load(self->cpu);

	ASSERT_EQ(0, cgroup_make(TEST_CGROUP "/in"));
	ASSERT_EQ(0, cgroup_make(TEST_CGROUP "/in/deep"));
	ASSERT_EQ(0, cgroup_make(TEST_CGROUP "/inn"));
	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP "/in"));
	ASSERT_EQ(0, cgroup_write(TEST_CGROUP "/in/deep", "cgroup.procs", hog));
	EXPECT_TRUE(shield_stat_grows("granted", 10));
	ASSERT_EQ(0, cgroup_write(TEST_CGROUP "/inn", "cgroup.procs", hog));
	EXPECT_TRUE(shield_stat_rests("exposed"));
}

TEST_F(shield, recreated_cgroup_is_stale_until_added_again)
{
	const char *path = TEST_CGROUP "/unit";

	ASSERT_EQ(0, cgroup_make(path));
	ASSERT_EQ(0, shield_write("cgroups", "%s", path));
	EXPECT_STREQ("", shield_read("stale_cgroups"));
	ASSERT_EQ(0, cgroup_remove(path));
	ASSERT_EQ(0, cgroup_make(path));
	ASSERT_EQ(0, cgroup_write(path, "cgroup.procs", start_load(self->cpu)));
	EXPECT_TRUE(shield_lists("stale_cgroups", "%s", path));
	EXPECT_TRUE(shield_stat_rests("exposed"));

	ASSERT_EQ(0, shield_write("cgroups", "%s", path));
	EXPECT_STREQ("", shield_read("stale_cgroups"));
	EXPECT_EQ(1, shield_status("cgroups"));
	EXPECT_TRUE(shield_stat_grows("granted", 10));
}
