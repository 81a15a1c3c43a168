// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"
#include "text.h"

static struct prepared {
	const char *path;
	char *partial;
	bool made_folder;
	struct prepared *next;
} *prepared;

static void discard(void)
{
	for (; prepared; prepared = prepared->next) {
		unlink(prepared->partial);
		if (prepared->made_folder)
			rmdir(dirname(prepared->partial));
	}
}

void file_prepare(const char *path, const char *text)
{
	struct prepared *file = calloc(1, sizeof(*file));
	int fd;

	if (!file)
		err(1, "calloc");
	if (!prepared)
		atexit(discard);
	umask(022);
	file->path = path;
	file->partial = text_format("%s.XXXXXX", path);
	file->made_folder = !mkdir(dirname(text_format("%s", path)), 0755);
	file->next = prepared;
	prepared = file;

	fd = mkstemp(file->partial);
	if (fd < 0 || dprintf(fd, "%s", text) < 0 || fchmod(fd, 0644) || fsync(fd) || close(fd))
		err(1, "cannot write %s", path);
}

void files_commit(void)
{
	for (; prepared; prepared = prepared->next) {
		if (rename(prepared->partial, prepared->path))
			err(1, "cannot write %s", prepared->path);
	}
}
