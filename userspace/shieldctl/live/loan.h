/* SPDX-License-Identifier: GPL-2.0 */
/* Borrow the module for a program, and give it back however we end. */
#ifndef SHIELDCTL_LOAN_H
#define SHIELDCTL_LOAN_H

#include "lib/changes.h"

struct loan_terms {
	const char *borrower;
	const struct changes *targets;
	const char *mode;
	bool long_slice;	/* loan_prepare() sets it if the targets have that already */
};

/* Take the lock and return NULL, or else say why the loan would affect somebody else. */
const char *loan_prepare(struct loan_terms *terms);
/* Set the mode of the loaded module. */
void loan_begin(void);
/* Make the targets members, or no members. Other members are left alone. */
void loan_shield(bool on);
/* Put all back, and release the lock. If we die first, that happens all the same. */
void loan_end(void);

#endif
