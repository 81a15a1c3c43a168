// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

#include "segment.h"
#include "shield.h"

#define PRESENT_BIT	63
/* The workers get a tenth of a member's time. This leaves a margin. */
#define PRICE_FACTOR	12
/* A process earns the fixed price of a request in less than this. */
#define REQUEST_NS	2e6
/* After this long the module watches a member anew, whatever it has seen. */
#define REST_US		15000
/* For a debt that an earlier test has left. */
#define OLD_DEBT_NS	100e6

static int open_posix(void)
{
	char name[64];
	int fd;

	snprintf(name, sizeof(name), "/preempt_shield_test.%d", getpid());
	fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
	shm_unlink(name);
	return fd;
}

static void *attach_sysv(size_t size)
{
	int id = shmget(IPC_PRIVATE, size, 0600);
	void *base = shmat(id, NULL, 0);

	shmctl(id, IPC_RMID, NULL);
	return base;
}

struct segment segment_make(enum segment_kind kind, size_t size)
{
	struct segment segment = { .size = size, .fd = -1 };

	if (kind == SHM_POSIX || kind == SHM_MEMFD) {
		segment.fd = kind == SHM_POSIX ? open_posix() : memfd_create("test", MFD_CLOEXEC);
		if (segment.fd < 0 || ftruncate(segment.fd, size))
			err(1, "cannot make shared memory");
	}
	if (kind == SHM_SYSV)
		segment.base = attach_sysv(size);
	else
		segment.base = mmap(NULL, size, PROT_READ | PROT_WRITE,
				    MAP_SHARED | (segment.fd < 0 ? MAP_ANONYMOUS : 0),
				    segment.fd, 0);
	if (segment.base == MAP_FAILED)
		err(1, "cannot map shared memory");
	madvise(segment.base, size, MADV_NOHUGEPAGE);
	return segment;
}

/* Downwards, which is no sweep. */
void segment_fill(const struct segment *segment, size_t start, size_t length)
{
	for (size_t end = start + length; end > start; end -= getpagesize())
		*(size_t *)(segment->base + end - getpagesize()) = end;
	if (madvise(segment->base + start, length, MADV_DONTNEED))
		err(1, "madvise");
}

struct segment segment_filled(enum segment_kind kind, size_t size)
{
	struct segment segment = segment_make(kind, size);

	segment_fill(&segment, 0, size);
	return segment;
}

bool segment_holds(const struct segment *segment, size_t offset)
{
	return *(size_t *)(segment->base + offset) == offset + getpagesize();
}

void segment_unmap_pages(const struct segment *segment)
{
	if (madvise(segment->base, segment->size, MADV_DONTNEED))
		err(1, "madvise");
}

size_t bytes_mapped(const char *start, size_t length)
{
	size_t page = getpagesize(), count = length / page, found = 0;
	int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t *entries = calloc(count, sizeof(*entries));
	ssize_t size = count * sizeof(*entries);

	if (pread(fd, entries, size, (uintptr_t)start / page * sizeof(*entries)) != size)
		err(1, "/proc/self/pagemap");
	for (size_t i = 0; i < count; i++)
		found += entries[i] >> PRESENT_BIT ? page : 0;
	free(entries);
	close(fd);
	return found;
}

size_t bytes_resident(const char *start, size_t length)
{
	size_t page = getpagesize(), count = length / page, found = 0;
	unsigned char *entries = malloc(count);

	if (mincore((void *)start, length, entries))
		err(1, "mincore");
	for (size_t i = 0; i < count; i++)
		found += entries[i] & 1 ? page : 0;
	free(entries);
	return found;
}

[[gnu::noipa, gnu::section("touch_text")]]
char touch(const char *address)
{
	return atomic_load_explicit((const atomic_char *)address, memory_order_relaxed);
}

[[gnu::noipa]]
void poke(char *address, char value)
{
	atomic_store_explicit((atomic_char *)address, value, memory_order_relaxed);
}

static long faults_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

bool touch_faults(const char *address)
{
	long before = faults_so_far();

	touch(address);
	return faults_so_far() > before;
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static double owed_ns(void)
{
	return PRICE_FACTOR * (double)shield_stat("ahead_worker_ns") +
	       REQUEST_NS * shield_stat("ahead_requests") +
	       OLD_DEBT_NS * shield_stat("ahead_dropped_budget");
}

static void finish_and_pay(double owed_before)
{
	double until;

	do
		usleep(100);
	while (shield_requests_open());
	until = cpu_ns() + owed_ns() - owed_before;
	while (cpu_ns() < until)
		continue;
}

void let_workers_finish(void)
{
	finish_and_pay(owed_ns());
}

long sweep_slowly(const char *start, size_t length, size_t step)
{
	double owed = owed_ns();
	long faults = 0;

	usleep(REST_US);
	for (size_t at = 0; at < length; at += step) {
		if (!touch_faults(start + at))
			continue;
		faults++;
		finish_and_pay(owed);
		owed = owed_ns();
	}
	return faults;
}

void sweep_greedily(const struct segment *segment)
{
	for (size_t at = 0; at < segment->size; at += getpagesize())
		poke(segment->base + at, 1);
	segment_unmap_pages(segment);
}
