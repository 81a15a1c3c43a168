// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>

#include "module_settings.h"
#include "text.h"

const struct ps_setting module_settings[] = PS_SETTING_ROWS;

static const char *const modes[PS_NR_MODES] = PS_MODE_NAMES;

const struct ps_setting *setting_find(const char *name)
{
	for (const struct ps_setting *setting = module_settings; setting->name; setting++) {
		if (text_is(name, setting->name))
			return setting;
	}
	return NULL;
}

bool mode_exists(const char *name)
{
	for (int i = 0; i < PS_NR_MODES; i++) {
		if (text_is(name, modes[i]))
			return true;
	}
	return false;
}

const char *setting_range(const struct ps_setting *setting)
{
	return text_format("%s goes from %d to %d", setting->name, setting->lowest,
			   setting->highest);
}

const char *mode_choices(void)
{
	const char *sentence = text_format("the modes are %s", modes[0]);

	for (int i = 1; i < PS_NR_MODES; i++)
		sentence = text_format("%s%s%s", sentence, i < PS_NR_MODES - 1 ? ", " : " and ",
				       modes[i]);
	return sentence;
}
