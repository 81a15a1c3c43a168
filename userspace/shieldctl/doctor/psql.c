// SPDX-License-Identifier: GPL-2.0
#include "lib/escape.h"
#include "lib/text.h"
#include "psql.h"

static const char *client(const struct server_facts *server)
{
	if (server->in_container || !server->user)
		return "psql";
	return text_format("runuser -u %s -- %s", text_quoted(server->user),
			   text_quoted(server_psql(server)));
}

void psql_add(struct script *script, const struct server_facts *server, const char *sql)
{
	script_add(script, "%s -X -h %s -p %d -d \"${PGDATABASE:-postgres}\" -c %s", client(server),
		   text_quoted(server_host(server)), server->port, text_quoted(sql));
}
