/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLOCKSWEEP_SPINLOCK_H
#define CLOCKSWEEP_SPINLOCK_H

#include <stdatomic.h>
#include <stdint.h>

struct tas_lock {
	atomic_int taken;
	atomic_int holder;	/* a pid, for the message if it dies */
	uint64_t acquisitions;	/* not atomic: a check on the lock itself */
};

void spinlock_setup(void);
void spinlock_open_log(void);
void spinlock_mark_faults(void);
void spinlock_acquire(struct tas_lock *lock);
void spinlock_release(struct tas_lock *lock);
void spinlock_wait(atomic_int *taken);

#endif
