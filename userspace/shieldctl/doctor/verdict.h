/* SPDX-License-Identifier: GPL-2.0 */
/* From the facts to one verdict and the next step. */
#ifndef SHIELDCTL_VERDICT_H
#define SHIELDCTL_VERDICT_H

#include "patient.h"
#include "script.h"

struct verdict {
	const char *verdict, *reason;
	struct script next;
	/* The first server that needs a remedy, if any. */
	const struct patient *patient;
};

/* Why no server here can have the regression, or NULL. */
const char *why_kernel_is_safe(const struct kernel_facts *kernel);
struct verdict verdict_decide(const struct kernel_facts *kernel, struct patient *patients,
			      int count, bool no_huge_pages);

#endif
