/* SPDX-License-Identifier: GPL-2.0 */
/* A server process. */
#ifndef CLOCKSWEEP_BACKEND_H
#define CLOCKSWEEP_BACKEND_H

#include <stdnoreturn.h>

/* Serve the requests on @connection until the client closes it. */
noreturn void backend_main(unsigned int id, int connection);

#endif
