// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "input.h"
#include "text.h"

/* doctor reads files that a server's owner controls. */
#define MAX_TEXT (16 << 20)

static char *read_and_close(int fd)
{
	char *text, chunk[4096];
	size_t len, total = 0;
	FILE *out = text_open(&text, &len);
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
	path = text_vformat(path_format, args);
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
