/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The longer time slice of --long-slice. Under HRTICK the end of a slice is a
 * hard reschedule, which the module never holds back, so this makes it rare.
 * Children inherit it. Nobody has it while the mode is off.
 */
#ifndef SHIELDCTL_SLICE_H
#define SHIELDCTL_SLICE_H

#include <stdbool.h>
#include <sys/types.h>

#include "changes.h"

void slice_set(pid_t pid, bool is_long);
void slice_set_all(const struct changes *targets, bool is_long);
/* How many processes have it. */
int slice_count(void);
/* Give the usual slice back to every process that has ours and is not shielded. */
void slice_tidy(void);

#endif
