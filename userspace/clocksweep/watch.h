/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLOCKSWEEP_WATCH_H
#define CLOCKSWEEP_WATCH_H

#include <stdbool.h>

void watch_take_over_from_libc(char **argv);
void watch_choose(void);
const char *watch_method(void);
void watch_register(void);
void watch_begin(void);
bool watch_end(void);
unsigned int watch_cpu(void);
void watch_request_slice(void);
void watch_return_slice(void);

#endif
