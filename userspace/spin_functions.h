/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The functions in which PostgreSQL and clocksweep wait for a spinlock, as shell
 * patterns. shieldctl is built with them, and shield-ab reads this file.
 */
#ifndef PREEMPT_SHIELD_SPIN_FUNCTIONS_H
#define PREEMPT_SHIELD_SPIN_FUNCTIONS_H

/* On arm64 the swap itself can be a function of the compiler's library. */
#define SPIN_FUNCTIONS "s_lock", "perform_spin_delay", "spinlock_wait*", "__aarch64_swp*"

#endif
