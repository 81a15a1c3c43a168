// SPDX-License-Identifier: GPL-2.0
/*
 * The table of commands, and the command line.
 *
 * shieldctl is short-lived, so it frees memory only where it loops.
 */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/commands.h"
#include "doctor/commands.h"
#include "lib/output.h"
#include "live/commands.h"

#define TARGETS "--pid PID | --tree PID | --cgroup PATH | --unit NAME"
#define WATCHING "[" TARGETS "] [SECONDS] [--force] [--json]"

/* One bit each, above any character that getopt_long() could return. */
enum option_flag {
	OPT_PID			= 1 << 8,
	OPT_TREE		= 1 << 9,
	OPT_CGROUP		= 1 << 10,
	OPT_UNIT		= 1 << 11,
	OPT_ALL			= 1 << 12,
	OPT_FORCE		= 1 << 13,
	OPT_NO_HUGE_PAGES	= 1 << 14,
	OPT_JSON		= 1 << 15,
	OPT_KEEP		= 1 << 16,
	OPT_LONG_SLICE		= 1 << 17,
	OPT_COUNTER		= 1 << 18,
	OPT_TARGETS		= OPT_PID | OPT_TREE | OPT_CGROUP | OPT_UNIT,
};

static const struct command {
	const char *name;
	int (*run)(const struct request *request);
	int options;		/* the option_flags that it takes */
	bool needs_targets;	/* or else --all, if it takes that */
	int min_args, max_args;
	const char *synopsis, *about;
} commands[] = {
	{
		"doctor", cmd_doctor,
		.options = OPT_PID | OPT_NO_HUGE_PAGES | OPT_JSON,
		.synopsis = "[--pid PID] [--no-huge-pages] [--json]",
		.about = "Say whether PostgreSQL is affected here, and what to do",
	}, {
		"profile", cmd_profile,
		.options = OPT_TARGETS | OPT_FORCE | OPT_JSON, .max_args = 1,
		.synopsis = WATCHING,
		.about = "Say whether a live program sleeps for spinlocks, changing no scheduling",
	}, {
		"trial", cmd_trial,
		.options = OPT_TARGETS | OPT_COUNTER | OPT_LONG_SLICE | OPT_FORCE | OPT_JSON,
		.max_args = 1,
		.synopsis = WATCHING " [--counter COMMAND] [--long-slice]",
		.about = "Say whether the shield helps a live program, by turning it on and off",
	}, {
		"enable", cmd_enable,
		.options = OPT_UNIT | OPT_LONG_SLICE | OPT_FORCE, .needs_targets = true,
		.synopsis = "--unit NAME [--long-slice] [--force]",
		.about = "Shield a systemd service or slice now, and at each of its starts",
	}, {
		"disable", cmd_disable,
		.options = OPT_UNIT | OPT_ALL, .needs_targets = true,
		.synopsis = "--unit NAME | --all",
		.about = "Undo enable",
	}, {
		"add", cmd_add,
		.options = OPT_TARGETS | OPT_LONG_SLICE | OPT_FORCE | OPT_JSON,
		.needs_targets = true,
		.synopsis = TARGETS " [--long-slice] [--force] [--json]",
		.about = "Shield processes until they exit",
	}, {
		"remove", cmd_remove,
		.options = OPT_TARGETS | OPT_ALL | OPT_JSON, .needs_targets = true,
		.synopsis = TARGETS " | --all [--json]",
		.about = "Undo add",
	}, {
		"run", cmd_run,
		.options = OPT_LONG_SLICE, .min_args = 1, .max_args = INT_MAX,
		.synopsis = "[--long-slice] -- COMMAND...",
		.about = "Run a command, shielded",
	}, {
		"mode", cmd_mode,
		.options = OPT_JSON, .max_args = 1,
		.synopsis = "[off | observe | eager | grace] [--json]",
		.about = "Show or set what the shield does",
	}, {
		"set", cmd_set,
		.options = OPT_KEEP | OPT_JSON, .min_args = 1, .max_args = INT_MAX,
		.synopsis = "NAME=VALUE... [--keep] [--json]",
		.about = "Change the mode or a setting; with --keep, after a reboot too",
	}, {
		"reload", cmd_reload,
		.synopsis = "",
		.about = "Load the installed module, keeping the members and the settings",
	}, {
		"status", cmd_status,
		.options = OPT_JSON,
		.synopsis = "[--json]",
		.about = "Show the state and the members",
	}, {
		"stat", cmd_stat,
		.options = OPT_JSON, .max_args = 2,
		.synopsis = "[INTERVAL [COUNT]] [--json]",
		.about = "Show the counts since loading, then those of each interval",
	}, {
		"metrics", cmd_metrics,
		.max_args = 1,
		.synopsis = "[FILE]",
		.about = "Print the counters for Prometheus, or replace FILE with them",
	}, {
		"hook", cmd_hook,
		.min_args = 1, .max_args = 1,
		.synopsis = "start | parent | slice | stop",
		.about = "What an enabled unit calls",
	}, {
		"lend", cmd_lend,
		.min_args = 1, .max_args = 1,
		.synopsis = "NAME",
		.about = "What shield-ab calls to borrow the module",
	},
	{}
};

static const struct option options[] = {
	{ "pid", required_argument, NULL, OPT_PID },
	{ "tree", required_argument, NULL, OPT_TREE },
	{ "cgroup", required_argument, NULL, OPT_CGROUP },
	{ "unit", required_argument, NULL, OPT_UNIT },
	{ "all", no_argument, NULL, OPT_ALL },
	{ "force", no_argument, NULL, OPT_FORCE },
	{ "no-huge-pages", no_argument, NULL, OPT_NO_HUGE_PAGES },
	{ "keep", no_argument, NULL, OPT_KEEP },
	{ "long-slice", no_argument, NULL, OPT_LONG_SLICE },
	{ "counter", required_argument, NULL, OPT_COUNTER },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static void usage(FILE *out, const struct command *only)
{
	fputs("Usage:\n", out);
	for (const struct command *command = commands; command->name; command++) {
		if (!only || only == command)
			fprintf(out, "  shieldctl %s %s\n      %s\n", command->name,
				command->synopsis, command->about);
	}
}

static const struct command *find_command(const char *name)
{
	for (const struct command *command = commands; command->name; command++) {
		if (!strcmp(command->name, name))
			return command;
	}
	errx(2, "there is no command '%s'; see --help", name);
}

static void parse(const struct command *command, int argc, char **argv, struct request *request)
{
	/* What follows the command of "run" is that command's own. */
	const char *letters = command && command->run == cmd_run ? "+h" : "h";
	int key, index, given = 0;

	while ((key = getopt_long(argc, argv, letters, options, &index)) != -1) {
		if (key == 'h') {
			usage(stdout, command);
			flush_output();
			exit(0);
		}
		if (key == 'V') {
			puts("shieldctl " VERSION);
			flush_output();
			exit(0);
		}
		if (key == '?' || !command)
			errx(2, "see --help");
		if (!(command->options & key))
			errx(2, "%s does not take --%s", command->name, options[index].name);
		if (key & OPT_TARGETS)
			request->targets[request->nr_targets++] =
				(struct target){ options[index].name, optarg };
		if (key == OPT_COUNTER)
			request->counter = optarg;
		given |= key;
	}
	request->all = given & OPT_ALL;
	request->force = given & OPT_FORCE;
	request->no_huge_pages = given & OPT_NO_HUGE_PAGES;
	request->keep = given & OPT_KEEP;
	request->long_slice = given & OPT_LONG_SLICE;
	request->json = given & OPT_JSON;
	request->args = argv + optind;
	request->nr_args = argc - optind;
}

static bool is_complete(const struct command *command, const struct request *request)
{
	if (request->nr_args < command->min_args || request->nr_args > command->max_args)
		return false;
	if (request->all)
		return !request->nr_targets;
	return request->nr_targets || !command->needs_targets;
}

int main(int argc, char **argv)
{
	struct request request = { .targets = calloc(argc, sizeof(struct target)) };
	const struct command *command = NULL;
	int status;

	if (!request.targets)
		err(1, "calloc");
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc > 1 && *argv[1] != '-') {
		command = find_command(argv[1]);
		argv[1] = program_invocation_short_name;
		argv++;
		argc--;
	}
	parse(command, argc, argv, &request);

	if (!command || !is_complete(command, &request)) {
		usage(stderr, command);
		return 2;
	}
	status = command->run(&request);
	flush_output();
	return status;
}
