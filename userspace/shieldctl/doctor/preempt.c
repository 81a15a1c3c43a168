// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/input.h"
#include "lib/text.h"
#include "preempt.h"

#define OWN_CONFIG "/proc/config.gz"

static const char *read_config(const char *release)
{
	static const char *const argv[] = { "gzip", "-dc", OWN_CONFIG, NULL };
	bool succeeded = false;
	const char *own = access(OWN_CONFIG, R_OK) ? NULL : text_from_program(argv, &succeeded);

	if (succeeded)
		return text_format("%s\n", own);
	return text_read("/boot/config-%s", release) ?:
	       text_read("/lib/modules/%s/build/.config", release);
}

static const char *built_in(const char *config)
{
	static const char *const options[][2] = {
		{ "CONFIG_PREEMPT_LAZY=y", "lazy" },
		{ "CONFIG_PREEMPT=y", "full" },
		{ "CONFIG_PREEMPT_VOLUNTARY=y", "voluntary" },
		{ "CONFIG_PREEMPT_NONE=y", "none" },
	};

	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++) {
		if (text_has_line(config, options[i][0]))
			return options[i][1];
	}
	return NULL;
}

/* The kernel ignores a mode that it lacks, and 7.0 dropped two wherever there is lazy. */
static bool has_mode(const char *release, const char *config, const char *mode)
{
	bool has_lazy = text_has_line(config, "CONFIG_ARCH_HAS_PREEMPT_LAZY=y");

	if (text_is(mode, "none") || text_is(mode, "voluntary"))
		return !has_lazy || atoi(release) < 7;
	return text_is(mode, "full") || (has_lazy && text_is(mode, "lazy"));
}

static const char *booted(const char *release, const char *config)
{
	char *rest = text_read("/proc/cmdline"), *word;
	const char *mode = rest ? built_in(config) : NULL;

	while ((word = strsep(&rest, "\n ")) && !text_is(word, "--")) {
		const char *asked = text_field(word, "preempt=");

		if (has_mode(release, config, asked))
			mode = asked;
	}
	return mode;
}

const char *preempt_from_config(const char *release, bool *as_booted)
{
	const char *config = read_config(release), *mode;

	if (!text_has_line(config, "CONFIG_PREEMPT_DYNAMIC=y"))
		return built_in(config);
	/* The mode is switched through debugfs, so where that is mounted, it may have been. */
	if (strstr(text_read("/proc/self/mounts") ?: "", " debugfs "))
		return NULL;
	mode = booted(release, config);
	*as_booted = mode;
	return mode;
}
