/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_SWEEPS_H
#define _PS_SWEEPS_H

#include <linux/mm.h>

/* Addresses in one process, from a fault in a sweep onwards. */
struct ps_window {
	const struct ps_site *site;	/* only ever compared */
	unsigned long start;
	unsigned long end;
	bool is_ring;
	bool faults_around;	/* a fault there maps its whole block */
};

bool ps_sweeps_fault(struct vm_area_struct *vma, unsigned long ip, unsigned long address,
		     struct ps_window *window);

#endif
