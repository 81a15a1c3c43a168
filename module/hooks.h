/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_HOOKS_H
#define _PS_HOOKS_H

#include <linux/seq_buf.h>

#include "state.h"

int ps_hooks_prepare(enum ps_mode mode, bool for_processes);
void ps_hooks_settle(void);
void ps_hooks_show(struct seq_buf *out);
int ps_hooks_init(void);
void ps_hooks_exit(void);

#endif
