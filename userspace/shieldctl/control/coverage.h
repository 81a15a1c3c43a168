/* SPDX-License-Identifier: GPL-2.0 */
/* What the operator would expect to be shielded, and is not. */
#ifndef SHIELDCTL_COVERAGE_H
#define SHIELDCTL_COVERAGE_H

struct gap {
	const char *name;	/* of a service, or of a server */
	const char *advice;
	struct gap *next;
};

/* Each enabled service that runs and is no member, and each other such PostgreSQL. */
struct gap *coverage_gaps(void);

#endif
