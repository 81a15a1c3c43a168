/* SPDX-License-Identifier: GPL-2.0 */
/* The module's files, through sysfs so that lockdown is no obstacle. */
#ifndef SHIELDCTL_MODULE_H
#define SHIELDCTL_MODULE_H

#include <stdbool.h>

#define MODULE_DIR "/sys/kernel/preempt_shield"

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

#endif
