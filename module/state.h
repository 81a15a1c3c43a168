/* SPDX-License-Identifier: GPL-2.0 */
/* The lock, the mode and the limits, on which every other file builds. */
#ifndef _PS_STATE_H
#define _PS_STATE_H

#include <linux/mutex.h>

enum ps_mode {
	PS_MODE_OFF,
	PS_MODE_OBSERVE,
	PS_MODE_EAGER,
	PS_MODE_GRACE,
	PS_NR_MODES
};

/* The ranges and the defaults of grace_us and max_us. */
#define PS_SHORTEST_US		5
#define PS_GRACE_US_LONGEST	1000
#define PS_GRACE_US_DEFAULT	50
#define PS_MAX_US_LONGEST	2000
#define PS_MAX_US_DEFAULT	250

#define PS_MAX_PROCESSES	65536
#define PS_MAX_CGROUPS		64

/*
 * Serialises every change of the variables below, of the hooks, and of the
 * members by a user. It is taken before cpus_read_lock() and cgroup_mutex, and
 * never by a hook: hooks use READ_ONCE().
 */
extern struct mutex ps_lock;

/* The mode that the user chose. */
extern enum ps_mode ps_mode;
/* The mode that the hooks act on: ps_mode, or off while there is no member. */
extern enum ps_mode ps_active_mode;

/* The length of one grant, and the cap on an episode. */
extern unsigned int ps_grace_us;
extern unsigned int ps_max_us;

extern const char *const ps_mode_names[PS_NR_MODES];

#endif
