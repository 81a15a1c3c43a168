/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The subcommands, and what main.c parses for them.
 *
 * shieldctl is short-lived, so it frees memory only where it loops.
 */
#ifndef SHIELDCTL_H
#define SHIELDCTL_H

#include <stdbool.h>

enum target_kind { TARGET_PID, TARGET_TREE, TARGET_CGROUP, TARGET_UNIT };

struct target {
	enum target_kind kind;
	const char *text;
};

struct request {
	struct target *targets;
	int nr_targets;
	char **args;
	int nr_args;
	bool json;
	bool all;
	bool force;
	bool no_huge_pages;
	bool keep;
	bool long_slice;
};

int cmd_add(const struct request *request);
int cmd_disable(const struct request *request);
int cmd_doctor(const struct request *request);
int cmd_enable(const struct request *request);
int cmd_hook(const struct request *request);
int cmd_metrics(const struct request *request);
int cmd_mode(const struct request *request);
int cmd_profile(const struct request *request);
int cmd_remove(const struct request *request);
int cmd_run(const struct request *request);
int cmd_set(const struct request *request);
int cmd_stat(const struct request *request);
int cmd_status(const struct request *request);
int cmd_trial(const struct request *request);

/* Exits with status 2 unless @text is a whole number from 1 to INT_MAX. */
int positive_number(const char *what, const char *text);

#define LONGEST_WATCH 300
/* The request's SECONDS, or @usual. Exits with status 2 if it is out of range. */
int seconds_to_watch(const struct request *request, int usual, int fewest);

#endif
