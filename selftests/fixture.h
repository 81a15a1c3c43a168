/* SPDX-License-Identifier: GPL-2.0 */
/* The usual fixture of a test that uses the module. */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include "fixture_base.h"

FIXTURE(shield) {
	int cpu;	/* where the load runs */
	int other_cpu;	/* -1 if there is only one */
};

FIXTURE_SETUP(shield)
{
	fixture_setup(_metadata);
	self->other_cpu = allowed_cpu(1) < 0 ? -1 : allowed_cpu(0);
	self->cpu = allowed_cpu(allowed_cpu(1) >= 0);
}

FIXTURE_TEARDOWN(shield)
{
	fixture_teardown(_metadata);
}

#endif
