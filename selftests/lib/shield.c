// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "machine.h"
#include "shield.h"

#define PATIENCE 20

const struct ps_setting shield_settings[] = PS_SETTING_ROWS;

const char *shield_dir = SHIELD_SYSFS;

static const char *join(const char *dir, const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	return path;
}

int shield_write(const char *file, const char *format, ...)
{
	char text[4 * PATH_MAX];
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return file_write(join(shield_dir, file), text, len);
}

const char *shield_read(const char *file)
{
	static char text[1 << 20];

	errno = -file_read(join(shield_dir, file), text, sizeof(text));
	if (errno)
		err(1, "%s/%s", shield_dir, file);
	return text;
}

long shield_stat(const char *name)
{
	return text_number(shield_read("stats"), name);
}

long shield_status(const char *name)
{
	return text_number(shield_read("status"), name);
}

bool shield_lists(const char *file, const char *format, ...)
{
	char line[PATH_MAX];
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (const char *at = shield_read(file); *at; at = strchr(at, '\n') + 1) {
		if (!strncmp(at, line, len) && at[len] == '\n')
			return true;
	}
	return false;
}

static long sum_of(const char *stats, const char *prefix)
{
	long sum = 0;

	for (const char *at = stats; (at = strstr(at, prefix)); at++)
		sum += atol(strchr(at, ' '));
	return sum;
}

/* While no member runs: each exposure had a verdict, and each episode an end. */
bool shield_balanced(void)
{
	const char *stats = shield_read("stats");
	long episodes = text_number(stats, "episodes");

	return episodes == sum_of(stats, "ended_") &&
	       episodes == text_number(stats, "delay_count") &&
	       text_number(stats, "exposed") == text_number(stats, "granted") +
			text_number(stats, "observed") + sum_of(stats, "denied_");
}

long shield_requests_open(void)
{
	const char *stats = shield_read("stats");

	return text_number(stats, "ahead_requests") - text_number(stats, "ahead_served") -
	       sum_of(stats, "ahead_dropped_");
}

bool shield_stat_reaches(const char *name, long wanted)
{
	long seen = shield_stat(name);

	for (double end = seconds_now() + PATIENCE; seconds_now() < end; usleep(20000)) {
		long now = shield_stat(name);

		if (now >= wanted)
			return true;
		if (now > seen)
			end = seconds_now() + PATIENCE;
		seen = now;
	}
	return false;
}

bool shield_stat_grows(const char *name, long amount)
{
	return shield_stat_reaches(name, shield_stat(name) + amount);
}

bool shield_stat_rests(const char *name)
{
	long before;

	/* A hook may be half way through on another CPU. */
	usleep(50000);
	before = shield_stat(name);
	usleep(250000);
	return shield_stat(name) == before;
}

bool shield_status_becomes(const char *name, long value)
{
	for (double end = seconds_now() + PATIENCE; seconds_now() < end; usleep(10000)) {
		if (shield_status(name) == value)
			return true;
	}
	return false;
}

int shield_load(const char *parameters)
{
	int fd = open(getenv("PREEMPT_SHIELD_KO") ?: "", O_RDONLY | O_CLOEXEC), ret;

	if (fd < 0)
		return -errno;
	ret = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return ret;
}

int shield_unload(void)
{
	return syscall(SYS_delete_module, "preempt_shield", O_NONBLOCK) ? -errno : 0;
}

int cgroup_make(const char *path)
{
	return mkdir(join(CGROUP_ROOT, path), 0755) ? -errno : 0;
}

int cgroup_remove(const char *path)
{
	return rmdir(join(CGROUP_ROOT, path)) ? -errno : 0;
}

int cgroup_write(const char *path, const char *file, long value)
{
	char full[PATH_MAX], text[32];

	snprintf(full, sizeof(full), CGROUP_ROOT "%s/%s", path, file);
	return file_write(full, text, sprintf(text, "%ld", value));
}

static int remove_folder(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	/* Killed processes take a moment to leave. */
	for (int tries = 500; type == FTW_DP && tries && rmdir(path) && errno == EBUSY; tries--)
		usleep(10000);
	return 0;
}

void shield_clean_up(void)
{
	knobs_restore();
	cgroup_write(TEST_CGROUP, "cgroup.kill", 1);
	nftw(CGROUP_ROOT TEST_CGROUP, remove_folder, 16, FTW_DEPTH);
	if (access(SHIELD_SYSFS, F_OK))
		shield_load("");
}

void shield_reset(void)
{
	shield_clean_up();
	shield_dir = SHIELD_SYSFS;
	if (shield_write("pids", "clear") || shield_write("cgroups", "clear") ||
	    shield_write("mode", "grace"))
		err(1, "cannot reset the module");
	for (const struct ps_setting *setting = shield_settings; setting->name; setting++) {
		errno = -shield_write(setting->name, "%d", setting->usual);
		if (errno)
			err(1, "cannot reset %s", setting->name);
	}
}
