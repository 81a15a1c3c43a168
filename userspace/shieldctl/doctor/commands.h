/* SPDX-License-Identifier: GPL-2.0 */
/* The command that says whether a server can be affected, and what to do. */
#ifndef SHIELDCTL_DOCTOR_COMMANDS_H
#define SHIELDCTL_DOCTOR_COMMANDS_H

#include "lib/request.h"

int cmd_doctor(const struct request *request);

#endif
