// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "options.h"
#include "run.h"

struct run *run;
struct backend_counts *counts;

void *run_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", size);
	return memory;
}

void run_create(void)
{
	run = run_alloc(sizeof(*run));
	run->backends = run_alloc(opt.backends * sizeof(*run->backends));
	run->clients = run_alloc(opt.clients * sizeof(*run->clients));
}

void run_fail(const char *format, ...)
{
	va_list args;

	if (!atomic_flag_test_and_set(&run->failed)) {
		va_start(args, format);
		vsnprintf(run->error, sizeof(run->error), format, args);
		va_end(args);
		_exit(1);
	}
	/* Let the first finish its sentence: the parent will kill us. */
	for (;;)
		pause();
}
