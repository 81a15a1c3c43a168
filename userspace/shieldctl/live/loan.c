// SPDX-License-Identifier: GPL-2.0
/*
 * A guardian process puts things back when its pipe from us closes. It has a
 * process group of its own, so neither Ctrl-C nor kill -9 of ours reaches it.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/module.h"
#include "lib/target.h"
#include "lib/text.h"
#include "loan.h"

struct loan {
	const char *mode;
	const struct changes *added;	/* NULL: they were members already */
	struct members members;
	struct process *everybody, *targets;
	int nr_everybody, nr_targets;
};

static pid_t guardian;
static int lifeline;

bool loan_is_needless(const struct changes *targets)
{
	struct members members = module_members();
	struct process *list;
	int count = targets_processes(targets, &list);

	for (int i = 0; i < count; i++) {
		if (!members_cover(&members, list[i].pid))
			return false;
	}
	return true;
}

const char *loan_obstacle(const struct changes *targets)
{
	struct process *everybody, *own;
	int count, nr_own;
	struct members members;
	bool whole;

	if (!module_try_lock())
		return "another trial or profile is using the module";
	members = module_members();
	if (!members.pids || !members.cgroups)
		return "the list of members is too long for sysfs, and debugfs is closed";

	whole = loan_is_needless(targets);
	count = process_list(&everybody);
	nr_own = targets_processes(targets, &own);
	for (int i = 0; i < count; i++) {
		const struct process *process = &everybody[i];
		bool is_own = process_find(own, nr_own, process->pid);

		if ((whole && is_own) || !members_cover(&members, process->pid))
			continue;
		return text_format("process %d (%s) is a member%s, %s", process->pid, process->name,
				   is_own ? " while others of the target are not" : " too",
				   "and all members share one mode");
	}
	return NULL;
}

/* The targets' children have become members too. Spare only what somebody else has added. */
static bool remove_pids(const struct loan *loan)
{
	char *pids = module_list("pids"), *line;
	bool any = false;

	if (!pids)
		module_write("pids", "clear");
	while ((line = text_next_line(&pids))) {
		if (process_find(loan->everybody, loan->nr_everybody, atoi(line)) &&
		    !process_find(loan->targets, loan->nr_targets, atoi(line)))
			continue;
		any |= !module_write("pids", text_format("-%s", line));
	}
	return any;
}

static void give_back(const struct loan *loan)
{
	bool by_pid = false;

	for (int i = 0; loan->added && i < loan->added->count; i++) {
		const struct change *target = &loan->added->list[i];

		if (text_is(target->file, "pids"))
			by_pid = true;
		else if (!text_has_line(loan->members.cgroups, target->member))
			module_write("cgroups", text_format("-%s", target->member));
	}
	while (by_pid && remove_pids(loan))
		continue;
	module_write("mode", loan->mode);
}

static void start_guardian(const struct loan *loan)
{
	sigset_t all, usual;
	int ends[2];
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	guardian = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (guardian < 0)
		err(1, "cannot start a process");
	if (!guardian) {
		/* With a name of its own, "pkill shieldctl" misses it. */
		prctl(PR_SET_NAME, "shield-restore");
		close(ends[1]);
		while (read(ends[0], &byte, 1) > 0)
			continue;
		give_back(loan);
		_exit(0);
	}
	setpgid(guardian, guardian);
	sigprocmask(SIG_SETMASK, &usual, NULL);
	close(ends[0]);
	lifeline = ends[1];
}

void loan_end(void)
{
	if (!guardian)
		return;
	close(lifeline);
	waitpid(guardian, NULL, 0);
	guardian = 0;
}

/* So that the prompt comes back only when all is as it was. */
static void end_and_die(int signo)
{
	loan_end();
	signal(signo, SIG_DFL);
	raise(signo);
}

void loan_begin(const struct changes *targets)
{
	struct loan loan = {
		.mode = text_chosen(module_read("mode")),
		.added = loan_is_needless(targets) ? NULL : targets,
		.members = module_members(),
	};
	struct changes adding = {};

	loan.nr_everybody = process_list(&loan.everybody);
	loan.nr_targets = targets_processes(targets, &loan.targets);
	start_guardian(&loan);
	atexit(loan_end);
	signal(SIGINT, end_and_die);
	signal(SIGTERM, end_and_die);
	signal(SIGHUP, end_and_die);

	module_set("mode", "observe");
	if (!loan.added)
		return;
	changes_copy(&adding, targets);
	changes_apply(&adding);
}
