/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_ALLOWANCE_H
#define _PS_ALLOWANCE_H

#include <linux/types.h>

void ps_allowance_earn(unsigned long pages);
bool ps_allowance_has_earnings(void);
bool ps_allowance_lasts(void);
void ps_allowance_spend(void);

#endif
