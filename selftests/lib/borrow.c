// SPDX-License-Identifier: GPL-2.0
/*
 * What has to be put back is kept in /run, where it outlives kill -9 but not a
 * reboot, which resets it all anyway.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "borrow.h"
#include "machine.h"
#include "shield.h"

#define FOLDER		"/run/preempt_shield_selftests"
/* Each line is "FILE BIRTH VALUE": write VALUE to FILE, if it is still that old. */
#define OWED		FOLDER "/module"
#define TAKE_OVER	"PREEMPT_SHIELD_TAKE_OVER"

/* When a process started, which tells it from a later one with its pid. 0 if it has gone. */
static unsigned long long birth_of(const char *pid)
{
	const int fields_after_name = 20;
	char path[64], stat[1024], *at;

	snprintf(path, sizeof(path), "/proc/%s/stat", pid);
	if (file_read(path, stat, sizeof(stat)))
		return 0;
	at = strrchr(stat, ')');
	for (int i = 0; at && i < fields_after_name; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) + 1 : 0;
}

static void save_file(FILE *owed, const char *folder, const char *file)
{
	char path[128], probe[2], *copy, *rest, *line;

	snprintf(path, sizeof(path), "%s/%s", folder, file);
	shield_dir = file_read(path, probe, sizeof(probe)) == -EFBIG ? SHIELD_DEBUGFS : folder;
	copy = strdup(shield_read(file));
	for (rest = copy; (line = strsep(&rest, "\n")) && *line;) {
		/* The slash keeps a space at the end of a cgroup's name. */
		fprintf(owed, "%s %llu %s%s\n", file, strcmp(file, "pids") ? 0 : birth_of(line),
			line, strcmp(file, "cgroups") ? "" : "/");
	}
	free(copy);
	shield_dir = SHIELD_SYSFS;
}

static void save(void)
{
	FILE *owed = fopen(OWED ".partial", "we");

	if (!owed)
		err(1, OWED ".partial");
	for (const struct ps_setting *setting = shield_settings; setting->name; setting++)
		save_file(owed, SHIELD_PARAMS, setting->name);
	save_file(owed, SHIELD_PARAMS, "mode");
	save_file(owed, SHIELD_SYSFS, "pids");
	save_file(owed, SHIELD_SYSFS, "cgroups");
	if (fclose(owed) || rename(OWED ".partial", OWED))
		err(1, OWED);
}

static void put_back(char *line)
{
	const char *file = strsep(&line, " ");
	unsigned long long birth = strtoull(strsep(&line, " "), NULL, 10);
	const char *value = strsep(&line, "\n");

	if (!strcmp(file, "pids") && (!birth || birth != birth_of(value)))
		return;
	errno = -shield_write(file, "%s", value);
	/* A member that has gone in the meantime is no loss. */
	if (errno && errno != ESRCH && errno != ENOENT)
		warn("cannot put %s back in %s", value, file);
}

static void restore(void)
{
	FILE *owed = fopen(OWED, "re");
	char *line = NULL;
	size_t size;

	if (!owed)
		return;
	shield_reset();
	while (getline(&line, &size, owed) > 0)
		put_back(line);
	free(line);
	fclose(owed);
	unlink(OWED);
}

/* Every child inherits the lock, so a killed run holds it until its last one has gone. */
static void lock(void)
{
	int fd;

	mkdir(FOLDER, 0700);
	fd = open(FOLDER, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		err(1, FOLDER);
	if (!flock(fd, LOCK_EX | LOCK_NB))
		return;
	warnx("waiting for another run of the selftests");
	if (flock(fd, LOCK_EX))
		err(1, FOLDER);
}

static void refuse_if_unfit(void)
{
	long processes = shield_status("processes");
	long cgroups = shield_status("cgroups") - shield_status("stale_cgroups");

	if ((processes || cgroups) && !*(getenv(TAKE_OVER) ?: ""))
		errx(1, "%ld processes and %ld cgroups are being shielded, %s. %s", processes,
		     cgroups, "and would lose that while the tests run",
		     "To go ahead, and have them put back afterwards, set " TAKE_OVER "=1");
	if (access(SHIELD_SYSFS "/ahead_kb", F_OK))
		errx(1, "the loaded module is older than these tests: rmmod it, and load this one");
	if (shield_status("sched_ext"))
		errx(1, "sched_ext is in charge, and it makes no lazy reschedules. %s",
		     "So the regression cannot show here, and the grants cannot be tested");
	if (!shield_lists("status", "preempt lazy"))
		errx(1, "this kernel's preemption is not lazy, as with preempt=full. %s. %s",
		     "So the regression cannot show here, and the grants cannot be tested",
		     "To test it all the same, boot with preempt=lazy");
}

void borrow_prepare(void)
{
	if (geteuid() || access(SHIELD_SYSFS, F_OK))
		errx(1, "run the tests as root, after: insmod preempt_shield.ko");
	lock();
	knobs_keep_journal_in(FOLDER "/knobs");
	if (!access(OWED, F_OK)) {
		restore();
		warnx("put back the members and settings that a killed run had left changed");
	}
	refuse_if_unfit();
}

int borrow_and_run(int (*tests)(int, char **), int argc, char **argv)
{
	int status;

	borrow_prepare();
	hold_signals();
	save();
	status = run_and_restore(tests, argc, argv);
	restore();
	release_signals();
	return status;
}
