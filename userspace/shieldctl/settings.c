// SPDX-License-Identifier: GPL-2.0
/* shieldctl mode and set. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "file.h"
#include "module.h"
#include "output.h"
#include "shieldctl.h"
#include "text.h"

/* modprobe reads its files in the order of their names, and the last value wins. */
#define KEPT "/etc/modprobe.d/zz-preempt_shield.conf"

#define SHORTEST_US 5

static struct setting {
	const char *name;
	int longest_us;		/* 0: it is the mode */
	const char *wanted;	/* NULL: leave it */
	const char *before;
} settings[] = {
	{ .name = "mode" },
	{ .name = "grace_us", .longest_us = 1000 },
	{ .name = "max_us", .longest_us = 2000 },
	{}
};

static char *current(const struct setting *setting)
{
	char *text = module_read(setting->name);

	return text_chosen(text) ?: text_next_line(&text);
}

static void want(const char *name, const char *value)
{
	struct setting *setting = settings;
	int number;

	while (setting->name && strcmp(setting->name, name))
		setting++;
	if (!setting->name || !value)
		errx(2, "set takes mode=, grace_us= and max_us=, not '%s'", name);

	if (!setting->longest_us) {
		if (strchr(value, '\n') || !text_has_line("off\nobserve\neager\ngrace\n", value))
			errx(2, "%s", module_explain(name, "", EINVAL));
		setting->wanted = value;
		return;
	}
	number = positive_number(name, value);
	if (number < SHORTEST_US || number > setting->longest_us)
		errx(2, "%s", module_explain(name, "", ERANGE));
	setting->wanted = text_format("%d", number);
}

static void apply(void)
{
	if (settings[0].wanted && !module_try_lock())
		errx(1, "a trial or a profile is using the mode: stop it, or let it end");
	module_load();

	for (struct setting *setting = settings; setting->name; setting++) {
		int error;

		setting->before = current(setting);
		error = setting->wanted ? module_write(setting->name, setting->wanted) : 0;
		if (!error)
			continue;
		for (const struct setting *done = settings; done < setting; done++)
			module_write(done->name, done->before);
		errx(1, "%s: %s", setting->wanted, module_explain(setting->name, "", error));
	}
}

/* What was kept earlier stays, unless it is set again. */
static void prepare_to_keep(void)
{
	const char *old = text_read(KEPT);
	char *text = "# Written by 'shieldctl set --keep'.\n";

	for (const struct setting *setting = settings; setting->name; setting++) {
		const char *start = text_format(MODULE_OPTIONS " %s=", setting->name);
		const char *value = setting->wanted ?: text_field(old, start);

		if (value)
			text = text_format("%s%s%s\n", text, start, value);
	}
	file_prepare(KEPT, text);
}

int cmd_set(const struct request *request)
{
	struct json_object *result = json_object_new_object();

	for (int i = 0; i < request->nr_args; i++) {
		char *value = request->args[i];
		const char *name = strsep(&value, "=");

		want(name, value);
	}
	if (request->keep)
		prepare_to_keep();
	apply();
	files_commit();

	for (const struct setting *setting = settings; setting->name; setting++) {
		if (setting->longest_us)
			put_number(result, setting->name, atoi(current(setting)));
		else
			put_text(result, setting->name, current(setting));
	}
	put_flag(result, "kept", request->keep);
	if (module_clipped())
		warnx("%s", module_clipped());
	print_result(result, request->json);
	return 0;
}

int cmd_mode(const struct request *request)
{
	struct json_object *result = json_object_new_object();

	if (request->nr_args) {
		want("mode", request->args[0]);
		apply();
	}
	put_text(result, "mode", current(&settings[0]));
	if (request->json)
		print_result(result, true);
	else
		puts(current(&settings[0]));
	return 0;
}
