// SPDX-License-Identifier: GPL-2.0
/* shieldctl add and remove: all of the targets, or none. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "module.h"
#include "output.h"
#include "process.h"
#include "shieldctl.h"
#include "text.h"
#include "unit.h"

/* One write to the module. */
struct change {
	const char *file;
	const char *member;
	const char *name;	/* of the process or the unit, or NULL */
	bool is_tree;
	bool optional;		/* a descendant, which may have gone */
	bool done;
};

static struct change *changes;
static int nr_changes;
static bool removing;

static void plan(struct change change)
{
	changes = reallocarray(changes, nr_changes + 1, sizeof(*changes));
	if (!changes)
		err(1, "realloc");
	changes[nr_changes++] = change;
}

static void plan_process(const struct process *process, bool is_tree, bool optional)
{
	struct change change = {
		"pids", text_format("%d", process->pid), text_format("%s", process->name),
		is_tree, optional, false
	};

	plan(change);
}

static void plan_pid(const struct target *target, bool force)
{
	struct process process;
	pid_t pid = positive_number("a pid", target->text);

	if (!process_get(pid, &process))
		errx(1, "pid %d: %s", pid, module_explain("pids", "", ESRCH));
	if (process.pid == 1 && !removing && !force)
		errx(1, "pid 1 is %s, the init process. %s, or give --force.", process.name,
		     "If it came from a container's postmaster.pid, 'shieldctl doctor' has the host's");
	plan_process(&process, target->kind == TARGET_TREE, false);
}

static void plan_unit(const char *name)
{
	struct unit *units = NULL;
	int before = nr_changes;

	unit_resolve(name, &units);
	for (; units; units = units->next) {
		if (units->cgroup)
			plan((struct change){ .file = "cgroups", units->cgroup, units->name });
	}
	if (nr_changes == before)
		errx(1, "%s is not running; 'shieldctl enable' shields a unit from its start",
		     name);
}

static void plan_cgroup(const char *path)
{
	if (*path != '/')
		errx(2, "--cgroup: %s", module_explain("cgroups", path, EINVAL));
	if (!strncmp(path, CGROUP_ROOT "/", strlen(CGROUP_ROOT "/")))
		path += strlen(CGROUP_ROOT);
	plan((struct change){ .file = "cgroups", path });
}

/* The root has been changed, so its children from now on follow by themselves. */
static void plan_descendants(pid_t root)
{
	struct process *list;
	int count = process_list(&list);

	for (int i = 0; i < count; i++) {
		const struct process *up = &list[i];

		for (int depth = 0; up && up->parent != root && depth < count; depth++)
			up = process_find(list, count, up->parent);
		if (up && up->parent == root)
			plan_process(&list[i], false, true);
	}
	free(list);
}

static char *value_of(const struct change *change, bool remove)
{
	return text_format("%s%s", remove ? "-" : "", change->member);
}

static void roll_back(const char *pids_before, const char *cgroups_before)
{
	for (const struct change *change = changes; change < changes + nr_changes; change++) {
		const char *before = strcmp(change->file, "pids") ? cgroups_before : pids_before;

		if (!change->done)
			continue;
		if (removing || (before && !text_has_line(before, change->member)))
			module_write(change->file, value_of(change, !removing));
		else if (!before)
			warnx("%s stays shielded: it may have been before", change->member);
	}
}

static void apply(void)
{
	char *pids_before = module_list("pids"), *cgroups_before = module_list("cgroups");

	for (int i = 0; i < nr_changes; i++) {
		const char *value = value_of(&changes[i], removing);
		int error = module_write(changes[i].file, value);

		if (error && !(error == ESRCH && changes[i].optional)) {
			roll_back(pids_before, cgroups_before);
			errx(1, "%s: %s", changes[i].member,
			     module_explain(changes[i].file, value, error));
		}
		changes[i].done = !error;
		if (changes[i].is_tree)
			plan_descendants(atoi(changes[i].member));
	}
}

static void report(bool json)
{
	struct json_object *result = json_object_new_object();
	const char *verb = removing ? "removed" : "shielded";
	struct json_object *list = put_list(result, verb);
	int descendants = 0;

	for (const struct change *change = changes; change < changes + nr_changes; change++) {
		bool is_pid = !strcmp(change->file, "pids");
		struct json_object *entry;

		if (!change->done)
			continue;
		entry = append_object(list);
		if (is_pid)
			put_number(entry, "pid", atoi(change->member));
		else
			put_text(entry, "cgroup", change->member);
		put_text(entry, "name", change->name);

		descendants += change->optional;
		if (!json && !change->optional)
			printf("%s %s %s%s\n", verb, is_pid ? "process" : "cgroup", change->member,
			       change->name ? text_format(" (%s)", change->name) : "");
	}
	if (json)
		print_result(result, true);
	else if (descendants)
		printf("%s %d descendants\n", verb, descendants);
}

static int change_members(const struct request *request)
{
	for (int i = 0; i < request->nr_targets; i++) {
		const struct target *target = &request->targets[i];

		if (target->kind == TARGET_UNIT)
			plan_unit(target->text);
		else if (target->kind == TARGET_CGROUP)
			plan_cgroup(target->text);
		else
			plan_pid(target, request->force);
	}
	if (removing)
		module_require();
	else
		module_load();
	apply();
	report(request->json);
	return 0;
}

int cmd_add(const struct request *request)
{
	return change_members(request);
}

int cmd_remove(const struct request *request)
{
	removing = true;
	if (!request->all)
		return change_members(request);

	module_require();
	module_set("pids", "clear");
	module_set("cgroups", "clear");
	puts(request->json ? "{\"removed\":\"all\"}" : "removed all members");
	return 0;
}
