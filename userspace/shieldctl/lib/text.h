/* SPDX-License-Identifier: GPL-2.0 */
/* Make, compare and take apart strings. Each result is newly allocated. */
#ifndef SHIELDCTL_TEXT_H
#define SHIELDCTL_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

[[gnu::format(printf, 1, 2)]]
char *text_format(const char *format, ...);
[[gnu::format(printf, 1, 0)]]
char *text_vformat(const char *format, va_list args);
/* *@text holds what was written, once the stream is closed. */
FILE *text_open(char **text, size_t *len);

bool text_is(const char *text, const char *value);
bool text_starts(const char *text, const char *start);

/* These take NULL for an empty text. */
char *text_field(const char *text, const char *line_start);
long long text_number(const char *text, const char *line_start);
bool text_has_line(const char *text, const char *line);
/* The choice in brackets, as in "full (lazy)", or NULL. */
char *text_chosen(const char *text);

/* Cut the next line off *@rest. NULL at the end. */
char *text_next_line(char **rest);

#endif
