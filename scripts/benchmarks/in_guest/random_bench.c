// SPDX-License-Identifier: GPL-2.0
/*
 * Read blocks of a large, resident segment of shared memory at random, from a
 * new process on each CPU. Nearly every read faults, and no fault can be
 * foreseen. Print the reads in a second.
 */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/actors.h"
#include "lib/machine.h"

#define SEGMENT_BYTES	(2UL << 30)
#define BLOCK_BYTES	8192
#define READS		4000

static uint64_t *segment;
static pthread_barrier_t *gate;

static void *map_shared(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static uint64_t read_block(size_t number)
{
	const uint64_t *word = segment + number * BLOCK_BYTES / sizeof(*word);
	uint64_t sum = 0;

	for (size_t i = 0; i < BLOCK_BYTES / sizeof(*word); i++)
		sum += word[i];
	return sum;
}

static void reader(int number)
{
	uint64_t sum = 0;

	pin_to(allowed_cpu(number));
	srandom(number + 1);
	pthread_barrier_wait(gate);
	for (int i = 0; i < READS; i++)
		sum += read_block(random() % (SEGMENT_BYTES / BLOCK_BYTES));
	pthread_barrier_wait(gate);
	_exit(sum != 0);
}

int main(void)
{
	int readers = allowed_cpu_count();
	pthread_barrierattr_t shared;
	double start;

	segment = map_shared(SEGMENT_BYTES);
	if (madvise(segment, SEGMENT_BYTES, MADV_POPULATE_WRITE))
		err(1, "cannot fill the segment");
	gate = map_shared(sizeof(*gate));
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(gate, &shared, readers + 1);

	for (int i = 0; i < readers; i++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child)
			reader(i);
	}
	start = seconds_now();
	pthread_barrier_wait(gate);
	pthread_barrier_wait(gate);
	printf("%.0f reads a second\n", readers * READS / (seconds_now() - start));
	while (wait(NULL) > 0)
		continue;
	return 0;
}
