/* SPDX-License-Identifier: GPL-2.0 */
/* The tests borrow the module from its owner, and give it back as it was. */
#ifndef SELFTESTS_BORROW_H
#define SELFTESTS_BORROW_H

/*
 * Wait for the lock, undo what a killed one left, and exit with the reason
 * if the tests should not run here.
 */
void borrow_prepare(void);

/* Do that, run the tests, and restore everything however they end. */
int borrow_and_run(int (*tests)(int, char **), int argc, char **argv);

#endif
