/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_ALLOWANCE_H
#define _PS_ALLOWANCE_H

#include <linux/mm_types.h>

void ps_allowance_earn(const struct mm_struct *mm, unsigned long pages);
bool ps_allowance_has_earnings(void);
bool ps_allowance_lasts(void);
void ps_allowance_spend(void);

#endif
