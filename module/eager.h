/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_EAGER_H
#define _PS_EAGER_H

struct task_struct;

void ps_eager_kick(struct task_struct *task, int cpu);

#endif
