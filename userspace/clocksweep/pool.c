// SPDX-License-Identifier: GPL-2.0
/* The buffer descriptors, and three ways to choose a victim among them. */
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mapping.h"
#include "options.h"
#include "pool.h"
#include "random.h"
#include "run.h"
#include "spinlock.h"

#define MAX_USAGE	5
#define END_OF_LIST	UINT32_MAX

struct descriptor {
	alignas(64) atomic_int header_lock;
	atomic_int pinned;
	atomic_uint usage;
	atomic_uint next_free;
	uint64_t pops;		/* times it has left the freelist */
	atomic_int owner;	/* for the integrity check alone */
};

static struct {
	struct tas_lock lock;
	uint32_t first_free;
	atomic_ulong hand;
	atomic_ulong laps;
} *strategy;

static char *descriptors;
static uint64_t mapped_in_lap;

static struct descriptor *descriptor(uint64_t index)
{
	return (struct descriptor *)(descriptors + index * opt.stride);
}

/* A load, as in PostgreSQL: that makes the fault map the neighbours too. */
static unsigned int first_touch(atomic_uint *field)
{
	return atomic_load_explicit(field, memory_order_relaxed);
}

/* Stands for the hits that a page gets: one in four gets another. */
static unsigned int random_usage(void)
{
	unsigned int usage = 0;

	while (usage < MAX_USAGE && random_next() % 4 == 0)
		usage++;
	return usage;
}

/* Pin the buffer if nobody uses it; with @age, only once it has cooled. */
static bool claim(struct descriptor *buffer, bool age)
{
	bool won = false;

	first_touch(&buffer->usage);
	spinlock_wait(&buffer->header_lock);
	if (!buffer->pinned) {
		won = !age || !buffer->usage;
		if (won)
			buffer->pinned = 1;
		else
			buffer->usage--;
	}
	atomic_store_explicit(&buffer->header_lock, 0, memory_order_release);
	/* The caller may go on to take the lock, and this fault was not under it. */
	if (!won)
		spinlock_mark_faults();
	return won;
}

/* A drained list starts over, as it would after a restart of the server. */
static struct descriptor *from_freelist(void)
{
	struct descriptor *buffer;
	bool twice;

	do {
		spinlock_acquire(&strategy->lock);
		if (strategy->first_free == END_OF_LIST) {
			strategy->first_free = 0;
			strategy->laps++;
		}
		buffer = descriptor(strategy->first_free % opt.buffers);
		strategy->first_free = first_touch(&buffer->next_free);
		twice = buffer->pops++ != strategy->laps;
		spinlock_release(&strategy->lock);
		if (twice)
			run_fail("integrity: a free buffer went to two backends");
	} while (!claim(buffer, false));
	return buffer;
}

/* The global lock protects the hand and the descriptors. */
static struct descriptor *from_locked_sweep(void)
{
	struct descriptor *buffer;

	spinlock_acquire(&strategy->lock);
	for (;;) {
		uint64_t hand = atomic_load_explicit(&strategy->hand, memory_order_relaxed);
		unsigned int usage;

		buffer = descriptor(hand);
		usage = first_touch(&buffer->usage);
		if (++hand == opt.buffers) {
			hand = 0;
			strategy->laps++;
		}
		atomic_store_explicit(&strategy->hand, hand, memory_order_relaxed);
		if (buffer->pinned)
			continue;
		if (!usage)
			break;
		atomic_store_explicit(&buffer->usage, usage - 1, memory_order_relaxed);
	}
	atomic_store_explicit(&buffer->pinned, 1, memory_order_relaxed);
	spinlock_release(&strategy->lock);
	return buffer;
}

/* The global lock is taken only by whoever carries the hand past the end. */
static struct descriptor *from_sweep(void)
{
	uint64_t hand;

	do {
		hand = strategy->hand++;
		if (hand && hand % opt.buffers == 0) {
			spinlock_acquire(&strategy->lock);
			strategy->laps++;
			spinlock_release(&strategy->lock);
		}
	} while (!claim(descriptor(hand % opt.buffers), true));
	return descriptor(hand % opt.buffers);
}

struct descriptor *pool_get(int owner)
{
	static struct descriptor *(*const paths[])(void) = {
		[PATH_FREELIST] = from_freelist,
		[PATH_LOCKED_SWEEP] = from_locked_sweep,
		[PATH_SWEEP] = from_sweep,
	};
	struct descriptor *buffer = paths[opt.path]();

	if (atomic_exchange(&buffer->owner, owner))
		run_fail("integrity: a pinned buffer went to two backends");
	return buffer;
}

void pool_put(struct descriptor *buffer, int owner)
{
	if (atomic_exchange(&buffer->owner, 0) != owner)
		run_fail("integrity: a pinned buffer went to two backends");
	buffer->usage = random_usage();
	buffer->pinned = 0;
}

/* Once a lap, forget the page table entries, as a fresh fork would. */
void pool_refault(void)
{
	if (!opt.refault || mapped_in_lap == strategy->laps)
		return;
	mapped_in_lap = strategy->laps;
	if (madvise(descriptors, mapping_size(), MADV_DONTNEED))
		run_fail("cannot drop page table entries (try --no-refault): %m");
}

void pool_create(void)
{
	strategy = run_alloc(sizeof(*strategy));
	descriptors = mapping_create();
	for (uint64_t i = 0; i < opt.buffers; i++) {
		descriptor(i)->next_free = i + 1 < opt.buffers ? i + 1 : END_OF_LIST;
		descriptor(i)->usage = random_usage();
	}
	mapping_verify(descriptors);
}

void pool_attach(void)
{
	uint64_t per_page = getpagesize() / opt.stride;

	/* The lock's own page is hot in a real server. */
	atomic_fetch_add(&strategy->laps, 0);
	if (!opt.prefault)
		return;

	/* The load maps the neighbouring pages too. Some CPUs fault again at the first store. */
	for (uint64_t i = 0; i < opt.buffers; i += per_page ?: 1) {
		first_touch(&descriptor(i)->usage);
		atomic_fetch_add(&descriptor(i)->usage, 0);
	}
	atomic_fetch_add(&descriptor(opt.buffers - 1)->usage, 0);
}

pid_t pool_lock_holder(void)
{
	return strategy->lock.holder;
}

uint64_t pool_lock_acquisitions(void)
{
	return strategy->lock.acquisitions;
}
