// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "module.h"
#include "text.h"

#define AS_ROOT "only root on the host may change the shield: use sudo, outside any container"
#define SIGN_IT "the kernel does not trust the module's signature: enrol DKMS's key with " \
		"'mokutil --import /var/lib/dkms/mok.pub', reboot, and confirm it at the console"

static const struct {
	int error;
	const char *file;	/* NULL: any */
	bool removing_only;
	const char *sentence;
} explanations[] = {
	{ EPERM, NULL, false, AS_ROOT },
	{ EACCES, NULL, false, AS_ROOT },
	{ EROFS, NULL, false, "/sys is read-only here: run this on the host" },
	{ ENOMEM, NULL, false, "the kernel is short of memory: try again" },
	{ E2BIG, NULL, false, "the value is too long: keep it under 4,096 bytes" },
	{ EINVAL, "mode", false, "the modes are off, observe, eager and grace" },
	{ EOPNOTSUPP, "mode", false, "grace needs high-resolution timers: use eager" },
	{ ESRCH, "pids", true, "it is not shielded by its pid: see 'shieldctl status'" },
	{ ESRCH, "pids", false, "no such process is alive: check the pid with ps" },
	{ ERANGE, "pids", false, "no pid is that large: check it with ps" },
	{ EINVAL, "pids", false,
	  "that is a kernel thread; if the pid is from a container, use the host's pid" },
	{ ENOSPC, "pids", false, "65,536 processes are shielded already: use --cgroup or --unit" },
	{ ENOENT, "cgroups", true, "it is not a member: see 'shieldctl status'" },
	{ ENOENT, "cgroups", false, "there is no such cgroup v2: see /proc/PID/cgroup" },
	{ EINVAL, "cgroups", false,
	  "a cgroup is one line that starts with /: see /proc/PID/cgroup" },
	{ ENOSPC, "cgroups", false,
	  "64 cgroups are members already: remove stale ones, or shield a common parent" },
};

static const struct {
	const char *message;
	const char *remedy;
} load_failures[] = {
	{ "Key was rejected", SIGN_IT },
	{ "Required key not available", SIGN_IT },
	{ "Operation not permitted", "under Secure Boot that means " SIGN_IT },
	{ "Operation not supported", "dmesg names what this kernel lacks" },
	{ "", "on Linux 7.0 or later, install its headers and run 'dkms autoinstall'" },
};

bool module_loaded(void)
{
	return !access(MODULE_DIR, F_OK);
}

void module_require(void)
{
	if (!module_loaded())
		errx(1, "the module is not loaded: run 'modprobe preempt_shield'");
}

void module_load(void)
{
	static const char *const argv[] = { "modprobe", "preempt_shield", NULL };
	bool succeeded;
	char *said;
	int i = 0;

	if (module_loaded())
		return;
	if (geteuid())
		errx(1, "the module is not loaded, and " AS_ROOT);
	said = text_from_program(argv, &succeeded);
	if (module_loaded())
		return;
	while (!strstr(said, load_failures[i].message))
		i++;
	errx(1, "cannot load the module (%s): %s", said, load_failures[i].remedy);
}

char *module_read(const char *file)
{
	char *text = text_read(MODULE_DIR "/%s", file);

	if (!text) {
		module_require();
		err(1, MODULE_DIR "/%s", file);
	}
	return text;
}

char *module_list(const char *file)
{
	return text_read(MODULE_DIR "/%s", file) ?:
	       text_read("/sys/kernel/debug/preempt_shield/%s", file);
}

int module_write(const char *file, const char *value)
{
	char *path = text_format(MODULE_DIR "/%s", file), *line = text_format("%s\n", value);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int error = fd < 0 || write(fd, line, strlen(line)) < 0 ? errno : 0;

	if (fd >= 0)
		close(fd);
	free(path);
	free(line);
	return error;
}

const char *module_explain(const char *file, const char *value, int error)
{
	for (size_t i = 0; i < sizeof(explanations) / sizeof(*explanations); i++) {
		if (explanations[i].error == error &&
		    !strcmp(explanations[i].file ?: file, file) &&
		    (!explanations[i].removing_only || *value == '-'))
			return explanations[i].sentence;
	}
	return strerror(error);
}

void module_set(const char *file, const char *value)
{
	int error = module_write(file, value);

	if (error)
		errx(1, "%s: %s", value, module_explain(file, value, error));
}
