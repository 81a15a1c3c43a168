/* SPDX-License-Identifier: GPL-2.0 */
/* Tell a spinlock's waiter from a program that merely sleeps. */
#ifndef SHIELDCTL_SPIN_H
#define SHIELDCTL_SPIN_H

#include "perf.h"

enum pause_kind {
	PAUSE_BACKOFF,	/* a waiter that has given up spinning for now */
	PAUSE_OTHER,	/* known to be for something else */
	PAUSE_UNPLACED,	/* from no spin loop, but a waiter need not spin before it sleeps */
	PAUSE_UNKNOWN,	/* the stack does not reach the caller */
};

/* For a sleep or a yield. If it is backoff, *@waiter is who wanted the lock, or NULL. */
enum pause_kind spin_classify(const struct event *event, const struct frame **waiter);
/* For a sample of the CPU. */
bool spin_is_spinning(const struct event *event);
/* What PostgreSQL calls the lock that this function takes, or NULL. */
const char *spin_lock_name(const char *function);

#endif
