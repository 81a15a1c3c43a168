/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLOCKSWEEP_MAPPING_H
#define CLOCKSWEEP_MAPPING_H

#include <stddef.h>

size_t mapping_size(void);
void *mapping_create(void);
void mapping_verify(const void *start);

#endif
