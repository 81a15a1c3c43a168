/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine's distribution calls the things that we need. */
#ifndef SHIELDCTL_PACKAGES_H
#define SHIELDCTL_PACKAGES_H

/* The command that installs each. */
char *packages_for_headers(void);
char *packages_for_perf(void);
/* The command that upgrades this PostgreSQL, or NULL if no package installs it there. */
char *packages_for_upgrade(const char *program, int version);

#endif
