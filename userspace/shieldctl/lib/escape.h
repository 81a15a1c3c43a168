/* SPDX-License-Identifier: GPL-2.0 */
/* Keep users' text from being taken for anything else. All are newly allocated. */
#ifndef SHIELDCTL_ESCAPE_H
#define SHIELDCTL_ESCAPE_H

/* As one word for the shell. */
char *text_quoted(const char *text);
/* Valid UTF-8, with each byte that was not written as \xNN. */
char *text_valid(const char *text);
/* The same, and with '?' for what would control a terminal. */
char *text_printable(const char *text);

#endif
