/* SPDX-License-Identifier: GPL-2.0 */
/* How a server is restarted, where we know how it was started. */
#ifndef SHIELDCTL_RESTART_H
#define SHIELDCTL_RESTART_H

#include "lib/servers.h"
#include "script.h"

/* Why we do not know how, or NULL if we do. */
const char *restart_obstacle(const struct server_facts *server);
/* Add the checks that it would start again. restart_add() needs them earlier in the script. */
void restart_prepare(struct script *script, const struct server_facts *server);
/* @meanwhile, unless NULL, runs while the server is down, which starts even if that fails. */
void restart_add(struct script *script, const struct server_facts *server, const char *meanwhile);
/* The same, in words. */
const char *restart_by_hand(const char *meanwhile);

#endif
