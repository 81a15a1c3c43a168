/* SPDX-License-Identifier: GPL-2.0 */
/* How many huge pages a server needs, and the steps that give it them. */
#ifndef SHIELDCTL_HUGE_PAGES_H
#define SHIELDCTL_HUGE_PAGES_H

#include "patient.h"
#include "script.h"

/* Sets its pool, with room for the later servers up to @end. Or returns why there can be none. */
const char *huge_pages_plan(struct patient *patient, const struct patient *end);
bool huge_pages_are_reserved(const struct patient *patient);
/* All the steps that remain. */
struct script huge_pages_remedy(const struct patient *patient);
/* Those of them that leave the server running or, once they are done, the restart. */
struct script huge_pages_next(const struct patient *patient);

#endif
