/* SPDX-License-Identifier: GPL-2.0 */
/* The command that gives a server some SQL. */
#ifndef SHIELDCTL_PSQL_H
#define SHIELDCTL_PSQL_H

#include "lib/servers.h"
#include "script.h"

/* It runs as the server's system user, and heeds PGUSER and PGDATABASE. */
void psql_add(struct script *script, const struct server_facts *server, const char *sql);

#endif
