// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shieldctl.h"

#define TARGETS "--pid PID | --tree PID | --cgroup PATH | --unit NAME"

static const struct command {
	const char *name;
	int (*run)(const struct request *request);
	const char *options;	/* the keys in options[] that it takes */
	int min_args, max_args;
	const char *synopsis, *about;
} commands[] = {
	{ "doctor", cmd_doctor, "pHj", 0, 0, "[--pid PID] [--no-huge-pages] [--json]",
	  "Say whether PostgreSQL is affected here, and what to do" },
	{ "enable", cmd_enable, "u", 0, 0, "--unit NAME",
	  "Shield a systemd service now, and at each of its starts" },
	{ "disable", cmd_disable, "ua", 0, 0, "--unit NAME | --all", "Undo enable" },
	{ "add", cmd_add, "ptcufj", 0, 0, TARGETS " [--force] [--json]",
	  "Shield processes until they exit" },
	{ "remove", cmd_remove, "ptcuaj", 0, 0, TARGETS " | --all [--json]", "Undo add" },
	{ "run", cmd_run, "", 1, INT_MAX, "-- COMMAND...", "Run a command, shielded" },
	{ "mode", cmd_mode, "j", 0, 1, "[off | observe | eager | grace] [--json]",
	  "Show or set what the shield does" },
	{ "status", cmd_status, "j", 0, 0, "[--json]", "Show the state and the members" },
	{ "stat", cmd_stat, "j", 0, 2, "[INTERVAL [COUNT]] [--json]",
	  "Show the counts since loading, then those of each interval" },
	{ "metrics", cmd_metrics, "", 0, 0, "", "Print the counters for Prometheus" },
	{ "hook", cmd_hook, "", 1, 1, "start | stop", "What an enabled service calls" },
	{}
};

static const struct option options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "tree", required_argument, NULL, 't' },
	{ "cgroup", required_argument, NULL, 'c' },
	{ "unit", required_argument, NULL, 'u' },
	{ "all", no_argument, NULL, 'a' },
	{ "force", no_argument, NULL, 'f' },
	{ "no-huge-pages", no_argument, NULL, 'H' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

/* In the order of enum target_kind. */
static const char target_keys[] = "ptcu";

int positive_number(const char *what, const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	while (isspace((unsigned char)*end))
		end++;
	if (*end || value < 1 || value > INT_MAX)
		errx(2, "%s must be a whole number above 0, not '%s'", what, text);
	return value;
}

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
	int key, index;

	while ((key = getopt_long(argc, argv, letters, options, &index)) != -1) {
		const char *target = strchr(target_keys, key);

		if (key == 'h' || key == 'V') {
			if (key == 'h')
				usage(stdout, command);
			else
				puts("shieldctl " VERSION);
			exit(0);
		}
		if (key == '?' || !command)
			errx(2, "see --help");
		if (!strchr(command->options, key))
			errx(2, "%s does not take --%s", command->name, options[index].name);

		if (target)
			request->targets[request->nr_targets++] =
				(struct target){ target - target_keys, optarg };
		request->json |= key == 'j';
		request->all |= key == 'a';
		request->force |= key == 'f';
		request->no_huge_pages |= key == 'H';
	}
	request->args = argv + optind;
	request->nr_args = argc - optind;
}

int main(int argc, char **argv)
{
	struct request request = { .targets = calloc(argc, sizeof(struct target)) };
	const struct command *command = NULL;
	int status;

	if (!request.targets)
		err(1, "calloc");
	if (argc > 1 && *argv[1] != '-') {
		command = find_command(argv[1]);
		argv[1] = program_invocation_short_name;
		argv++;
		argc--;
	}
	parse(command, argc, argv, &request);

	/* Those that take --unit act on targets, or else on --all. */
	if (!command || request.nr_args < command->min_args ||
	    request.nr_args > command->max_args ||
	    (strchr(command->options, 'u') && request.all == !!request.nr_targets)) {
		usage(stderr, command);
		return 2;
	}
	status = command->run(&request);
	if (fflush(stdout))
		err(1, "cannot write the output");
	return status;
}
