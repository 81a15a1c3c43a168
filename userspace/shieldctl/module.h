/* SPDX-License-Identifier: GPL-2.0 */
/* The module's files, through sysfs so that lockdown is no obstacle. */
#ifndef SHIELDCTL_MODULE_H
#define SHIELDCTL_MODULE_H

#include <stdbool.h>
#include <sys/types.h>

#define MODULE_DIR "/sys/kernel/preempt_shield"
/* How a line of modprobe's configuration starts. */
#define MODULE_OPTIONS "options preempt_shield"

#define GRACE_US_RANGE "grace_us goes from 5 to 1000"
#define MAX_US_RANGE "max_us goes from 5 to 2000"

/* The lists, each as module_list() gives it. */
struct members {
	const char *pids, *cgroups, *stale;
};

bool module_loaded(void);
/* These exit with the reason, and the remedy, if they fail. */
void module_require(void);
void module_load(void);
char *module_read(const char *file);
void module_set(const char *file, const char *value);

/* NULL if the list is longer than sysfs can show and debugfs is closed. */
char *module_list(const char *file);

/* Returns 0 or an errno. */
int module_write(const char *file, const char *value);
/* What an errno from that write means, and what to do about it. */
const char *module_explain(const char *file, const char *value, int error);

/* Why members get no protection at present, or NULL if they do. */
const char *module_why_not_acting(void);
/* A sentence if grace_us cannot have its full effect, or NULL. */
const char *module_clipped(void);
/* Claim the mode, until this process and its forks have exited. */
bool module_try_lock(void);

/* Empty if the module is not loaded. */
struct members module_members(void);
bool members_cover(const struct members *members, pid_t pid);

#endif
