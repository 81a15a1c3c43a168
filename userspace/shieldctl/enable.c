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

#include "module.h"
#include "process.h"
#include "shieldctl.h"
#include "text.h"
#include "unit.h"

#define UNIT_DIR	"/etc/systemd/system/"
#define DROP_IN		".d/50-preempt-shield.conf"
#define HOOK_SECONDS	20

/* "-" ignores any failure, a missing program included, and "+" runs as root. */
#define DROP_IN_TEXT \
	"# Written by 'shieldctl enable'. The service starts even if these fail.\n" \
	"[Service]\nExecStartPre=-+%s hook start\nExecStopPost=-+%s hook stop\n"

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

static void write_drop_in(const char *path, const char *self)
{
	char *partial = text_format("%s.partial", path);
	FILE *file;

	mkdir(dirname(text_format("%s", path)), 0755);
	file = fopen(partial, "w");
	if (!file || fprintf(file, DROP_IN_TEXT, self, self) < 0 || fflush(file) ||
	    fsync(fileno(file)) || fclose(file) || rename(partial, path))
		err(1, "cannot write %s", path);
}

int cmd_enable(const struct request *request)
{
	struct unit *units = services(request);
	char *self = realpath("/proc/self/exe", NULL);

	if (!self || strpbrk(self, " \t\n\"'\\%$;"))
		errx(1, "systemd would misread this program's path: run 'make install' first");
	module_load();
	umask(022);

	for (const struct unit *unit = units; unit; unit = unit->next) {
		if (unit->cgroup)
			module_set("cgroups", unit->cgroup);
		write_drop_in(drop_in(unit->name), self);
		printf("%s is shielded %s\n", unit->name,
		       unit->cgroup ? "now, and at each start" : "from its next start");
	}
	unit_reload();
	return 0;
}

static bool disable(const char *name, const char *cgroup)
{
	char *path = drop_in(name);

	if (unlink(path)) {
		if (errno != ENOENT)
			err(1, "cannot remove %s", path);
		return false;
	}
	rmdir(dirname(path));
	if (cgroup && module_loaded())
		module_write("cgroups", text_format("-%s", cgroup));
	printf("%s is no longer shielded\n", name);
	return true;
}

/* Works without systemd, as when a package is removed in a chroot. */
static void disable_all(void)
{
	glob_t found;

	if (glob(UNIT_DIR "*" DROP_IN, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = found.gl_pathv[i] + strlen(UNIT_DIR), *line;
		char *members = module_list("cgroups");

		name[strlen(name) - strlen(DROP_IN)] = '\0';
		do
			line = text_next_line(&members);
		while (line && strcmp(strrchr(line, '/') ?: "", text_format("/%s", name)));
		disable(name, line);
	}
}

int cmd_disable(const struct request *request)
{
	bool any = request->all;

	for (const struct unit *unit = services(request); unit; unit = unit->next)
		any |= disable(unit->name, unit->cgroup);
	if (request->all)
		disable_all();
	if (!any)
		errx(1, "that was not enabled; 'shieldctl remove --unit' undoes 'add'");
	unit_reload();
	return 0;
}

int cmd_hook(const struct request *request)
{
	bool start = !strcmp(request->args[0], "start");
	char *cgroup = process_cgroup(getpid()), *last;

	if (!start && strcmp(request->args[0], "stop"))
		errx(2, "hook takes start or stop");
	/* The service waits for us, perhaps without a timeout of its own. */
	alarm(HOOK_SECONDS);
	if (!cgroup)
		errx(1, "the service has no cgroup v2");

	/* With Delegate=, systemd runs its helpers one level down. */
	last = strrchr(cgroup, '/');
	if (!strcmp(last, "/.control"))
		*last = '\0';
	if (strcmp(strrchr(cgroup, '.') ?: "", ".service"))
		errx(1, "hook is for a service to call: see 'shieldctl enable'");

	if (start) {
		module_load();
		module_set("cgroups", cgroup);
	} else {
		module_write("cgroups", text_format("-%s", cgroup));
	}
	return 0;
}
