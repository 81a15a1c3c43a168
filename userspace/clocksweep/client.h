/* SPDX-License-Identifier: GPL-2.0 */
/* A process that sends requests. */
#ifndef CLOCKSWEEP_CLIENT_H
#define CLOCKSWEEP_CLIENT_H

#include <stdnoreturn.h>

/* Keep a request outstanding on each connection until the run stops. */
noreturn void client_main(unsigned int id, const int *connections, unsigned int count);

#endif
