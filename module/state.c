// SPDX-License-Identifier: GPL-2.0
/* The variables that state.h describes. */
#include <linux/cache.h>

#include "state.h"

/* Protects what follows against other writers. */
DEFINE_MUTEX(ps_lock);

enum ps_mode ps_mode = PS_MODE_GRACE;
enum ps_mode ps_active_mode __read_mostly;
unsigned int ps_active_ahead_kb __read_mostly;

struct ps_settings ps_settings __read_mostly = { PS_SETTINGS(PS_SETTING_DEFAULT) };

const char *const ps_mode_names[PS_NR_MODES] = PS_MODE_NAMES;
