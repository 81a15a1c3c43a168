// SPDX-License-Identifier: GPL-2.0
/* shieldctl stat: the counters, in the manner of vmstat. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "commands.h"
#include "lib/input.h"
#include "lib/module.h"
#include "lib/output.h"
#include "lib/process.h"
#include "lib/text.h"

#define HEADER_EVERY 24
/* In /proc/PID/stat, from the end of the name. */
#define STAT_TIMES ") %*c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %lld %lld %lld %lld"

/* Each column adds up the counters that start with its prefix. */
struct column {
	const char *title, *prefix;
};

static const struct column grace_columns[] = {
	{ "exposed", "exposed " },
	{ "granted", "granted " },
	{ "observed", "observed " },
	{ "denied", "denied_" },
	{ "kicked", "kicked " },
	{ "episodes", "episodes " },
	{ "expired", "ended_expired " },
	{ "capped", "ended_capped " },
	{ "hard", "ended_hard " },
	{}
};

/* These follow the time. */
static const struct column ahead_columns[] = {
	{ "ahead", "ahead_requests " },
	{ "dropped", "ahead_dropped_" },
	{ "pages", "ahead_pages " },
	{}
};

/* The CPU time of all members, which an ended child hands on to its parent. */
struct usage {
	double seconds;
	long long roots;	/* the pids of those whose parent is no member, added up */
};

static double cpu_seconds(pid_t pid)
{
	char *stat = text_read("/proc/%d/stat", pid);
	long long user, system, children_user, children_system;
	bool found = stat && sscanf(strrchr(stat, ')') ?: "", STAT_TIMES, &user, &system,
				    &children_user, &children_system) == 4;

	free(stat);
	if (!found)
		return 0;
	return (double)(user + system + children_user + children_system) / sysconf(_SC_CLK_TCK);
}

static struct usage members_usage(void)
{
	struct process *list;
	int count = process_list(&list);
	struct members members = module_members();
	struct usage usage = {};

	for (const struct process *process = list; process < list + count; process++) {
		if (!members_cover(&members, process->pid))
			continue;
		usage.seconds += cpu_seconds(process->pid);
		if (!members_cover(&members, process->parent))
			usage.roots += process->pid;
	}
	free(list);
	if (module_loaded()) {
		free((char *)members.pids);
		free((char *)members.cgroups);
		free((char *)members.stale);
	}
	return usage;
}

/* Unknown if a member has come or gone with its time, or if they were idle. */
static void put_share(struct json_object *row, struct usage now, struct usage before)
{
	double members_us = (now.seconds - before.seconds) * 1e6;
	double work_us = json_object_get_double(json_object_object_get(row, "work_us"));

	if (now.roots == before.roots && members_us > 0)
		put_real(row, "work_pct", 100 * work_us / members_us, 1);
	else
		put_text(row, "work_pct", NULL);
}

static long long sum(const char *stats, const char *prefix)
{
	long long total = 0;

	for (const char *line = stats; *line; line = strchr(line, '\n') + 1) {
		if (!strncmp(line, prefix, strlen(prefix)))
			total += atoll(strchr(line, ' '));
	}
	return total;
}

static long long growth(const char *now, const char *before, const char *prefix)
{
	long long new = sum(now, prefix), old = sum(before, prefix);

	/* They start again when the module is reloaded. */
	return new < old ? new : new - old;
}

static bool is_shown(const char *title, bool observing)
{
	if (observing)
		return text_has_line("exposed\nobserved\ndenied\ntime\n", title);
	return !text_is(title, "observed");
}

static void print_text(struct json_object *row, bool observing, bool titles)
{
	json_object_object_foreach(row, title, value) {
		if (is_shown(title, observing))
			printf(" %8s", titles ? title : json_object_get_string(value) ?: "-");
	}
	putchar('\n');
}

static void put_columns(struct json_object *row, const struct column *column, const char *now,
			const char *before)
{
	for (; column->title; column++)
		put_number(row, column->title, growth(now, before, column->prefix));
}

/* The first row has no @before, and holds the totals since the module was loaded. */
static struct json_object *make_row(const char *now, const char *before)
{
	struct json_object *row = json_object_new_object();
	char when[16] = "total";
	time_t seconds = time(NULL);
	long long ended;

	if (before)
		strftime(when, sizeof(when), "%T", localtime(&seconds));
	else
		before = "";
	put_columns(row, grace_columns, now, before);
	ended = growth(now, before, "delay_count ");
	put_number(row, "delay_us",
		   ended ? growth(now, before, "delay_total_ns ") / ended / 1000 : 0);
	put_text(row, "time", when);
	put_columns(row, ahead_columns, now, before);
	put_number(row, "work_us", growth(now, before, "ahead_worker_ns ") / 1000);
	return row;
}

static void print_row(struct json_object *row, bool json, bool titles_due)
{
	static bool was_observing;
	char *mode = module_read("mode");
	bool observing = strstr(mode, "(observe)");

	if (json) {
		print_result(row, true);
	} else {
		if (titles_due || observing != was_observing)
			print_text(row, observing, true);
		print_text(row, observing, false);
	}
	flush_output();
	was_observing = observing;
	free(mode);
	json_object_put(row);
}

int cmd_stat(const struct request *request)
{
	int interval = request->nr_args ? positive_number("INTERVAL", request->args[0]) : 0;
	int count = request->nr_args > 1 ? positive_number("COUNT", request->args[1]) : !interval;
	struct usage used_before = {};
	char *before = NULL;

	for (int row = 0; !count || row < count; row++) {
		struct json_object *columns;
		struct usage used;
		char *now;

		if (row)
			sleep(interval);
		now = module_read("stats");
		used = members_usage();
		columns = make_row(now, before);
		put_share(columns, used, row ? used_before : used);
		print_row(columns, request->json, row % HEADER_EVERY == 0);
		free(before);
		before = now;
		used_before = used;
	}
	return 0;
}
