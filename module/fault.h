/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_FAULT_H
#define _PS_FAULT_H

int ps_fault_install(void);
void ps_fault_remove(void);
void ps_fault_arm(int cpu);
void ps_fault_watch(void);
void ps_fault_disarm(void);
unsigned int ps_fault_hooked_cpus(void);
void ps_fault_init(void);
void ps_fault_exit(void);

#endif
