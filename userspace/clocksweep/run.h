/* SPDX-License-Identifier: GPL-2.0 */
/* What the processes of one run share, apart from the pool. */
#ifndef CLOCKSWEEP_RUN_H
#define CLOCKSWEEP_RUN_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>

#include "latency.h"

enum phase { PHASE_SETUP, PHASE_RUN, PHASE_STOP };

struct backend_counts {
	alignas(128) uint64_t served;
	uint64_t acquisitions;
	uint64_t holder_preemptions;
	uint64_t sleeps;
	uint64_t spin_ns;
	uint64_t cpu_ns;
	uint64_t faults;
	uint64_t faults_under_lock;
};

struct client_counts {
	alignas(128) uint64_t replies;
	uint64_t in_time;
	uint64_t latency[LATENCY_BUCKETS];
};

struct run {
	atomic_int phase;
	atomic_ulong ready;
	atomic_flag failed;
	char error[512];
	struct backend_counts *backends;
	struct client_counts *clients;
};

extern struct run *run;

/* In a backend, its own counts. */
extern struct backend_counts *counts;

void run_create(void);
void *run_alloc(size_t size);

/* End a child. The parent prints the first child's reason only. */
noreturn void run_fail(const char *format, ...);

#endif
