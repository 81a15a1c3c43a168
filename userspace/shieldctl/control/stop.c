// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <signal.h>
#include <unistd.h>

#include "../../lock/lock.h"
#include "lib/module.h"
#include "lib/slice.h"
#include "stop.h"

#define ENDING_SECONDS 30

static void turn_off(void)
{
	if (module_loaded())
		module_set("mode", "off");
}

/* It might set the mode again. If it does not end now, it sets it off when it does. */
static void end_borrower(const struct borrower *borrower)
{
	kill(borrower->pid, SIGTERM);
	for (int tenths = 0; tenths < 10 * ENDING_SECONDS; tenths++) {
		if (lock_take(NULL, 0)) {
			warnx("stopped %s (pid %d)", borrower->name, borrower->pid);
			return;
		}
		usleep(100000);
	}
	warnx("%s (pid %d) was told to stop, and has not yet", borrower->name, borrower->pid);
}

void stop_everything(void)
{
	struct borrower borrower;

	/* Before any waiting, and again after whatever was waited for. */
	turn_off();
	if (!module_claim_or_overrule("mode", "off") && lock_borrower(&borrower))
		end_borrower(&borrower);
	turn_off();
	slice_tidy();
}
