/* SPDX-License-Identifier: GPL-2.0 */
/* The time slice of --long-slice, which is all that a borrower changes outside the module. */
#ifndef PREEMPT_SHIELD_LONG_SLICE_H
#define PREEMPT_SHIELD_LONG_SLICE_H

#include <stdbool.h>
#include <sys/types.h>

bool long_slice_has(pid_t pid);
/* Give it to each thread of a process, or give the usual slice back to each that has it. */
void long_slice_set(pid_t pid, bool is_long);

#endif
