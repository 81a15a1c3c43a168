// SPDX-License-Identifier: GPL-2.0
/* Random writes to the control files, checked against a simple model. */
#include "fixture.h"

#define STEPS	300
#define KINDS	6

enum mode { OFF, OBSERVE, EAGER, GRACE, NOT_A_MODE };

static const char *const modes[] = { "off", "observe", "eager", "grace", "lazy" };

static struct {
	unsigned int mode;
	int settings[KINDS];
	pid_t pid[KINDS];
	bool pid_listed[KINDS];
	char path[KINDS][64];
	bool exists[KINDS], listed[KINDS], stale[KINDS];
} model = { .mode = GRACE };

static int nr_settings;

/* Each step returns 0 if the module answered as the model does. */
static int step_mode(unsigned int i)
{
	unsigned int mode = i % ARRAY_SIZE(modes);

	if (mode != NOT_A_MODE)
		model.mode = mode;
	return shield_write("mode", "%s\n", modes[mode]) + (mode != NOT_A_MODE ? 0 : EINVAL);
}

static int step_setting(unsigned int i)
{
	const struct ps_setting *setting = &shield_settings[i % nr_settings];
	int value = random_below(random_below(2) ? 7 : setting->highest * 5 / 4);
	bool valid = value >= setting->lowest && value <= setting->highest;

	if (valid)
		model.settings[i % nr_settings] = value;
	return shield_write(setting->name, "%d", value) + (valid ? 0 : ERANGE);
}

static int step_add_pid(unsigned int i)
{
	model.pid_listed[i] = true;
	return shield_write("pids", " %d\r\n", model.pid[i]);
}

static int step_remove_pid(unsigned int i)
{
	int error = model.pid_listed[i] ? 0 : ESRCH;

	model.pid_listed[i] = false;
	return shield_write("pids", "-%d", model.pid[i]) + error;
}

static int step_exit(unsigned int i)
{
	pid_t old = model.pid[i];

	model.pid[i] = start_sleeper();
	model.pid_listed[i] = false;
	actor_stop(old);
	return shield_write("pids", "%d", old) + ESRCH;
}

static int step_add_cgroup(unsigned int i)
{
	if (model.exists[i]) {
		model.listed[i] = true;
		model.stale[i] = false;
	}
	return shield_write("cgroups", "%s/", model.path[i]) + (model.exists[i] ? 0 : ENOENT);
}

static int step_remove_cgroup(unsigned int i)
{
	int error = model.listed[i] ? 0 : ENOENT;

	model.listed[i] = false;
	model.stale[i] = false;
	return shield_write("cgroups", "-%s", model.path[i]) + error;
}

static int step_mkdir_or_rmdir(unsigned int i)
{
	model.exists[i] = !model.exists[i];
	model.stale[i] = model.listed[i];
	return model.exists[i] ? cgroup_make(model.path[i]) : cgroup_remove(model.path[i]);
}

static int step_clear(unsigned int i)
{
	memset(i % 2 ? model.pid_listed : model.listed, 0, sizeof(model.listed));
	if (!(i % 2))
		memset(model.stale, 0, sizeof(model.stale));
	return shield_write(i % 2 ? "pids" : "cgroups", "clear");
}

static int (*const steps[])(unsigned int) = {
	step_mode, step_setting, step_add_pid, step_add_pid, step_remove_pid, step_exit,
	step_add_cgroup, step_add_cgroup, step_remove_cgroup, step_mkdir_or_rmdir, step_clear,
};

static void compare(struct __test_metadata *_metadata)
{
	long processes = 0, cgroups = 0;
	bool active, grace;

	for (int i = 0; i < KINDS; i++) {
		ASSERT_EQ(model.pid_listed[i], shield_lists("pids", "%d", model.pid[i]));
		ASSERT_EQ(model.listed[i], shield_lists("cgroups", "%s", model.path[i]));
		ASSERT_EQ(model.stale[i], shield_lists("stale_cgroups", "%s", model.path[i]));
		processes += model.pid_listed[i];
		cgroups += model.listed[i];
	}
	ASSERT_TRUE(shield_lists("status", "mode %s", modes[model.mode]));
	for (int i = 0; i < nr_settings; i++)
		ASSERT_TRUE(shield_lists(shield_settings[i].name, "%d", model.settings[i]));
	ASSERT_EQ(processes, shield_status("processes"));
	ASSERT_EQ(cgroups, shield_status("cgroups"));

	active = model.mode != OFF && processes + cgroups;
	grace = active && model.mode == GRACE;
	ASSERT_EQ(active + grace + (grace && !shield_lists("ahead_kb", "0")) + (processes ? 2 : 0),
		  shield_status("probes"));
	ASSERT_EQ(active && model.mode != EAGER, shield_status("hooked_cpus") > 0);
}

TEST_F_TIMEOUT(shield, follows_the_model, SLOW)
{
	bool debugfs = !shield_write("../debug/preempt_shield/mode", "grace");

	for (; shield_settings[nr_settings].name; nr_settings++)
		model.settings[nr_settings] = shield_settings[nr_settings].usual;
	for (int i = 0; i < KINDS; i++) {
		model.pid[i] = start_sleeper();
		sprintf(model.path[i], TEST_CGROUP "/%d", i);
	}
	for (int n = 0; n < STEPS; n++) {
		unsigned int step = random_below(ARRAY_SIZE(steps)), i = random_below(KINDS);

		shield_dir = random_below(2) && debugfs ? SHIELD_DEBUGFS : SHIELD_SYSFS;
		ASSERT_EQ(0, steps[step](i))
			TH_LOG("step %d: kind %u on %u", n, step, i);
		compare(_metadata);
	}
}
