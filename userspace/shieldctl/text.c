// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "text.h"

/* doctor reads files that a server's owner controls. */
#define MAX_TEXT (16 << 20)

#define PLAIN_WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@./-"
#define LAST_CHARACTER 0x10ffff

static char *format_list(const char *format, va_list args)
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
	text = format_list(format, args);
	va_end(args);
	return text;
}

static FILE *start_text(char **text, size_t *len)
{
	FILE *out = open_memstream(text, len);

	if (!out)
		err(1, "open_memstream");
	return out;
}

static char *read_and_close(int fd)
{
	char *text, chunk[4096];
	size_t len, total = 0;
	FILE *out = start_text(&text, &len);
	ssize_t got = 0;
	int error;

	while (total < MAX_TEXT && (got = read(fd, chunk, sizeof(chunk))) > 0)
		total += fwrite(chunk, 1, got, out);
	error = errno;
	fclose(out);
	close(fd);
	if (got >= 0)
		return text;
	free(text);
	errno = error;
	return NULL;
}

char *text_read(const char *path_format, ...)
{
	va_list args;
	char *path;
	int fd;

	va_start(args, path_format);
	path = format_list(path_format, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	free(path);
	return fd < 0 ? NULL : read_and_close(fd);
}

char *text_from_program(const char *const argv[], bool *succeeded)
{
	int ends[2], status;
	char *text;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		err(1, "pipe");
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		setenv("LC_ALL", "C", 1);
		setenv("PATH", text_format("%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin"), 1);
		execvp(argv[0], (char *const *)argv);
		dprintf(STDERR_FILENO, "%s: %m\n", argv[0]);
		_exit(127);
	}
	close(ends[1]);
	text = read_and_close(ends[0]);
	*succeeded = waitpid(pid, &status, 0) == pid && !status;
	if (!text)
		err(1, "cannot read from %s", argv[0]);
	if (*text && text[strlen(text) - 1] == '\n')
		text[strlen(text) - 1] = '\0';
	return text;
}

char *text_quoted(const char *text)
{
	char *quoted;
	size_t len;
	FILE *out;

	if (*text && !text[strspn(text, PLAIN_WORD)])
		return text_format("%s", text);
	out = start_text(&quoted, &len);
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
	FILE *out = start_text(&valid, &len);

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
