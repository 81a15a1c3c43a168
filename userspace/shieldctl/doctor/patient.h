/* SPDX-License-Identifier: GPL-2.0 */
/* A server, with all that doctor knows of it. */
#ifndef SHIELDCTL_PATIENT_H
#define SHIELDCTL_PATIENT_H

#include "details.h"
#include "kernel.h"

struct patient {
	const struct kernel_facts *kernel;
	const struct server_facts *server;
	struct server_details details;
	bool exposed;			/* it can fault under the freelist's lock */
	bool member;
	long long nr_hugepages;		/* the pool to ask for; 0: none can be had */
};

#endif
