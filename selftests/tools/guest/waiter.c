// SPDX-License-Identifier: GPL-2.0
/* Wait for a lock that is never released: spin, and then sleep. No name gives that away. */
#include <unistd.h>

#include "lib/actors.h"

int main(void)
{
	for (;;) {
		for (int spins = 0; spins < 50000; spins++)
			cpu_pause();
		usleep(1000);
	}
}
