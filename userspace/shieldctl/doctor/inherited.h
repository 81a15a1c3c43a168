/* SPDX-License-Identifier: GPL-2.0 */
/* What a process got from the one that started it, and how to give a new one the same. */
#ifndef SHIELDCTL_INHERITED_H
#define SHIELDCTL_INHERITED_H

#include <stdbool.h>
#include <sys/types.h>

#include "script.h"

/* The shell function that inherited_define() defines. */
#define AS_STARTED "as_started"

/* Its arguments or its environment: @file is cmdline or environ. The list ends in NULL. */
const char **inherited_words(pid_t pid, const char *file);
/* Why AS_STARTED cannot run a command as @pid runs, or NULL if it can. */
const char *inherited_obstacle(pid_t pid);
/*
 * Define AS_STARTED, which runs a command with the user, groups, limits, CPUs,
 * environment and first folder of @pid, even after that has exited.
 */
void inherited_define(struct script *script, pid_t pid);

#endif
