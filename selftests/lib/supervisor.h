/* SPDX-License-Identifier: GPL-2.0 */
/* Run the tests so that, however they end, none of their processes is left. */
#ifndef SELFTESTS_SUPERVISOR_H
#define SELFTESTS_SUPERVISOR_H

/* Put off Ctrl-C, a hangup and a closed pipe, until they are released. */
void hold_signals(void);
void release_signals(void);

/* Returns their exit status. This holds the signals: one stops the tests, and is left pending. */
int run_supervised(int (*tests)(int, char **), int argc, char **argv);

#endif
