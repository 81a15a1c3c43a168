// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "packages.h"
#include "text.h"

static const char *release(void)
{
	static struct utsname uts;

	uname(&uts);
	return uts.release;
}

/* Amazon's packages have the kernel's series in their names. */
static const char *series(void)
{
	int major, minor;

	if (strstr(release(), ".amzn") && sscanf(release(), "%d.%d", &major, &minor) == 2)
		return text_format("%d.%d", major, minor);
	return "";
}

static bool packages_are_debs(void)
{
	return !access("/etc/debian_version", F_OK);
}

char *packages_for_headers(void)
{
	if (packages_are_debs())
		return text_format("apt install linux-headers-%s", release());
	return text_format("dnf install kernel%s-devel-%s", series(), release());
}

char *packages_for_perf(void)
{
	if (packages_are_debs())
		return text_format("apt install linux-perf");
	return text_format("dnf install perf%s", series());
}

char *packages_for_upgrade(const char *program, int version)
{
	if (packages_are_debs()) {
		if (!text_starts(program, text_format("/usr/lib/postgresql/%d/", version)))
			return NULL;
		return text_format("apt install --only-upgrade postgresql-%d", version);
	}
	if (!text_starts(program, "/usr/bin/") && !text_starts(program, "/usr/pgsql-"))
		return NULL;
	return text_format("dnf upgrade 'postgresql*'");
}
