// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdlib.h>

#include "request.h"

int positive_number(const char *what, const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	while (isspace((unsigned char)*end))
		end++;
	if (*end || value < 1 || value > INT_MAX)
		errx(2, "%s must be a whole number above 0, not '%s'", what, text);
	return value;
}
