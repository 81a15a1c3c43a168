// SPDX-License-Identifier: GPL-2.0
/*
 * A guardian process puts things back when its pipe from us closes. It leaves
 * our process group and our cgroup, so that what kills us does not reach it.
 * Should it be killed too, the next command pays the debts.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../lock/debts.h"
#include "../../lock/lock.h"
#include "../../lock/long_slice.h"
#include "lib/cgroup.h"
#include "lib/escape.h"
#include "lib/module.h"
#include "lib/slice.h"
#include "lib/target.h"
#include "lib/text.h"
#include "loan.h"

static struct {
	struct loan_terms terms;
	/* These two are what is added and removed. */
	struct changes cgroups;
	bool by_pid;
	/* As the loan began. */
	struct process *everybody, *own;
	int nr_everybody, nr_own;
	bool were_members, had_long_slice;
	const char *failure;	/* why the module refused a member, if it has */
} loan;

static pid_t guardian;
static int lifeline;

static bool is_own(pid_t pid)
{
	return process_find(loan.own, loan.nr_own, pid);
}

static void use_the_targets(void)
{
	const struct changes *targets = loan.terms.targets;

	for (int i = 0; i < targets->count; i++) {
		if (text_is(targets->list[i].file, "pids"))
			loan.by_pid = true;
		else
			changes_add_cgroup(&loan.cgroups, targets->list[i].member, NULL);
	}
}

/* They may be members by another name than the user gave. */
static void use_their_memberships(const struct members *members)
{
	for (const struct process *own = loan.own; own < loan.own + loan.nr_own; own++) {
		char *cgroup = process_cgroup(own->pid), *line;
		char *lines = text_format("%s", members->cgroups);

		loan.by_pid |= text_has_line(members->pids, text_format("%d", own->pid));
		while ((line = text_next_line(&lines))) {
			if (cgroup_is_within(cgroup, line) && !text_has_line(members->stale, line))
				changes_add_cgroup(&loan.cgroups, line, NULL);
		}
	}
}

static const char *conflict_with(const struct process *member)
{
	const char *who = text_format("process %d (%s)", member->pid, member->name);
	char *cgroup = process_cgroup(member->pid);

	if (is_own(member->pid) && !loan.were_members)
		return text_format("%s is a member while others of the target are not", who);
	if (is_own(member->pid))
		return NULL;
	if (!module_mode_is(loan.terms.mode))
		return text_format("%s is a member too, and all members share one mode, %s %s", who,
				   "which would have to be", loan.terms.mode);
	for (int i = 0; i < loan.cgroups.count; i++) {
		if (cgroup_is_within(cgroup, loan.cgroups.list[i].member))
			return text_format("%s is shielded along with it: use --cgroup %s",
					   who, text_quoted(loan.cgroups.list[i].member));
	}
	return NULL;
}

static const char *find_obstacle(void)
{
	struct members members = module_members();
	const char *obstacle = NULL;

	if (!members.pids || !members.cgroups)
		return "the list of members is too long for sysfs, and debugfs is closed";
	loan.nr_everybody = process_list(&loan.everybody);
	loan.nr_own = targets_processes(loan.terms.targets, &loan.own);
	if (!loan.nr_own)
		return "the target has no process";
	loan.had_long_slice = long_slice_has(loan.own->pid);
	loan.were_members = targets_are_members(loan.terms.targets);
	if (loan.were_members)
		use_their_memberships(&members);
	else
		use_the_targets();

	for (int i = 0; i < loan.nr_everybody && !obstacle; i++) {
		const struct process *process = &loan.everybody[i];

		if (members_cover(&members, process->pid) && !process_is_ending(process->pid))
			obstacle = conflict_with(process);
	}
	return obstacle;
}

const char *loan_prepare(struct loan_terms *terms)
{
	const char *obstacle = module_try_claim(terms->borrower);

	loan.terms = *terms;
	obstacle = obstacle ?: find_obstacle();
	if (obstacle)
		lock_release();
	terms->long_slice |= loan.had_long_slice;
	loan.terms = *terms;
	return obstacle;
}

/* One of the targets, or born to them during the loan. */
static bool is_family(const struct process *list, int count, const struct process *process)
{
	/* The list is no snapshot, so reused pids could form a loop in it. */
	for (int depth = 0; process && depth < count; depth++) {
		if (process->pid == guardian)
			return false;
		if (process_find(loan.everybody, loan.nr_everybody, process->pid))
			return is_own(process->pid);
		process = process_find(list, count, process->parent);
	}
	return false;
}

/* Returns whether the module took it. */
static bool write_member(const char *file, const char *member, bool on)
{
	char *value = text_format("%s%s", on ? "" : "-", member);
	int error = module_write(file, value);

	if (error && error != ESRCH && error != ENOENT)
		loan.failure = module_explain(file, value, error);
	free(value);
	return !error;
}

/* Returns whether the module took any. */
static bool write_family(bool on)
{
	struct process *list;
	int count = process_list(&list);
	bool any = false;
	char pid[16];

	for (const struct process *process = list; process < list + count; process++) {
		snprintf(pid, sizeof(pid), "%d", process->pid);
		if (is_family(list, count, process))
			any |= write_member("pids", pid, on);
	}
	free(list);
	return any;
}

static void set_state(bool member, bool long_slice)
{
	for (int i = 0; i < loan.cgroups.count; i++)
		write_member("cgroups", loan.cgroups.list[i].member, member);
	/* A later pass finds the children that were forked during the one before. */
	for (int pass = 1; loan.by_pid && write_family(member) && (!member || pass < 2); pass++)
		continue;
	if (loan.terms.long_slice)
		slice_set_all(loan.terms.targets, long_slice);
}

void loan_shield(bool on)
{
	set_state(on, on);
	if (loan.failure)
		errx(1, "cannot change the members: %s", loan.failure);
}

static void leave_cgroup(void)
{
	int fd = open(CGROUP_ROOT "/cgroup.procs", O_WRONLY | O_CLOEXEC);

	if (fd >= 0) {
		dprintf(fd, "%d\n", guardian);
		close(fd);
	}
}

static void start_guardian(void)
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
		set_state(loan.were_members, loan.had_long_slice);
		write_member("pids", text_format("%d", getpid()), false);
		debts_pay();
		_exit(0);
	}
	setpgid(guardian, guardian);
	leave_cgroup();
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
	lock_release();
}

/* So that the prompt comes back only when all is as it was. */
static void end_and_die(int signo)
{
	loan_end();
	signal(signo, SIG_DFL);
	raise(signo);
}

static void note_debts(void)
{
	const char *sign = loan.were_members ? "" : "-";

	for (int i = 0; i < loan.cgroups.count; i++)
		debts_note("cgroups", text_format("%s%s", sign, loan.cgroups.list[i].member));
	for (int i = 0; loan.by_pid && i < loan.nr_own; i++)
		debts_note("pids", text_format("%s%d", sign, loan.own[i].pid));
	for (int i = 0; loan.terms.long_slice && i < loan.nr_own; i++) {
		pid_t pid = loan.own[i].pid;

		debts_note(DEBT_SLICE, text_format("%d", long_slice_has(pid) ? pid : -pid));
	}
	if (!module_mode_is(loan.terms.mode))
		debts_note("mode", text_chosen(module_read("mode")));
}

void loan_begin(void)
{
	start_guardian();
	atexit(loan_end);
	signal(SIGINT, end_and_die);
	signal(SIGTERM, end_and_die);
	signal(SIGHUP, end_and_die);

	note_debts();
	module_set("mode", loan.terms.mode);
	/* An idle member keeps the hooks in place, which would take long to install each time. */
	module_set("pids", text_format("%d", guardian));
}
