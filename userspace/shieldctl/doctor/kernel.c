// SPDX-License-Identifier: GPL-2.0
/* The running kernel, for doctor. */
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "kernel.h"
#include "lib/input.h"
#include "lib/module.h"
#include "lib/packages.h"
#include "lib/text.h"

/* Only a kernel that cannot change its mode is described by its config. */
static const char *preempt_from_config(const char *release)
{
	static const char *const options[][2] = {
		{ "CONFIG_PREEMPT_DYNAMIC=y", NULL },
		{ "CONFIG_PREEMPT_LAZY=y", "lazy" },
		{ "CONFIG_PREEMPT=y", "full" },
		{ "CONFIG_PREEMPT_VOLUNTARY=y", "voluntary" },
		{ "CONFIG_PREEMPT_NONE=y", "none" },
	};
	const char *config = text_read("/boot/config-%s", release) ?:
			     text_read("/lib/modules/%s/build/.config", release);

	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++) {
		if (text_has_line(config, options[i][0]))
			return options[i][1];
	}
	return NULL;
}

static const char *hrtick(void)
{
	const char *features = text_read(SCHED_DIR "features");

	if (!features)
		return NULL;
	return strstr(features, " HRTICK ") ? "on" : "off";
}

static const char *check_build_tree(const char *release)
{
	const char *uts = text_read("/lib/modules/%s/build/include/generated/utsrelease.h",
				    release);

	if (uts && strstr(uts, text_format("\"%s\"", release)))
		return "installed";
	return text_format("%s: %s", uts ? "of another kernel" : "missing", packages_for_headers());
}

void kernel_examine(struct kernel_facts *kernel)
{
	const char *meminfo = text_read("/proc/meminfo");
	struct utsname uts;

	uname(&uts);
	kernel->release = text_format("%s", uts.release);
	kernel->major = atoi(uts.release);
	kernel->preempt = text_chosen(text_read(SCHED_DIR "preempt")) ?:
			  text_field(text_read(MODULE_DIR "/status"), "preempt ") ?:
			  preempt_from_config(uts.release);
	kernel->preempt_switchable = !access(SCHED_DIR "preempt", W_OK);
	kernel->hrtick = hrtick();
	kernel->sched_ext = text_has_line(text_read("/sys/kernel/sched_ext/state"), "enabled");
	kernel->lockdown = text_chosen(text_read("/sys/kernel/security/lockdown"));
	kernel->signature_required = strcmp(kernel->lockdown ?: "none", "none") ||
		text_has_line(text_read("/sys/module/module/parameters/sig_enforce"), "Y");
	kernel->headers = check_build_tree(uts.release);

	kernel->memory_kb = text_number(meminfo, "MemTotal:");
	kernel->available_kb = text_number(meminfo, "MemAvailable:");
	/* With 64 kB pages the setting is there, but shared memory gets no huge page from it. */
	kernel->thp_shmem = getpagesize() < 65536 ? text_chosen(text_read(THP_SHMEM)) : NULL;
	kernel->huge_pages = text_number(meminfo, "HugePages_Total:");
	kernel->huge_page_kb = text_number(meminfo, "Hugepagesize:");
	kernel->huge_pages_taken = text_number(meminfo, "HugePages_Total:") -
				   text_number(meminfo, "HugePages_Free:") +
				   text_number(meminfo, "HugePages_Rsvd:");
}
