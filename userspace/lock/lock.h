/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one lock for all that changes the module's state. shieldctl and the
 * selftests are built with it, and shield-ab runs under "shieldctl lend".
 *
 * A borrower, such as a trial, holds it for long, and has to put back what it
 * changes: see debts.h. Any other command holds it for a moment. It is held
 * until the process and its forks have exited, or run another program.
 */
#ifndef PREEMPT_SHIELD_LOCK_H
#define PREEMPT_SHIELD_LOCK_H

#include <stdbool.h>
#include <sys/types.h>

#define LOCK_FOREVER (-1)

struct borrower {
	pid_t pid;
	char name[64];
};

/*
 * Take the lock, and pay the debts that a killed borrower has left. A command
 * that is no borrower passes NULL for @name. This waits up to @seconds for the
 * holder, but for a borrower only if that is LOCK_FOREVER. Returns whether the
 * lock is ours. Only root can take it.
 */
bool lock_take(const char *name, int seconds);
/* Say that we hold it for another process, which is the borrower. */
void lock_name_borrower(pid_t pid, const char *name);
/* Release it early, for our forks too. */
void lock_release(void);
/* Whether we hold it. */
bool lock_is_ours(void);
/* After lock_take() has failed, returns whether that was for a borrower, and which. */
bool lock_borrower(struct borrower *borrower);
/* The same as a sentence, with what to do. */
const char *lock_refusal(void);

#endif
