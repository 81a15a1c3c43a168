// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "machine.h"

#define MAX_KNOBS 64

/* Shared, since a test that times out is killed without its teardown. */
static struct {
	int count;
	struct {
		char path[128];
		char value[64];
	} old[MAX_KNOBS];
} *journal;

int file_read(const char *path, char *buf, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), ret;
	ssize_t got = 0;
	size_t len = 0;

	*buf = '\0';
	if (fd < 0)
		return -errno;
	while (len < size - 1 && (got = read(fd, buf + len, size - 1 - len)) > 0)
		len += got;
	ret = got < 0 ? -errno : 0;
	buf[len] = '\0';
	close(fd);
	return ret;
}

int file_write(const char *path, const char *text, size_t len)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), ret;
	ssize_t done;

	if (fd < 0)
		return -errno;
	done = write(fd, text, len);
	ret = done < 0 ? -errno : (size_t)done == len ? 0 : -EIO;
	close(fd);
	return ret;
}

double text_number(const char *text, const char *name)
{
	size_t len = strlen(name);

	for (const char *at = text; (at = strstr(at, name)); at += len) {
		if ((at == text || at[-1] == '\n') && at[len] == ' ')
			return strtod(at + len, NULL);
	}
	errx(1, "no '%s' in: %s", name, text);
}

static int set_from(const char *path, const char *value, const char *old)
{
	int n = journal->count;
	bool known = false;

	/* The features share a file, so each of their changes is recorded. */
	for (int i = 0; i < n; i++)
		known |= !strcmp(journal->old[i].path, path) && !strstr(path, "features");
	if (!known) {
		if (n == MAX_KNOBS)
			errx(1, "too many knobs changed");
		snprintf(journal->old[n].path, sizeof(journal->old[n].path), "%s", path);
		snprintf(journal->old[n].value, sizeof(journal->old[n].value), "%.63s", old);
		journal->count++;
	}
	return file_write(path, value, strlen(value));
}

int knob_set(const char *path, const char *value)
{
	char text[256], *old;
	int err = file_read(path, text, sizeof(text));

	if (err)
		return err;
	/* A list of choices has the current one in brackets. */
	old = strpbrk(text, "([");
	old = old ? old + 1 : text;
	old[strcspn(old, ")]\n")] = '\0';
	return set_from(path, value, old);
}

bool sched_feature_on(const char *name)
{
	char text[4096], *rest = text, *word;

	file_read(SCHED_DEBUGFS "features", text, sizeof(text));
	while ((word = strsep(&rest, "\n "))) {
		if (!strcmp(word, name))
			return true;
	}
	return false;
}

int sched_feature_set(const char *name, bool on)
{
	char off[64];

	snprintf(off, sizeof(off), "NO_%s", name);
	if (sched_feature_on(on ? name : off))
		return 0;
	return set_from(SCHED_DEBUGFS "features", on ? name : off, on ? off : name);
}

void knobs_restore(void)
{
	for (; journal->count; journal->count--) {
		const char *value = journal->old[journal->count - 1].value;

		file_write(journal->old[journal->count - 1].path, value, strlen(value));
	}
}

void knobs_keep_journal_in(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || ftruncate(fd, sizeof(*journal)))
		err(1, "%s", path);
	journal = mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (journal == MAP_FAILED)
		err(1, "mmap");
	close(fd);
}

int allowed_cpu(int n)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && !n--)
			return cpu;
	}
	return -1;
}

int allowed_cpu_count(void)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	return CPU_COUNT(&allowed);
}

/* @list is as sysfs writes one, such as "0-3,8". */
bool cpu_list_has(const char *list, int cpu)
{
	for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
		long first = strtol(list, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (first <= cpu && cpu <= last)
			return true;
	}
	return false;
}

int cpu_sharing_cache(void)
{
	char path[128], text[4096], last_level[4096] = "";

	for (int index = 0; ; index++) {
		snprintf(path, sizeof(path), CPU_SYSFS "cpu%d/cache/index%d/shared_cpu_list",
			 allowed_cpu(0), index);
		if (file_read(path, text, sizeof(text)))
			break;
		memcpy(last_level, text, sizeof(text));
	}
	for (int n = 1; allowed_cpu(n) >= 0; n++) {
		if (!*last_level || cpu_list_has(last_level, allowed_cpu(n)))
			return allowed_cpu(n);
	}
	return -1;
}

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

bool asked_for(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value && strcmp(value, "0");
}

bool debug_kernel(void)
{
	return !access("/proc/lockdep", F_OK);
}

bool simulated(void)
{
	return getenv("PREEMPT_SHIELD_LOCKSTEP");
}
