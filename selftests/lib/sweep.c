// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine.h"
#include "sweep.h"

#define MAX_WORDS 32

static void exec_clocksweep(char *options)
{
	char self[PATH_MAX - 32] = "", path[PATH_MAX], *argv[MAX_WORDS] = { "clocksweep" };

	for (int argc = 1; argc < MAX_WORDS - 1 && options && *options; argc++)
		argv[argc] = strsep(&options, " ");
	/* It is built beside the tests. */
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		err(127, "/proc/self/exe");
	*strrchr(self, '/') = '\0';
	snprintf(path, sizeof(path), "%s/clocksweep", self);
	execv(path, argv);
	err(127, "%s", path);
}

void sweep_start(struct sweep *sweep, const char *options)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		err(1, "pipe");
	sweep->pid = fork();
	if (sweep->pid < 0)
		err(1, "fork");
	if (!sweep->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		exec_clocksweep(strdup(options));
	}
	close(ends[1]);
	sweep->fd = ends[0];
}

/* Its children share the pipe, so this returns only once all have gone. */
int sweep_finish(struct sweep *sweep)
{
	size_t len = 0;
	ssize_t got;
	int status;

	while ((got = read(sweep->fd, sweep->output + len, sizeof(sweep->output) - 1 - len)) > 0)
		len += got;
	sweep->output[len] = '\0';
	close(sweep->fd);
	waitpid(sweep->pid, &status, 0);
	sweep->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return sweep->status;
}

int sweep_run(struct sweep *sweep, const char *options)
{
	sweep_start(sweep, options);
	return sweep_finish(sweep);
}

void tally_run(struct tally *tally, const char *path, const char *options)
{
	struct sweep sweep;
	char all[256];

	/* The effect shows only when a fault is short beside the work before it. */
	snprintf(all, sizeof(all),
		 "--duration 1 --path %s --work %d --client-cpus %d --backend-cpus %d %s",
		 path, debug_kernel() ? 1000000 : 150000, allowed_cpu(0), cpu_sharing_cache(),
		 options);
	if (sweep_run(&sweep, all))
		errx(1, "clocksweep %s: %s", all, sweep.output);
	tally->preemptions += text_number(sweep.output, "holder_preemptions");
	tally->acquisitions += text_number(sweep.output, "acquisitions");
}

double tally_per_10k(const struct tally *tally)
{
	return tally->acquisitions ? 1e4 * tally->preemptions / tally->acquisitions : 0;
}
