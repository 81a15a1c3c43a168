// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>

#include "coverage.h"
#include "drop_in.h"
#include "lib/cgroup.h"
#include "lib/module.h"
#include "lib/servers.h"
#include "lib/target.h"
#include "lib/text.h"

static void add_gap(struct gap **gaps, const char *name, const char *advice)
{
	struct gap *gap = malloc(sizeof(*gap));

	if (!gap)
		err(1, "malloc");
	*gap = (struct gap){ name, advice, *gaps };
	*gaps = gap;
}

static bool covers_cgroup(const struct members *members, const char *cgroup)
{
	struct changes one = {};
	struct process *list;
	int count;

	changes_add_cgroup(&one, cgroup, NULL);
	count = targets_processes(&one, &list);
	return !count || members_cover(members, list->pid);
}

static bool is_enabled(const struct changes *enabled, const struct server_facts *server)
{
	for (int i = 0; i < enabled->count; i++) {
		if (cgroup_is_within(server->cgroup, enabled->list[i].member))
			return true;
	}
	return false;
}

struct gap *coverage_gaps(void)
{
	struct members members = module_members();
	struct changes enabled = {};
	struct server_facts *servers;
	struct gap *gaps = NULL;
	int count;

	/* Where nobody has asked for the shield, or a list cannot be read, nothing is missing. */
	if (!members.pids || !members.cgroups ||
	    (!enabled_units() && !*members.pids && !*members.cgroups))
		return NULL;

	enabled_cgroups(&enabled);
	for (int i = 0; i < enabled.count; i++) {
		if (!covers_cgroup(&members, enabled.list[i].member))
			add_gap(&gaps, enabled.list[i].name, "shieldctl reload");
	}
	count = servers_examine(0, &servers);
	for (const struct server_facts *server = servers; server < servers + count; server++) {
		if (!members_cover(&members, server->pid) && !is_enabled(&enabled, server) &&
		    !text_is(server->pages, "huge"))
			add_gap(&gaps, text_format("PostgreSQL in %s", server->data ?:
						   text_format("process %d", server->pid)),
				text_format("shieldctl %s %s", server->unit ? "enable" : "add",
					    server_as_target(server)));
	}
	return gaps;
}
