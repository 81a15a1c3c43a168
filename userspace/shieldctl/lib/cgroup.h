/* SPDX-License-Identifier: GPL-2.0 */
/* The names of cgroups, as /proc/PID/cgroup and the module spell them. */
#ifndef SHIELDCTL_CGROUP_H
#define SHIELDCTL_CGROUP_H

#include <stdbool.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

#define CGROUP_MALFORMED "a cgroup is one line that starts with /: see /proc/PID/cgroup"
#define CGROUP_MISSING "there is no such cgroup v2: see /proc/PID/cgroup"

/* The one spelling of what a user typed. Exits with status 2 if it is no path. */
char *cgroup_from_user(const char *text);
/* Exits if it is sure that there is no such cgroup. */
void cgroup_require(const char *path);
/* Whether @path, which may be NULL, is @ancestor or below it. */
bool cgroup_is_within(const char *path, const char *ancestor);
/* The innermost systemd service in the path, or NULL. */
char *cgroup_service(const char *path);
bool cgroup_is_of_unit(const char *path, const char *unit);

#endif
