/* SPDX-License-Identifier: GPL-2.0 */
/* Transparent huge pages that are smaller than a PMD, which smaps does not count. */
#ifndef SHIELDCTL_FOLIOS_H
#define SHIELDCTL_FOLIOS_H

#include <sys/types.h>

#define FOLIO_KB 2048

/* The share of what is mapped here that lies in pages of FOLIO_KB or more. 0 without root. */
double folios_huge_share(pid_t pid, unsigned long start, long long size_kb);

#endif
