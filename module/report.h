/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_REPORT_H
#define _PS_REPORT_H

#include "stats.h"

void ps_report_fault(unsigned long ip, unsigned long address, enum ps_stat verdict, u64 length);
void ps_report_end(enum ps_stat how, unsigned int grants, u64 delay);
void ps_report_exit(void);

#endif
