// SPDX-License-Identifier: GPL-2.0
/* The variables that state.h describes. */
#include <linux/cache.h>

#include "state.h"

/* Protects what follows against other writers. */
DEFINE_MUTEX(ps_lock);

enum ps_mode ps_mode = PS_MODE_GRACE;
enum ps_mode ps_active_mode __read_mostly;

unsigned int ps_grace_us __read_mostly = PS_GRACE_US_DEFAULT;
unsigned int ps_max_us __read_mostly = PS_MAX_US_DEFAULT;

const char *const ps_mode_names[PS_NR_MODES] = {
	[PS_MODE_OFF] = "off",
	[PS_MODE_OBSERVE] = "observe",
	[PS_MODE_EAGER] = "eager",
	[PS_MODE_GRACE] = "grace",
};
