// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "lib/module.h"
#include "lib/output.h"
#include "lib/text.h"

static void put_members(struct json_object *result, struct json_object *notes, bool json)
{
	char *pids = module_list("pids"), *cgroups = module_list("cgroups"), *line;
	const char *stale = module_list("stale_cgroups");
	struct json_object *list;

	if (!cgroups || (json && !pids))
		append_text(notes, "a list is too long for sysfs, and debugfs is closed");

	list = put_list(result, "cgroups");
	while ((line = text_next_line(&cgroups))) {
		struct json_object *cgroup = append_object(list);

		put_text(cgroup, "path", line);
		put_flag(cgroup, "stale", text_has_line(stale, line));
		if (text_has_line(stale, line))
			append_text(notes, text_format("%s is stale: it was deleted, so %s", line,
						       "add it again or remove it"));
	}

	/* A thousand lines of backends would bury the rest. */
	if (!json && pids && strlen(pids) > 100)
		return;
	list = put_list(result, "pids");
	while ((line = text_next_line(&pids)))
		json_object_array_add(list, json_object_new_int(atoi(line)));
}

int cmd_status(const struct request *request)
{
	struct json_object *result = json_object_new_object(), *notes = json_object_new_array();
	const char *status = module_read("status"), *state = text_field(status, "state ");
	const char *why = module_why_not_acting();

	put_text(result, "state", state);
	put_text(result, "mode", text_field(status, "mode "));
	module_put_settings(result);
	put_text(result, "preempt", text_field(status, "preempt "));
	put_number(result, "processes", text_number(status, "processes "));
	if (why)
		append_text(notes, why);
	if (module_clipped())
		append_text(notes, module_clipped());
	put_members(result, notes, request->json);
	if (text_is(state, "idle"))
		append_text(notes, "nothing is protected: see 'shieldctl enable'");
	json_object_object_add(result, "notes", notes);
	print_result(result, request->json);
	return 0;
}
