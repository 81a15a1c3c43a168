/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The writes to the module that are owed when its borrower ends, in their order.
 * They are kept in /run, so that whoever takes the lock next pays them if the
 * borrower was killed. A reboot forgets them, along with the module's state.
 *
 * A borrower notes each debt before it makes the change. A command that cannot
 * wait for the lock notes its own change as a debt, so that it has the last word.
 */
#ifndef PREEMPT_SHIELD_DEBTS_H
#define PREEMPT_SHIELD_DEBTS_H

#include <stdbool.h>
#include <sys/types.h>

/* No file of the module. Its value "PID" gives a process the long slice, and "-PID" takes it. */
#define DEBT_SLICE "slice"

/* @value is as the module's @file takes it. These exit if they fail. */
void debts_note(const char *file, const char *value);
/* Note all that it takes to bring the module back to its present state. */
void debts_note_everything(void);
/* Returns whether there were any. They stay owed while the module is not loaded. */
bool debts_pay(void);

/* When a process started, which tells it from a later one with its pid. 0 if it has gone. */
unsigned long long process_birth(pid_t pid);

#endif
