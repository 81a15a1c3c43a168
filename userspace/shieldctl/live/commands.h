/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that measure a running program. */
#ifndef SHIELDCTL_LIVE_COMMANDS_H
#define SHIELDCTL_LIVE_COMMANDS_H

#include "lib/request.h"

int cmd_profile(const struct request *request);
int cmd_trial(const struct request *request);

#endif
