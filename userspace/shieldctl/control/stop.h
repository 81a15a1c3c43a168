/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIELDCTL_STOP_H
#define SHIELDCTL_STOP_H

/*
 * The emergency stop: set the mode off at once, end whatever has borrowed the
 * module, and take back every long slice. It loads nothing.
 */
void stop_everything(void);

#endif
