// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cgroup.h"
#include "escape.h"
#include "text.h"

char *cgroup_from_user(const char *text)
{
	char *rest = text_format("%s", text), *path = "", *name;

	if (*text != '/' || strchr(text, '\n'))
		errx(2, "--cgroup: " CGROUP_MALFORMED);
	while ((name = strsep(&rest, "/"))) {
		if (*name)
			path = text_format("%s/%s", path, name);
	}
	if (text_starts(path, CGROUP_ROOT "/"))
		return path + strlen(CGROUP_ROOT);
	return *path ? path : "/";
}

void cgroup_require(const char *path)
{
	if (!access(CGROUP_ROOT "/cgroup.controllers", F_OK) &&
	    access(text_format(CGROUP_ROOT "%s/cgroup.procs", path), F_OK) &&
	    (errno == ENOENT || errno == ENOTDIR))
		errx(1, "%s: " CGROUP_MISSING, text_printable(path));
}

bool cgroup_is_within(const char *path, const char *ancestor)
{
	size_t len = strlen(ancestor);

	return text_starts(path, ancestor) && (len == 1 || !path[len] || path[len] == '/');
}

/* systemd puts '_' before a name that could be taken for one of the kernel's files. */
static const char *unit_of(const char *name)
{
	return name + (*name == '_');
}

char *cgroup_service(const char *path)
{
	char *rest = text_format("%s", path ?: ""), *name, *service = NULL;

	while ((name = strsep(&rest, "/"))) {
		if (text_is(strrchr(name, '.'), ".service"))
			service = text_format("%s", unit_of(name));
	}
	return service;
}

bool cgroup_is_of_unit(const char *path, const char *unit)
{
	const char *slash = strrchr(path, '/');

	return slash && text_is(unit_of(slash + 1), unit);
}
