// SPDX-License-Identifier: GPL-2.0
/* Say once, before any test runs, what each program would refuse for. */
#include <unistd.h>

#include "lib/borrow.h"
#include "lib/shield.h"

int main(void)
{
	/* Some programs need neither root nor the module. */
	if (!geteuid() && !access(SHIELD_SYSFS, F_OK))
		borrow_prepare();
	return 0;
}
