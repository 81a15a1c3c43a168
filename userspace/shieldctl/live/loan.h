/* SPDX-License-Identifier: GPL-2.0 */
/* Borrow the loaded module for a program, and give it back however we end. */
#ifndef SHIELDCTL_LOAN_H
#define SHIELDCTL_LOAN_H

#include "lib/changes.h"

/* Why borrowing it would affect somebody else, or NULL. Call this first. */
const char *loan_obstacle(const struct changes *targets);
/* Whether every process of the targets is a member already. */
bool loan_is_needless(const struct changes *targets);

/* Set the mode observe, and make the targets members. */
void loan_begin(const struct changes *targets);
/* Put the members and the mode back. If we die first, that happens all the same. */
void loan_end(void);

#endif
