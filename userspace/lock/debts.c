// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../module/settings.h"
#include "debts.h"
#include "long_slice.h"

/* Each line is "FILE BIRTH VALUE". BIRTH is that of the process which VALUE names, or 0. */
#define DEBTS		"/run/preempt_shield.debts"
#define SYSFS		"/sys/kernel/preempt_shield"
#define DEBUGFS		"/sys/kernel/debug/preempt_shield"
#define PARAMETERS	"/sys/module/preempt_shield/parameters"

unsigned long long process_birth(pid_t pid)
{
	const int fields_after_name = 20;
	char path[64], stat[1024] = "", *at = NULL;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	if (read(fd, stat, sizeof(stat) - 1) > 0)
		at = strrchr(stat, ')');
	close(fd);
	if (at && at[2] == 'Z')
		return 0;
	for (int i = 0; at && i < fields_after_name; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) + 1 : 0;
}

static unsigned long long birth_for(const char *file, const char *value)
{
	bool names_a_process = !strcmp(file, "pids") || !strcmp(file, DEBT_SLICE);

	return names_a_process ? process_birth(abs(atoi(value))) : 0;
}

static void print_debt(FILE *out, const char *file, const char *value)
{
	/* The module drops a slash at the end of a path, which keeps a space before it. */
	fprintf(out, "%s %llu %s%s\n", file, birth_for(file, value), value,
		strchr(value, '/') ? "/" : "");
}

static void close_debts(FILE *debts)
{
	if (!debts || fclose(debts))
		err(1, "cannot write " DEBTS);
}

void debts_note(const char *file, const char *value)
{
	FILE *debts = fopen(DEBTS, "ae");

	if (debts)
		print_debt(debts, file, value);
	close_debts(debts);
}

/* Returns whether the file could be read. */
static bool print_lines(FILE *out, const char *folder, const char *file)
{
	char path[128], *line = NULL;
	size_t size;
	bool whole;
	FILE *in;

	snprintf(path, sizeof(path), "%s/%s", folder, file);
	in = fopen(path, "re");
	if (!in)
		return false;
	while (getline(&line, &size, in) > 0) {
		line[strcspn(line, "\n")] = '\0';
		print_debt(out, file, line);
	}
	whole = !ferror(in);
	free(line);
	fclose(in);
	return whole;
}

static void print_list(FILE *out, const char *file)
{
	print_debt(out, file, "clear");
	if (!print_lines(out, SYSFS, file) && !print_lines(out, DEBUGFS, file))
		errx(1, "the list of %s is too long for sysfs, and debugfs is closed", file);
}

void debts_note_everything(void)
{
	static const struct ps_setting settings[] = PS_SETTING_ROWS;
	/* Half of this would clear a list and not fill it again, so it appears whole. */
	FILE *debts = fopen(DEBTS ".partial", "we");

	if (!debts)
		err(1, "cannot write " DEBTS);
	/* This is how reload begins, so the module may lack a setting. */
	for (const struct ps_setting *setting = settings; setting->name; setting++)
		print_lines(debts, PARAMETERS, setting->name);
	print_lines(debts, PARAMETERS, "mode");
	print_list(debts, "pids");
	print_list(debts, "cgroups");
	close_debts(debts);
	if (rename(DEBTS ".partial", DEBTS))
		err(1, "cannot write " DEBTS);
}

static void pay(const char *line)
{
	unsigned long long birth;
	char file[32], path[128];
	const char *value;
	int fd, start;

	if (sscanf(line, "%31[a-z_] %llu %n", file, &birth, &start) != 2)
		return;
	value = line + start;
	if (birth != birth_for(file, value))
		return;
	if (!strcmp(file, DEBT_SLICE)) {
		long_slice_set(abs(atoi(value)), *value != '-');
		return;
	}
	snprintf(path, sizeof(path), SYSFS "/%s", file);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	/* A member that has gone in the meantime is no loss. */
	if (write(fd, value, strlen(value)) < 0 && errno != ESRCH && errno != ENOENT)
		warn("cannot put %.*s back in %s", (int)strcspn(value, "\n"), value, file);
	close(fd);
}

bool debts_pay(void)
{
	FILE *debts = access(SYSFS, F_OK) ? NULL : fopen(DEBTS, "re");
	char *line = NULL;
	size_t size;

	if (!debts)
		return false;
	while (getline(&line, &size, debts) > 0)
		pay(line);
	free(line);
	unlink(DEBTS);
	fclose(debts);
	return true;
}
