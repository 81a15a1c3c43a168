// SPDX-License-Identifier: GPL-2.0
/* shieldctl add and remove. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "lib/escape.h"
#include "lib/module.h"
#include "lib/output.h"
#include "lib/slice.h"
#include "lib/target.h"
#include "lib/text.h"

static void print_json(const struct changes *changes)
{
	struct json_object *result = json_object_new_object();
	struct json_object *list = put_list(result, changes->removing ? "removed" : "shielded");

	for (int i = 0; i < changes->count; i++) {
		const struct change *change = &changes->list[i];
		struct json_object *entry;

		if (!change->done)
			continue;
		entry = append_object(list);
		if (text_is(change->file, "pids"))
			put_number(entry, "pid", atoi(change->member));
		else
			put_text(entry, "cgroup", change->member);
		put_text(entry, "name", change->name);
	}
	print_result(result, true);
}

static void print_text(const struct changes *changes, const char *verb)
{
	int descendants = 0;

	for (int i = 0; i < changes->count; i++) {
		const struct change *change = &changes->list[i];

		descendants += change->done && change->optional;
		if (!change->optional)
			printf("%s %s %s%s\n", verb,
			       text_is(change->file, "pids") ? "process" : "cgroup",
			       text_printable(change->member),
			       change->name ? text_format(" (%s)", change->name) : "");
	}
	if (descendants)
		printf("%s %d descendants\n", verb, descendants);
}

int cmd_add(const struct request *request)
{
	struct changes changes = {};
	const char *not_acting;

	targets_resolve(request, &changes);
	module_claim();
	module_load();
	changes_apply(&changes);
	if (request->long_slice)
		slice_set_all(&changes, true);

	not_acting = module_why_not_acting();
	if (not_acting)
		warnx("%s", not_acting);
	if (request->json)
		print_json(&changes);
	else
		print_text(&changes, not_acting ? "added" : "shielded");
	return 0;
}

int cmd_remove(const struct request *request)
{
	struct changes changes = { .removing = true };

	targets_resolve(request, &changes);
	module_require();
	module_claim();
	if (request->all) {
		module_set("pids", "clear");
		module_set("cgroups", "clear");
	} else {
		changes_apply(&changes);
	}
	slice_tidy();

	if (request->all)
		puts(request->json ? "{\"removed\":\"all\"}" : "removed all members");
	else if (request->json)
		print_json(&changes);
	else
		print_text(&changes, "removed");
	return 0;
}
