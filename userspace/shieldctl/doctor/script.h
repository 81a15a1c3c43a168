/* SPDX-License-Identifier: GPL-2.0 */
/* Commands to be pasted together, which stop at the first that fails. */
#ifndef SHIELDCTL_SCRIPT_H
#define SHIELDCTL_SCRIPT_H

#include <json-c/json.h>
#include <stdbool.h>

struct script {
	const char **steps;
	int count;
	/* What is then left to the reader. It becomes a comment, so it has no user's text. */
	const char *by_hand;
};

[[gnu::format(printf, 2, 3)]]
void script_add(struct script *script, const char *format, ...);
/* All of it, as one command. */
const char *script_line(const struct script *script);
/* All of it, laid out for print_result()'s text: a line for each step, and @key on the first. */
void script_put_lines(struct json_object *object, const char *key, const struct script *script);

#endif
