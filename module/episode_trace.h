/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_EPISODE_TRACE_H
#define _PS_EPISODE_TRACE_H

#include "stats.h"

void ps_trace_fault(unsigned long ip, unsigned long address, enum ps_stat verdict, u64 length);
void ps_trace_end(enum ps_stat how, unsigned int grants, u64 delay);
void ps_trace_exit(void);

#endif
