// SPDX-License-Identifier: GPL-2.0
/* shieldctl stat: the counters, in the manner of vmstat. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "commands.h"
#include "lib/module.h"
#include "lib/output.h"
#include "lib/text.h"

#define HEADER_EVERY 24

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

/* These follow the time, so that the older columns keep their places. */
static const struct column ahead_columns[] = {
	{ "ahead", "ahead_requests " },
	{ "dropped", "ahead_dropped_" },
	{ "pages", "ahead_pages " },
	{}
};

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
			printf(" %8s", titles ? title : json_object_get_string(value));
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
	char *before = NULL;

	for (int row = 0; !count || row < count; row++) {
		char *now;

		if (row)
			sleep(interval);
		now = module_read("stats");
		print_row(make_row(now, before), request->json, row % HEADER_EVERY == 0);
		free(before);
		before = now;
	}
	return 0;
}
