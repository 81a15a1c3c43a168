/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_SWEEPS_H
#define _PS_SWEEPS_H

#include "populate.h"

/* What to map ahead of one fault. */
struct ps_window {
	unsigned long ip;	/* the user instruction that faulted */
	unsigned long address;	/* what it touched */
	struct ps_range range;
	struct ps_follower *follower;
	bool is_ring;
};

enum ps_finding {
	PS_FOUND_NOTHING,
	PS_FOUND_STEP,		/* of what may become a sweep */
	PS_FOUND_WINDOW,
};

enum ps_finding ps_sweeps_fault(unsigned long most, struct ps_window *window);
bool ps_sweeps_join(unsigned long most, struct ps_window *window);
void ps_sweeps_dropped(const struct ps_window *window);

#endif
