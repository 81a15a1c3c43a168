// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../userspace/lock/debts.h"
#include "../../userspace/lock/lock.h"
#include "borrow.h"
#include "machine.h"
#include "shield.h"
#include "supervisor.h"

/* The kernel's own settings that have to be put back, even after kill -9. */
#define KNOBS		"/run/preempt_shield.knobs"
#define TAKE_OVER	"PREEMPT_SHIELD_TAKE_OVER"

static void refuse_if_unfit(void)
{
	long processes = shield_status("processes");
	long cgroups = shield_status("cgroups") - shield_status("stale_cgroups");

	if ((processes || cgroups) && !asked_for(TAKE_OVER))
		errx(1, "%ld processes and %ld cgroups are being shielded, %s. %s", processes,
		     cgroups, "and would lose that while the tests run",
		     "To go ahead, and have them put back afterwards, set " TAKE_OVER "=1");
	if (!shield_lists("status", "version " VERSION))
		errx(1, "these tests are for version " VERSION " of the module: load that one");
	if (shield_status("sched_ext"))
		errx(1, "sched_ext is in charge, and it makes no lazy reschedules. %s",
		     "So the regression cannot show here, and the grants cannot be tested");
	if (!shield_lists("status", "preempt lazy"))
		errx(1, "this kernel's preemption is not lazy, as with preempt=full. %s. %s",
		     "So the regression cannot show here, and the grants cannot be tested",
		     "To test it all the same, boot with preempt=lazy");
}

void borrow_prepare(void)
{
	if (geteuid() || access(SHIELD_SYSFS, F_OK))
		errx(1, "run the tests as root, after: insmod preempt_shield.ko");
	lock_take("a selftest", LOCK_FOREVER);
	knobs_keep_journal_in(KNOBS);
	shield_clean_up();
	refuse_if_unfit();
}

int borrow_and_run(int (*tests)(int, char **), int argc, char **argv)
{
	int status;

	borrow_prepare();
	hold_signals();
	debts_note_everything();
	status = run_supervised(tests, argc, argv);
	shield_clean_up();
	debts_pay();
	release_signals();
	return status;
}
