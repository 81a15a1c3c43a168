/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The longer time slice of --long-slice. Under HRTICK the end of a slice is a
 * hard reschedule, which the module never holds back, so this makes it rare.
 * Children inherit it.
 */
#ifndef SHIELDCTL_SLICE_H
#define SHIELDCTL_SLICE_H

#include <sys/types.h>

#include "lib/changes.h"

void slice_lengthen(pid_t pid);
void slice_lengthen_all(const struct changes *targets);
/* Give the usual slice back to every process that has ours and is no member. */
void slice_tidy(void);

#endif
