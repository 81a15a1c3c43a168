// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "escape.h"
#include "text.h"

#define PLAIN_WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@./-"
#define LAST_CHARACTER 0x10ffff

char *text_quoted(const char *text)
{
	char *quoted;
	size_t len;
	FILE *out;

	if (*text && !text[strspn(text, PLAIN_WORD)])
		return text_format("%s", text);
	out = text_open(&quoted, &len);
	fputc('\'', out);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc(*text, out);
	}
	fputc('\'', out);
	fclose(out);
	return quoted;
}

/* main() has chosen a UTF-8 locale. */
char *text_valid(const char *text)
{
	char *valid;
	size_t len;
	FILE *out = text_open(&valid, &len);

	while (*text) {
		wchar_t character;
		int bytes = mbtowc(&character, text, MB_CUR_MAX);

		if (bytes > 0 && character <= LAST_CHARACTER) {
			text += fwrite(text, 1, bytes, out);
		} else {
			fprintf(out, "\\x%02x", (unsigned char)*text);
			text++;
		}
	}
	fclose(out);
	return valid;
}

char *text_printable(const char *text)
{
	char *printable = text_valid(text);

	for (char *c = printable; *c; c++)
		*c = iscntrl((unsigned char)*c) ? '?' : *c;
	return printable;
}
