/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_HOOKS_H
#define _PS_HOOKS_H

#include <linux/mutex.h>
#include <linux/seq_buf.h>

enum ps_mode {
	PS_MODE_OFF,
	PS_MODE_OBSERVE,
	PS_MODE_EAGER,
	PS_MODE_GRACE,
	PS_NR_MODES
};

/* Serialises every change of mode, of hooks, and of members by a user. */
extern struct mutex ps_lock;

/* What the user chose, and what the hooks act on: off without members. */
extern enum ps_mode ps_mode;
extern enum ps_mode ps_active_mode;

int ps_hooks_prepare(enum ps_mode mode, bool for_processes);
void ps_hooks_settle(void);
void ps_hooks_settle_later(void);
void ps_hooks_show(struct seq_buf *out);
int ps_hooks_init(void);
void ps_hooks_exit(void);

#endif
