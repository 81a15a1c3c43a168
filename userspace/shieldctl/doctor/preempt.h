/* SPDX-License-Identifier: GPL-2.0 */
/* The preemption mode of a kernel that does not show it. */
#ifndef SHIELDCTL_PREEMPT_H
#define SHIELDCTL_PREEMPT_H

#include <stdbool.h>

/* NULL if it cannot be told. Sets *@as_booted if the kernel is one that can switch its mode. */
const char *preempt_from_config(const char *release, bool *as_booted);

#endif
