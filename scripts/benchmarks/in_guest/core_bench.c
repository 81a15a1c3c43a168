// SPDX-License-Identifier: GPL-2.0
/*
 * Print, as JSON, the nanoseconds that the regression's two ingredients take:
 * a fault on resident shared memory, and a swap on a line that two CPUs want.
 * It needs no privilege, so real cores can be set beside the simulated ones.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/actors.h"
#include "lib/machine.h"

#define ROUNDS		5
#define SEGMENT_SIZE	(64 << 20)
#define SWAPS		2000000
/* The kernel's default fault_around_bytes, so that every touch is a fault. */
#define STRIDE		(64 << 10)

static atomic_char *segment;
static atomic_int lock_word;
static pthread_barrier_t start_line;

static long faults_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

/* A read maps the pages around it too, and a write does not. */
static double fault_ns(bool write)
{
	double start;
	long before;

	if (madvise(segment, SEGMENT_SIZE, MADV_DONTNEED))
		err(1, "madvise");
	before = faults_so_far();
	start = seconds_now();
	for (size_t at = 0; at < SEGMENT_SIZE; at += STRIDE) {
		if (write)
			atomic_store_explicit(&segment[at], 1, memory_order_relaxed);
		else if (!segment[at])
			errx(1, "the segment has lost its contents");
	}
	return (seconds_now() - start) * 1e9 / (faults_so_far() - before);
}

static void *swap_on(void *nth_cpu)
{
	pin_to(allowed_cpu((long)nth_cpu));
	pthread_barrier_wait(&start_line);
	for (long i = 0; i < SWAPS; i++)
		atomic_exchange(&lock_word, 1);
	return NULL;
}

/* Returns how often the line serves a swap, whoever asks for it. */
static double swap_ns(bool contended)
{
	int cpus = contended ? 2 : 1;
	pthread_t threads[2];
	double start;

	pthread_barrier_init(&start_line, NULL, cpus + 1);
	for (long n = 0; n < cpus; n++)
		pthread_create(&threads[n], NULL, swap_on, (void *)n);
	start = seconds_now();
	pthread_barrier_wait(&start_line);
	for (int n = 0; n < cpus; n++)
		pthread_join(threads[n], NULL);
	pthread_barrier_destroy(&start_line);
	return (seconds_now() - start) * 1e9 / SWAPS / cpus;
}

static void print_rounds(const char *name, double (*measure)(bool), bool how, const char *end)
{
	printf("\"%s\": [", name);
	for (int round = 0; round < ROUNDS; round++)
		printf("%s%.1f", round ? ", " : "", measure(how));
	printf("]%s\n", end);
}

int main(void)
{
	if (allowed_cpu_count() < 2)
		errx(1, "needs two CPUs");
	segment = mmap(NULL, SEGMENT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (segment == MAP_FAILED)
		err(1, "mmap");
	/* This fails only on a kernel that has no huge pages anyway. */
	madvise(segment, SEGMENT_SIZE, MADV_NOHUGEPAGE);
	memset((void *)segment, 1, SEGMENT_SIZE);

	printf("{");
	print_rounds("fault_around", fault_ns, false, ",");
	print_rounds("fault", fault_ns, true, ",");
	print_rounds("swap", swap_ns, false, ",");
	print_rounds("contended_swap", swap_ns, true, "}");
	return 0;
}
