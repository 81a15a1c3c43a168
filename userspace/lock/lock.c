// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "debts.h"
#include "lock.h"

/* A borrower writes "PID BIRTH NAME" into it. */
#define LOCK_FILE	"/run/preempt_shield.lock"
#define TRIES_A_SECOND	20

static int fd = -1;
static bool ours;

bool lock_is_ours(void)
{
	return ours;
}

bool lock_borrower(struct borrower *borrower)
{
	unsigned long long birth;
	char line[128] = "";

	/* The line outlives its borrower. */
	return pread(fd, line, sizeof(line) - 1, 0) > 0 &&
	       sscanf(line, "%d %llu %63[^\n]", &borrower->pid, &birth, borrower->name) == 3 &&
	       birth == process_birth(borrower->pid);
}

const char *lock_refusal(void)
{
	static char sentence[256];
	struct borrower borrower;

	if (!lock_borrower(&borrower))
		return "another command has long been changing the module: 'fuser " LOCK_FILE
		       "' names it";
	snprintf(sentence, sizeof(sentence), "%s (pid %d) is using the module: %s", borrower.name,
		 borrower.pid, "let it end, or stop it");
	return sentence;
}

static bool wait_for_lock(int seconds)
{
	struct borrower borrower;

	for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB); tries++) {
		if (seconds != LOCK_FOREVER) {
			if (tries >= seconds * TRIES_A_SECOND || lock_borrower(&borrower))
				return false;
		} else if (!tries && lock_borrower(&borrower)) {
			warnx("waiting for %s (pid %d)", borrower.name, borrower.pid);
		}
		usleep(1000000 / TRIES_A_SECOND);
	}
	return true;
}

void lock_name_borrower(pid_t pid, const char *name)
{
	if (ours && dprintf(fd, "%d %llu %s\n", pid, process_birth(pid), name) < 0)
		err(1, "cannot write " LOCK_FILE);
}

bool lock_take(const char *name, int seconds)
{
	if (ours)
		return true;
	if (fd < 0)
		fd = open(LOCK_FILE, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	/* As in a chroot with no /run. Where there can be no lock, nobody else has one. */
	if (fd < 0 && (errno == ENOENT || errno == EROFS))
		return true;
	if (fd < 0)
		err(1, "cannot open " LOCK_FILE);
	if (!wait_for_lock(seconds))
		return false;

	ours = true;
	if (ftruncate(fd, 0))
		err(1, "cannot write " LOCK_FILE);
	if (name)
		lock_name_borrower(getpid(), name);
	if (debts_pay())
		warnx("put back the members and settings that a killed command had left changed");
	return true;
}

void lock_release(void)
{
	if (ours && !ftruncate(fd, 0))
		ours = flock(fd, LOCK_UN);
}
