/* SPDX-License-Identifier: GPL-2.0 */
/* The module, as its users see it. */
#ifndef SELFTESTS_SHIELD_H
#define SELFTESTS_SHIELD_H

#include <stdbool.h>
#include <sys/types.h>

#include "../../module/settings.h"

#define CGROUP_ROOT	"/sys/fs/cgroup"
#define SHIELD_DEBUGFS	"/sys/kernel/debug/preempt_shield"
#define SHIELD_SYSFS	"/sys/kernel/preempt_shield"
#define SHIELD_PARAMS	"/sys/module/preempt_shield/parameters"

/* Every cgroup of the tests is this one or below it. */
#define TEST_CGROUP	"/preempt_shield_test"

/* The module's numeric settings. The last has no name. */
extern const struct ps_setting shield_settings[];

/* The folder that the functions below use. */
extern const char *shield_dir;

/* Returns a negative errno. */
int shield_write(const char *file, const char *format, ...);
/* The text is valid until the next call. Failure is fatal. */
const char *shield_read(const char *file);
long shield_stat(const char *name);
long shield_status(const char *name);
bool shield_lists(const char *file, const char *format, ...);
bool shield_balanced(void);
/* Requests to map ahead that have had no outcome yet. */
long shield_requests_open(void);

/* Returns whether the counter got there, however slowly, without a long standstill. */
bool shield_stat_reaches(const char *name, long wanted);
/* The same from where it is now, so only for an event that keeps happening. */
bool shield_stat_grows(const char *name, long amount);
/* Returns whether it stood still for a quarter of a second. */
bool shield_stat_rests(const char *name);
bool shield_status_becomes(const char *name, long value);

int shield_load(const char *parameters);
int shield_unload(void);
/* Undo what a test did to the machine: its knobs, its cgroups, an unloading. */
void shield_clean_up(void);
/* That, and no members, and the default settings. */
void shield_reset(void);

/* @path is as the module takes it. All return a negative errno. */
int cgroup_make(const char *path);
int cgroup_remove(const char *path);
int cgroup_write(const char *path, const char *file, long value);

#endif
