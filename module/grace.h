/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_GRACE_H
#define _PS_GRACE_H

#include <linux/types.h>

void ps_grace_fault(unsigned long ip, unsigned long address, bool may_grant);
bool ps_grace_in_episode(int cpu);
void ps_grace_schedule(void);
void ps_grace_repay_all(void);
void ps_grace_init(void);
void ps_grace_exit(void);

#endif
