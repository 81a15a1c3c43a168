/* SPDX-License-Identifier: GPL-2.0 */
/* Swap and memory limits, for tests in a guest. Every failure is fatal. */
#ifndef SELFTESTS_MEMORY_H
#define SELFTESTS_MEMORY_H

/* Swap to a RAM disk of 4 MB. */
void swap_start(void);
/* It does nothing if there is no such swap. */
void swap_stop(void);

/* Give the children of a cgroup the memory controller. "" is the root. */
void memory_control_below(const char *cgroup);
/* A number in one of a cgroup's files: on the line that starts with @name, or the only one. */
long cgroup_number(const char *cgroup, const char *file, const char *name);
/* The number after "@name" in a file such as /proc/meminfo. */
long proc_number(const char *path, const char *name);

#endif
