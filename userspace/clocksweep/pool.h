/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLOCKSWEEP_POOL_H
#define CLOCKSWEEP_POOL_H

#include <stdint.h>
#include <sys/types.h>

struct descriptor;

void pool_create(void);
void pool_attach(void);
struct descriptor *pool_get(int owner);
void pool_put(struct descriptor *buffer, int owner);
void pool_refault(void);
pid_t pool_lock_holder(void);
uint64_t pool_lock_acquisitions(void);

#endif
