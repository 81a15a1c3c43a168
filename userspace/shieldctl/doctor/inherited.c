// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inherited.h"
#include "lib/input.h"
#include "lib/text.h"

#define BASH "/bin/bash"

/*
 * The environment can hold passwords, so it is never printed or made an
 * argument. It is the user's own, so it is applied only once root is given up.
 */
#define APPLY_ENVIRONMENT \
	"env -i " BASH " -c 'cd /; while IFS= read -rd \"\" v; do export \"$v\"; done; " \
	"cd \"$PWD\" 2>/dev/null; exec \"$@\"' - \"$@\""

const char **inherited_words(pid_t pid, const char *file)
{
	FILE *in = fopen(text_format("/proc/%d/%s", pid, file), "re");
	const char **words = NULL;

	for (int count = 0; !count || words[count - 1]; count++) {
		char *word = NULL;
		size_t size;

		words = reallocarray(words, count + 1, sizeof(*words));
		if (!words)
			err(1, "reallocarray");
		words[count] = in && getdelim(&word, &size, '\0', in) > 0 ? word : NULL;
	}
	if (in)
		fclose(in);
	return words;
}

static bool has_own_namespace(pid_t pid)
{
	static const char *const kinds[] = { "mnt", "net", "ipc", "pid", "user" };

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		struct stat ours, its;

		if (!stat(text_format("/proc/self/ns/%s", kinds[i]), &ours) &&
		    (stat(text_format("/proc/%d/ns/%s", pid, kinds[i]), &its) ||
		     its.st_ino != ours.st_ino))
			return true;
	}
	return false;
}

const char *inherited_obstacle(pid_t pid)
{
	if (!text_number(text_read("/proc/%d/status", pid), "Uid:"))
		return "it runs as root";
	if (has_own_namespace(pid))
		return "it has namespaces of its own";
	if (access(BASH, X_OK))
		return "there is no " BASH " to give it its environment again";
	return NULL;
}

/* Those that differ from ours. */
static const char *with_limits(pid_t pid)
{
	static const char *const names[][2] = {
		{ "Max file size", "fsize" }, { "Max data size", "data" },
		{ "Max stack size", "stack" }, { "Max core file size", "core" },
		{ "Max processes", "nproc" }, { "Max open files", "nofile" },
		{ "Max locked memory", "memlock" }, { "Max address space", "as" },
	};
	const char *its = text_read("/proc/%d/limits", pid), *ours = text_read("/proc/self/limits");
	const char *options = "";

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		const char *row = text_field(its, names[i][0]);
		char soft[24], hard[24];

		if (row && !text_is(text_field(ours, names[i][0]), row) &&
		    sscanf(row, "%23s %23s", soft, hard) == 2)
			options = text_format("%s--%s=%s:%s ", options, names[i][1], soft, hard);
	}
	return *options ? text_format("prlimit %s", options) : "";
}

static const char *with_cpus(const char *status)
{
	const char *key = "Cpus_allowed_list:\t", *its = text_field(status, key);

	if (!its || text_is(text_field(text_read("/proc/self/status"), key), its))
		return "";
	return text_format("taskset -c %s ", its);
}

static const char *with_identity(const char *status)
{
	char *rest = text_field(status, "Groups:\t"), *group;
	const char *groups = NULL;

	while ((group = strsep(&rest, " ")) && *group)
		groups = text_format("%s%c%s", groups ?: "--groups", groups ? ',' : '=', group);
	return text_format("setpriv --reuid=%lld --regid=%lld %s ", text_number(status, "Uid:"),
			   text_number(status, "Gid:"), groups ?: "--clear-groups");
}

void inherited_define(struct script *script, pid_t pid)
{
	const char *status = text_read("/proc/%d/status", pid);

	script_add(script, "pg_environ=$(base64 /proc/%d/environ)", pid);
	script_add(script, AS_STARTED "() { echo \"$pg_environ\" | base64 -d | %s%s%s%s; }",
		   with_limits(pid), with_cpus(status), with_identity(status), APPLY_ENVIRONMENT);
}
