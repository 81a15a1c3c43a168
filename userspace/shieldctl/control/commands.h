/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that change and show the state of the module. */
#ifndef SHIELDCTL_CONTROL_COMMANDS_H
#define SHIELDCTL_CONTROL_COMMANDS_H

#include "lib/request.h"

int cmd_add(const struct request *request);
int cmd_disable(const struct request *request);
int cmd_enable(const struct request *request);
int cmd_hook(const struct request *request);
int cmd_lend(const struct request *request);
int cmd_metrics(const struct request *request);
int cmd_mode(const struct request *request);
int cmd_reload(const struct request *request);
int cmd_remove(const struct request *request);
int cmd_run(const struct request *request);
int cmd_set(const struct request *request);
int cmd_stat(const struct request *request);
int cmd_status(const struct request *request);

#endif
