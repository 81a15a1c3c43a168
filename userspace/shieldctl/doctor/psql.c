// SPDX-License-Identifier: GPL-2.0
#include <libgen.h>
#include <unistd.h>

#include "lib/escape.h"
#include "lib/text.h"
#include "psql.h"

/* The one beside the server is its user's to change, so root never runs it. */
static const char *client(const struct server_facts *server)
{
	const char *beside;

	if (server->in_container || !server->user)
		return "psql";
	beside = text_format("%s/psql", dirname(text_format("%s", server->program ?: "/")));
	if (!access("/usr/bin/psql", X_OK) || access(beside, X_OK))
		beside = "psql";
	return text_format("runuser -u %s -- %s", text_quoted(server->user), text_quoted(beside));
}

static const char *host(const struct server_facts *server)
{
	const char *address = server->address ?: "";

	if (server->sockets && *server->sockets)
		return server->sockets;
	if (!*address || text_is(address, "*") || text_is(address, "0.0.0.0") ||
	    text_is(address, "::"))
		return "localhost";
	return address;
}

void psql_add(struct script *script, const struct server_facts *server, const char *sql)
{
	script_add(script, "%s -X -h %s -p %d -d \"${PGDATABASE:-postgres}\" -c %s", client(server),
		   text_quoted(host(server)), server->port, text_quoted(sql));
}
