// SPDX-License-Identifier: GPL-2.0
/* The worst neighbour: a process that does little but take page faults. */
#include "lib/actors.h"
#include "lib/machine.h"

int main(void)
{
	hog_pages = 512;
	hog_forever(allowed_cpu(0));
}
