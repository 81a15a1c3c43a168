// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

char *text_vformat(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		err(1, "vasprintf");
	return text;
}

char *text_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	return text;
}

FILE *text_open(char **text, size_t *len)
{
	FILE *out = open_memstream(text, len);

	if (!out)
		err(1, "open_memstream");
	return out;
}

bool text_is(const char *text, const char *value)
{
	return text && !strcmp(text, value);
}

bool text_starts(const char *text, const char *start)
{
	return text && !strncmp(text, start, strlen(start));
}

static const char *after(const char *text, const char *line_start)
{
	for (const char *at = text; at && (at = strstr(at, line_start)); at++) {
		if (at == text || at[-1] == '\n')
			return at + strlen(line_start);
	}
	return NULL;
}

/* The rest of the line that begins with @line_start, or NULL. */
char *text_field(const char *text, const char *line_start)
{
	const char *rest = after(text, line_start);

	return rest ? text_format("%.*s", (int)strcspn(rest, "\n"), rest) : NULL;
}

long long text_number(const char *text, const char *line_start)
{
	return atoll(after(text, line_start) ?: "0");
}

bool text_has_line(const char *text, const char *line)
{
	char *whole = text_format("%s\n", line);
	bool found = after(text, whole);

	free(whole);
	return found;
}

char *text_chosen(const char *text)
{
	const char *open = strpbrk(text ?: "", "([");

	return open ? text_format("%.*s", (int)strcspn(open + 1, ")]"), open + 1) : NULL;
}

char *text_next_line(char **rest)
{
	return *rest && **rest ? strsep(rest, "\n") : NULL;
}
