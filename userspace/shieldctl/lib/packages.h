/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine's distribution calls the things that we need. */
#ifndef SHIELDCTL_PACKAGES_H
#define SHIELDCTL_PACKAGES_H

#include <stdbool.h>

bool packages_are_debs(void);
/* The command that installs each. */
char *packages_for_headers(void);
char *packages_for_perf(void);

#endif
