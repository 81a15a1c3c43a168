// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>

#include "lib/output.h"
#include "lib/text.h"
#include "script.h"

void script_add(struct script *script, const char *format, ...)
{
	va_list args;

	script->steps = reallocarray(script->steps, script->count + 1, sizeof(*script->steps));
	if (!script->steps)
		err(1, "reallocarray");
	va_start(args, format);
	script->steps[script->count++] = text_vformat(format, args);
	va_end(args);
}

/* NULL after the last. */
static const char *line_at(const struct script *script, int index)
{
	if (index < script->count)
		return text_format("%s%s", script->steps[index],
				   index < script->count - 1 ? " &&" : "");
	if (index == script->count && script->by_hand)
		return text_format("# %s", script->by_hand);
	return NULL;
}

const char *script_line(const struct script *script)
{
	const char *whole = line_at(script, 0), *line;

	for (int i = 1; (line = line_at(script, i)); i++)
		whole = text_format("%s %s", whole, line);
	return whole;
}

void script_put_lines(struct json_object *object, const char *key, const struct script *script)
{
	struct json_object *rest;
	const char *line;

	put_text(object, key, line_at(script, 0));
	rest = put_list(object, "");
	for (int i = 1; (line = line_at(script, i)); i++)
		append_text(rest, line);
}
