/* SPDX-License-Identifier: GPL-2.0 */
/* Thousands of sleeping processes, as cheap as they come. */
#ifndef SELFTESTS_CROWD_H
#define SELFTESTS_CROWD_H

void crowd_start(int count);
void crowd_stop(void);

#endif
