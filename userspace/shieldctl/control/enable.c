// SPDX-License-Identifier: GPL-2.0
/* shieldctl enable, disable and hook: a drop-in that shields a service's starts. */
#include <err.h>
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "lib/cgroup.h"
#include "lib/file.h"
#include "lib/module.h"
#include "lib/servers.h"
#include "lib/target.h"
#include "lib/text.h"
#include "lib/unit.h"
#include "slice.h"

#define UNIT_DIR	"/etc/systemd/system/"
#define DROP_IN		".d/50-preempt-shield.conf"
#define HOOK_SECONDS	20
#define GROUP_WRITES	0020
#define OTHERS_WRITE	0002

/* "-" ignores any failure, a missing program included, and "+" runs as root. */
#define DROP_IN_TEXT \
	"# Written by 'shieldctl enable'. The service starts even if these fail.\n" \
	"[Service]\nExecStartPre=-+%s hook start\nExecStopPost=-+%s hook stop\n"
#define LONG_SLICE_TEXT "ExecStartPost=-+%s hook slice\n"

static struct unit *services(const struct request *request)
{
	struct unit *units = NULL;

	if (geteuid())
		errx(1, "%s", module_explain("cgroups", "", EPERM));
	for (int i = 0; i < request->nr_targets; i++)
		unit_resolve(request->targets[i].text, &units);
	for (const struct unit *unit = units; unit; unit = unit->next) {
		if (strcmp(strrchr(unit->name, '.') ?: "", ".service"))
			errx(1, "%s is not a service: use 'shieldctl add --unit'", unit->name);
	}
	return units;
}

static char *drop_in(const char *name)
{
	return text_format(UNIT_DIR "%s" DROP_IN, name);
}

/* Root will run this program at each start of the service. */
static const char *own_safe_path(void)
{
	char *self = realpath("/proc/self/exe", NULL), *path;

	if (!self || strpbrk(self, " \t\n\"'\\%$;"))
		errx(1, "systemd would misread this program's path: run 'make install' first");
	for (path = text_format("%s", self); strcmp(path, "/"); path = dirname(path)) {
		struct stat info;

		if (stat(path, &info) || info.st_uid || (info.st_mode & OTHERS_WRITE) ||
		    (info.st_gid && (info.st_mode & GROUP_WRITES)))
			errx(1, "others than root can change %s, %s: %s", path,
			     "and root would run this program at each start of the service",
			     "run 'make install' first, and use the installed shieldctl");
	}
	return self;
}

/* The packaged unit is often left stopped, while a supervisor runs the server. */
static void check_runs_the_server(const struct unit *units)
{
	struct server_facts *servers;
	int count;

	for (const struct unit *unit = units; unit; unit = unit->next) {
		if (unit->cgroup || !unit_is_postgresql(unit->name))
			return;
	}
	count = servers_examine(0, &servers);
	for (int i = 0; i < count; i++) {
		if (servers[i].unit && !unit_is_postgresql(servers[i].unit))
			errx(1, "%s is stopped, and %s runs PostgreSQL: %s", units->name,
			     servers[i].unit, "enable that unit instead, or give --force");
	}
}

int cmd_enable(const struct request *request)
{
	struct unit *units = services(request);
	const char *self = own_safe_path(), *not_acting;
	char *text = text_format(DROP_IN_TEXT, self, self);
	struct changes running = {};

	if (!request->force)
		check_runs_the_server(units);
	if (request->long_slice)
		text = text_format("%s" LONG_SLICE_TEXT, text, self);
	for (const struct unit *unit = units; unit; unit = unit->next) {
		file_prepare(drop_in(unit->name), text);
		if (unit->cgroup)
			changes_add_cgroup(&running, unit->cgroup, unit->name);
	}
	module_load();
	changes_apply(&running);
	files_commit();
	if (request->long_slice)
		slice_lengthen_all(&running);
	unit_reload();

	not_acting = module_why_not_acting();
	for (const struct unit *unit = units; unit; unit = unit->next)
		printf("%s is %s %s\n", unit->name, not_acting ? "a member" : "shielded",
		       unit->cgroup ? "now, and at each start" : "from its next start");
	if (not_acting)
		printf("But %s\n", not_acting);
	return 0;
}

/* Works without systemd, as when a package is removed in a chroot. */
static struct unit *enabled_units(void)
{
	struct unit *units;
	glob_t found;

	if (glob(UNIT_DIR "*" DROP_IN, 0, NULL, &found))
		return NULL;
	units = calloc(found.gl_pathc, sizeof(*units));
	if (!units)
		err(1, "calloc");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		units[i].name = found.gl_pathv[i] + strlen(UNIT_DIR);
		units[i].name[strlen(units[i].name) - strlen(DROP_IN)] = '\0';
		units[i].next = i + 1 < found.gl_pathc ? &units[i + 1] : NULL;
	}
	return units;
}

static void disable(const struct unit *unit)
{
	struct changes members = { .removing = true };
	char *path = drop_in(unit->name);

	if (unlink(path))
		err(1, "cannot remove %s", path);
	rmdir(dirname(path));
	changes_add_members_of(&members, unit->name);
	changes_apply(&members);
	/* In case the list of members is too long to read. */
	if (unit->cgroup && module_loaded())
		module_write("cgroups", text_format("-%s", unit->cgroup));
	printf("%s is no longer shielded\n", unit->name);
}

int cmd_disable(const struct request *request)
{
	struct unit *units = services(request);
	bool any = request->all;

	if (request->all)
		units = enabled_units();
	for (const struct unit *unit = units; unit; unit = unit->next) {
		if (access(drop_in(unit->name), F_OK))
			continue;
		disable(unit);
		any = true;
	}
	if (!any)
		errx(1, "that was not enabled; 'shieldctl remove --unit' undoes 'add'");
	if (units)
		slice_tidy();
	unit_reload();
	return 0;
}

static char *own_service_cgroup(void)
{
	char *cgroup = process_cgroup(getpid()), *last;

	if (!cgroup)
		errx(1, "the service has no cgroup v2");
	/* With Delegate=, systemd runs its helpers one level down. */
	last = strrchr(cgroup, '/');
	if (!strcmp(last, "/.control"))
		*last = '\0';
	if (strcmp(strrchr(cgroup, '.') ?: "", ".service"))
		errx(1, "hook is for a service to call: see 'shieldctl enable'");
	return cgroup;
}

int cmd_hook(const struct request *request)
{
	const char *event = request->args[0], *cgroup;
	struct changes service = {};
	struct process *processes;

	if (!text_is(event, "start") && !text_is(event, "slice") && !text_is(event, "stop"))
		errx(2, "hook takes start, slice or stop");
	/* The service waits for us, perhaps without a timeout of its own. */
	alarm(HOOK_SECONDS);
	cgroup = own_service_cgroup();
	changes_add_cgroup(&service, cgroup, NULL);

	if (text_is(event, "start")) {
		module_load();
		changes_apply(&service);
	} else if (text_is(event, "slice")) {
		module_require();
		slice_lengthen_all(&service);
	} else if (targets_processes(&service, &processes) <= 1) {
		/* Only we are left. With KillMode=process, the server can outlive its unit. */
		module_write("cgroups", text_format("-%s", cgroup));
	}
	return 0;
}
