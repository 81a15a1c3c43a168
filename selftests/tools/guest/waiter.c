// SPDX-License-Identifier: GPL-2.0
/*
 * Wait for a lock that is never released: spin and then sleep or, with an
 * argument, only swap. No function's name gives that away.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/actors.h"

static atomic_int word = 1;

/* Far from the pause below. On arm64 each swap is a call of the compiler's library. */
[[gnu::noipa, gnu::aligned(1024)]]
static void try_without_pause(void)
{
	while (atomic_exchange(&word, 1))
		continue;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		try_without_pause();
	for (;;) {
		for (int spins = 0; spins < 50000; spins++)
			cpu_pause();
		/* A fixed period could keep in step with the samples. */
		usleep(500 + rand() % 1000);
	}
}
