// SPDX-License-Identifier: GPL-2.0
/*
 * Hold the lock and the debts for our parent, which borrows the module.
 *
 * Each line of input is a debt, as "FILE VALUE", or is empty, which pays all
 * that are owed. We print "ok" once we have the lock, and after each line. The
 * input ends however the parent does, and then we pay.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../../lock/debts.h"
#include "../../lock/lock.h"
#include "commands.h"
#include "lib/module.h"

int cmd_lend(const struct request *request)
{
	char *line = NULL, *value;
	sigset_t all;
	size_t size;

	module_claim();
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	lock_name_borrower(getppid(), request->args[0]);
	while (dprintf(STDOUT_FILENO, "ok\n") > 0 && getline(&line, &size, stdin) > 0) {
		line[strcspn(line, "\n")] = '\0';
		value = line;
		strsep(&value, " ");
		if (value)
			debts_note(line, value);
		else
			debts_pay();
	}
	debts_pay();
	lock_release();
	return 0;
}
