// SPDX-License-Identifier: GPL-2.0
/*
 * Map PostgreSQL's buffer descriptors into each backend as it is forked.
 *
 * With this library preloaded, an unmodified server takes no page fault under
 * the buffer strategy's spinlock, and still takes all those on data pages. That
 * is the most that any shield for lock holders could give it.
 */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define DESCRIPTOR_SIZE 64

/* PostgreSQL's own variables. They are weak, since it runs other programs too. */
[[gnu::weak]] extern char *descriptors __asm__("BufferDescriptors");
[[gnu::weak]] extern int nr_buffers __asm__("NBuffers");

static void map_descriptors(void)
{
	size_t into_page;

	if (!&descriptors || !descriptors)
		return;
	into_page = (uintptr_t)descriptors % getpagesize();
	if (madvise(descriptors - into_page, into_page + (size_t)nr_buffers * DESCRIPTOR_SIZE,
		    MADV_POPULATE_READ))
		err(1, "premap");
}

[[gnu::constructor]]
static void map_at_each_fork(void)
{
	pthread_atfork(NULL, NULL, map_descriptors);
}
