// SPDX-License-Identifier: GPL-2.0
/*
 * A reaper stands between the caller and the tests, adopts their orphans, and
 * kills them all in the end. PR_SET_PDEATHSIG is not enough for that, since a
 * parent can die before its child has asked for the signal.
 *
 * The caller cannot be the reaper. It may be killed outright, and it may have
 * inherited children that are not ours to kill, as with "test > >(tee log)".
 */
#include <err.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "supervisor.h"

static sigset_t held_signals, usual_mask;

void hold_signals(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGCHLD };

	if (sigismember(&held_signals, SIGINT))
		return;
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaddset(&held_signals, signals[i]);
	sigprocmask(SIG_BLOCK, &held_signals, &usual_mask);
}

void release_signals(void)
{
	sigprocmask(SIG_SETMASK, &usual_mask, NULL);
}

static pid_t fork_or_exit(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	return pid;
}

/* Returns the exit status of @child, or minus the signal that came first. */
static int wait_for(pid_t child)
{
	int status, signo = SIGCHLD;

	while (signo == SIGCHLD || signo < 0) {
		for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
			if (pid == child)
				return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
		}
		signo = sigwaitinfo(&held_signals, NULL);
	}
	return -signo;
}

/* Each round's victims leave their children to the next. */
static void kill_descendants(void)
{
	glob_t all;

	while (waitpid(-1, NULL, WNOHANG) >= 0 && !glob("/proc/[0-9]*", 0, NULL, &all)) {
		for (size_t i = 0; i < all.gl_pathc; i++) {
			pid_t pid = atoi(all.gl_pathv[i] + strlen("/proc/"));

			/* This is 0 only for a living child of ours. */
			if (!waitpid(pid, NULL, WNOHANG))
				kill(pid, SIGKILL);
		}
		globfree(&all);
		usleep(1000);
	}
}

static int reap(pid_t caller, int (*tests)(int, char **), int argc, char **argv)
{
	pid_t harness;
	int outcome;

	/* So that kill -9 of the caller's group spares us. */
	setpgid(0, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != caller)
		return 1;

	harness = fork_or_exit();
	if (!harness) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* make may ignore it, and the tests would go on with nobody reading. */
		signal(SIGPIPE, SIG_DFL);
		release_signals();
		exit(tests(argc, argv));
	}
	outcome = wait_for(harness);
	kill_descendants();
	return outcome < 0 ? 1 : outcome;
}

int run_supervised(int (*tests)(int, char **), int argc, char **argv)
{
	pid_t caller = getpid(), reaper;
	int outcome;

	hold_signals();
	reaper = fork_or_exit();
	if (!reaper)
		_exit(reap(caller, tests, argc, argv));
	outcome = wait_for(reaper);
	if (outcome >= 0)
		return outcome;
	kill(reaper, SIGTERM);
	waitpid(reaper, NULL, 0);
	raise(-outcome);
	return 1;
}
