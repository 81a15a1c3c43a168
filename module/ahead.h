/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_AHEAD_H
#define _PS_AHEAD_H

#include <linux/types.h>

enum ps_watched { PS_NO_REQUEST, PS_REQUESTED, PS_IN_DEBT };

enum ps_watched ps_ahead_fault(unsigned long ip, unsigned long address);
u64 ps_ahead_member_clock(void);
void ps_ahead_turn_begins(void);
void ps_ahead_turn_ends(void);
void ps_ahead_drain(void);
int ps_ahead_init(void);
void ps_ahead_exit(void);

#endif
