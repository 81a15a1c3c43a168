// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "crowd.h"

#define STACK 1024

static pid_t *pids;
static int started;

static int stand_by(void *unused)
{
	syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
	return syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

void crowd_start(int count)
{
	char *stacks = aligned_alloc(STACK, (size_t)count * STACK);

	pids = calloc(count, sizeof(*pids));
	if (!stacks || !pids)
		err(1, "cannot allocate a crowd");
	/* Bind the symbol now: the dynamic linker needs more stack than they have. */
	syscall(SYS_getpid);
	for (started = 0; started < count; started++) {
		pids[started] = clone(stand_by, stacks + (started + 1L) * STACK,
				      CLONE_VM | CLONE_FILES | CLONE_FS | SIGCHLD, NULL);
		if (pids[started] < 0)
			err(1, "cannot start process %d of a crowd", started);
	}
}

void crowd_stop(void)
{
	while (started--) {
		kill(pids[started], SIGKILL);
		waitpid(pids[started], NULL, 0);
	}
}
