/* SPDX-License-Identifier: GPL-2.0 */
/* Strings, from files and from other programs. All are newly allocated. */
#ifndef SHIELDCTL_TEXT_H
#define SHIELDCTL_TEXT_H

#include <stdbool.h>

[[gnu::format(printf, 1, 2)]]
char *text_format(const char *format, ...);
/* NULL, with errno set, if it cannot be read. */
[[gnu::format(printf, 1, 2)]]
char *text_read(const char *path_format, ...);
/* A program's stdout and stderr. */
char *text_from_program(const char *const argv[], bool *succeeded);

/* As one word for the shell. */
char *text_quoted(const char *text);
/* Valid UTF-8, with each byte that was not written as \xNN. */
char *text_valid(const char *text);
/* The same, and with '?' for what would control a terminal. */
char *text_printable(const char *text);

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
