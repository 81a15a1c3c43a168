/* SPDX-License-Identifier: GPL-2.0 */
/* What a file or another program holds, as a newly allocated string. */
#ifndef SHIELDCTL_INPUT_H
#define SHIELDCTL_INPUT_H

#include <stdbool.h>

/* NULL, with errno set, if it cannot be read. */
[[gnu::format(printf, 1, 2)]]
char *text_read(const char *path_format, ...);
/* A program's stdout and stderr. */
char *text_from_program(const char *const argv[], bool *succeeded);

#endif
