// SPDX-License-Identifier: GPL-2.0
/*
 * Everything that can happen to a member, while it gets grants. On the debug
 * kernel its checkers judge too, and the teardown checks that episodes ended.
 */
#include <sys/ptrace.h>

#include "fixture.h"

#define BUSY_CGROUP TEST_CGROUP "/busy"
#define WATCH_US 1000000
#define OVERTIME (SLOW / 10.0)

FIXTURE(stress) {
	pid_t hog;
	int last_cpu;
	double until;
};

FIXTURE_SETUP(stress)
{
	fixture_setup(_metadata);
	if (!DISRUPTIVE)
		SKIP(return, NOT_ASKED);

	ASSERT_EQ(0, cgroup_make(BUSY_CGROUP));
	for (int n = 0; allowed_cpu(n) >= 0; n++) {
		self->last_cpu = allowed_cpu(n);
		/* Pausing keeps a simulated CPU busy at little cost to the host. */
		hog_pauses = simulated() && allowed_cpu(n + 1) >= 0 ? 16 : 0;
		self->hog = start_hog(self->last_cpu);
		start_waker((struct waker){ .cpu = self->last_cpu, .period_us = 10000 });
		ASSERT_EQ(0, cgroup_write(BUSY_CGROUP, "cgroup.procs", self->hog));
	}
	ASSERT_EQ(0, shield_write("grace_us", "500"));
	ASSERT_EQ(0, shield_write("max_us", "2000"));
	ASSERT_EQ(0, shield_write("cgroups", BUSY_CGROUP));
	self->until = seconds_now() + (simulated() ? 0.2 : 2);
}

FIXTURE_TEARDOWN(stress)
{
	if (DISRUPTIVE) {
		EXPECT_TRUE(shield_stat_grows("granted", 5))
			TH_LOG("the shield no longer works:\n%s", shield_read("stats"));
	}
	fixture_teardown(_metadata);
}

/* Do one round, and go on until the time is up. A slow kernel gets OVERTIME to reach five. */
static bool again(double until)
{
	static int rounds;
	int done = rounds++;

	return !done || seconds_now() < until + (done < 5 ? OVERTIME : 0);
}

static const char *random_mode(void)
{
	static const char *const modes[] = { "off", "observe", "eager", "grace", "grace" };

	return modes[random_below(ARRAY_SIZE(modes))];
}

TEST_F_TIMEOUT(stress, every_class_of_waker_keeps_running, SLOW)
{
	static const int policies[] = { SCHED_OTHER, SCHED_FIFO, SCHED_DEADLINE };
	struct waker *wakers[ARRAY_SIZE(policies)];
	long episodes;

	for (size_t i = 0; i < ARRAY_SIZE(policies); i++)
		wakers[i] = start_waker((struct waker){
			.cpu = self->last_cpu, .policy = policies[i], .period_us = 11000 + 900 * i
		});
	EXPECT_TRUE(shield_stat_grows("episodes", 200));

	/* The grants go on, and each waker must still get at least a fifth of its turns. */
	episodes = shield_stat("episodes");
	for (size_t i = 0; i < ARRAY_SIZE(policies); i++)
		wakers[i]->wakeups = 0;
	usleep(WATCH_US);
	for (size_t i = 0; i < ARRAY_SIZE(policies); i++)
		EXPECT_GE((long)wakers[i]->wakeups, WATCH_US / wakers[i]->period_us / 5);
	EXPECT_GT(shield_stat("episodes"), episodes);
}

TEST_F_TIMEOUT(stress, mode_flips, SLOW)
{
	start_remote_waker(allowed_cpu(0), self->last_cpu);
	while (again(self->until)) {
		ASSERT_EQ(0, shield_write("mode", "%s", random_mode()));
		ASSERT_EQ(0, shield_write("grace_us", "%u", 5 + random_below(996)));
		ASSERT_EQ(0, shield_write("max_us", "%u", 5 + random_below(1996)));
		usleep(random_below(10000));
	}
	ASSERT_EQ(0, shield_write("mode", "grace"));
}

TEST_F_TIMEOUT(stress, preemption_model_flips, SLOW)
{
	if (knob_set(SCHED_DEBUGFS "preempt", "lazy"))
		SKIP(return, "this kernel cannot change its preemption mode");
	while (again(self->until)) {
		ASSERT_EQ(0, knob_set(SCHED_DEBUGFS "preempt", "full"));
		usleep(random_below(10000));
		ASSERT_EQ(0, knob_set(SCHED_DEBUGFS "preempt", "lazy"));
		usleep(random_below(10000));
	}
}

static void fork_forever(void)
{
	for (;;) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
}

TEST_F_TIMEOUT(stress, fork_storm_against_clear, SLOW)
{
	pid_t storms[3];

	for (size_t i = 0; i < ARRAY_SIZE(storms); i++) {
		storms[i] = actor_fork();
		if (!storms[i])
			fork_forever();
	}
	while (again(self->until)) {
		ASSERT_EQ(0, shield_write("pids", "clear"));
		ASSERT_EQ(0, shield_status("processes"));
		for (size_t i = 0; i < ARRAY_SIZE(storms); i++)
			ASSERT_EQ(0, shield_write("pids", "%d", storms[i]));
		usleep(random_below(50000));
	}
	for (size_t i = 0; i < ARRAY_SIZE(storms); i++)
		actor_stop(storms[i]);
	EXPECT_TRUE(shield_status_becomes("processes", 0));
}

TEST_F_TIMEOUT(stress, add_races_exit, SLOW)
{
	/* Keeps the probes installed, so that an add is quick enough to race. */
	ASSERT_EQ(0, shield_write("pids", "%d", start_sleeper()));
	while (again(self->until)) {
		pid_t pid = start_sleeper();
		int err;

		kill(pid, SIGKILL);
		do
			err = shield_write("pids", "%d", pid);
		while (!err);
		ASSERT_EQ(-ESRCH, err);
		actor_stop(pid);
		ASSERT_EQ(1, shield_status("processes"));
	}
}

TEST_F_TIMEOUT(stress, cgroup_moves_and_rmdir, SLOW)
{
	const char *path = TEST_CGROUP "/brief";

	while (again(self->until)) {
		ASSERT_EQ(0, cgroup_make(path));
		ASSERT_EQ(0, shield_write("cgroups", "%s", path));
		ASSERT_EQ(0, cgroup_write(path, "cgroup.procs", self->hog));
		usleep(random_below(10000));
		ASSERT_EQ(0, cgroup_write(BUSY_CGROUP, "cgroup.procs", self->hog));
		ASSERT_EQ(0, cgroup_remove(path));
		ASSERT_TRUE(shield_lists("stale_cgroups", "%s", path));
		if (random_below(2))
			continue;
		ASSERT_EQ(0, shield_write("cgroups", "-%s", path));
	}
}

TEST_F_TIMEOUT(stress, signals_ptrace_and_freezer, SLOW)
{
	while (again(self->until)) {
		ASSERT_EQ(0, kill(self->hog, SIGSTOP));
		ASSERT_EQ(self->hog, waitpid(self->hog, NULL, WUNTRACED));
		ASSERT_EQ(0, kill(self->hog, SIGCONT));
		usleep(random_below(5000));

		ASSERT_EQ(0, ptrace(PTRACE_SEIZE, self->hog, 0, 0));
		ASSERT_EQ(0, ptrace(PTRACE_INTERRUPT, self->hog, 0, 0));
		ASSERT_EQ(self->hog, waitpid(self->hog, NULL, 0));
		ASSERT_EQ(0, ptrace(PTRACE_DETACH, self->hog, 0, 0));
		usleep(random_below(5000));

		ASSERT_EQ(0, cgroup_write(BUSY_CGROUP, "cgroup.freeze", 1));
		usleep(random_below(5000));
		ASSERT_EQ(0, cgroup_write(BUSY_CGROUP, "cgroup.freeze", 0));
	}
}

static void on_signal(int signo)
{
}

TEST_F_TIMEOUT(stress, pending_signal_denies_a_grant, SLOW)
{
	pid_t hog;

	if (allowed_cpu(1) < 0)
		SKIP(return, ONE_CPU);
	signal(SIGUSR1, on_signal);
	hog = start_load(self->last_cpu);
	ASSERT_EQ(0, shield_write("pids", "%d", hog));
	if (!actor_fork()) {
		pin_to(allowed_cpu(0));
		while (!kill(hog, SIGUSR1))
			usleep(200);
		_exit(1);
	}
	EXPECT_TRUE(shield_stat_grows("denied_signal", 1));
}

TEST_F_TIMEOUT(stress, stress_ng_as_a_member, SLOW)
{
	int status;

	if (!actor_fork()) {
		shield_write("pids", "%d", getpid());
		execlp("stress-ng", "stress-ng", "-q", "-t3", "--temp-path=/tmp", "--seed=1",
		       "--fault=1", "--switch=1", "--yield=1", "--fork=1", "--sigsegv=1", NULL);
		_exit(127);
	}
	wait(&status);
	if (WEXITSTATUS(status) == 127)
		SKIP(return, "stress-ng is not installed");
	EXPECT_EQ(0, status);
	EXPECT_TRUE(shield_status_becomes("processes", 0));
}

/* "make soak" lengthens this one. It counts as hung only after two hours. */
TEST_F_TIMEOUT(stress, reload_and_hotplug, 7200)
{
	int soak = atoi(getenv("PREEMPT_SHIELD_SOAK_SECONDS") ?: "0");
	/* Twenty minutes must see 500 reloads and 200 replugs, or the test goes on. */
	long least_reloads = soak * 500L / 1200, least_replugs = 1 + soak * 200L / 1200;
	long reloads = 0, *replugs, episodes = 0;
	double start = seconds_now();
	pid_t plugger;
	cpu_set_t last = {};
	char online[64];

	if (!getenv("PREEMPT_SHIELD_KO") || allowed_cpu(1) < 0)
		SKIP(return, "needs PREEMPT_SHIELD_KO and two CPUs");
	replugs = mmap(NULL, sizeof(*replugs), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sprintf(online, "/sys/devices/system/cpu/cpu%d/online", self->last_cpu);
	ASSERT_EQ(0, knob_set(online, "1"));
	CPU_SET(self->last_cpu, &last);
	self->until += soak + random_below(2);

	plugger = actor_fork();
	while (!plugger) {
		*replugs += !knob_set(online, "0") && !knob_set(online, "1");
		/* Hotplug holds up a reload, so leave room for those. */
		usleep(random_below(soak ? 6000000 : 1000000));
	}

	while (again(self->until) || reloads < least_reloads || *replugs < least_replugs) {
		/* It warns of an episode that is still open. */
		episodes += shield_stat("episodes");
		ASSERT_EQ(0, shield_unload());
		ASSERT_EQ(0, shield_load("grace_us=500 max_us=2000"));
		ASSERT_EQ(0, shield_write("cgroups", BUSY_CGROUP));
		ASSERT_EQ(0, shield_write("pids", "%d", self->hog));
		/* Going offline ends its pinning. */
		sched_setaffinity(self->hog, sizeof(last), &last);
		ASSERT_EQ(0, shield_write("mode", "%s", random_mode()));
		usleep(random_below(300000));
		reloads++;
	}
	actor_stop(plugger);
	ASSERT_EQ(0, knob_set(online, "1"));
	ASSERT_EQ(0, shield_write("mode", "grace"));

	TH_LOG("%ld reloads, %ld hotplug cycles and %ld episodes in %.0f s", reloads, *replugs,
	       episodes, seconds_now() - start);
	EXPECT_TRUE(shield_status_becomes("hooked_cpus", sysconf(_SC_NPROCESSORS_ONLN)));
}

TEST_F_TIMEOUT(shield, pid_namespaces_come_and_go, SLOW)
{
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
	for (int round = 0; round < 20; round++) {
		int status;

		if (!fork()) {
			if (unshare(CLONE_NEWPID))
				_exit(1);
			/* When its init exits, the kernel kills the members inside. */
			if (!fork()) {
				start_load(self->cpu);
				usleep(round * 1000);
				_exit(!shield_lists("pids", "3"));
			}
			wait(&status);
			_exit(!!status);
		}
		wait(&status);
		ASSERT_EQ(0, status);
		ASSERT_EQ(1, shield_status("processes"));
	}
}
