/* SPDX-License-Identifier: GPL-2.0 */
/* The module's modes and numeric settings, from the tables that it is built from. */
#ifndef SHIELDCTL_MODULE_SETTINGS_H
#define SHIELDCTL_MODULE_SETTINGS_H

#include <stdbool.h>

#include "../../../module/settings.h"

/* The last has no name. */
extern const struct ps_setting module_settings[];

/* NULL if there is none of that name. */
const struct ps_setting *setting_find(const char *name);
bool mode_exists(const char *name);

/* Both are sentences. */
const char *setting_range(const struct ps_setting *setting);
const char *mode_choices(void);

#endif
