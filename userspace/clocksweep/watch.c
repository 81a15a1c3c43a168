// SPDX-License-Identifier: GPL-2.0
/*
 * Notice being descheduled, without a system call, through rseq.
 *
 * The kernel clears rseq_cs when it switches away from a thread that is
 * outside the critical section. Ours is empty, so that is always.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "options.h"
#include "run.h"
#include "watch.h"

/* The ABI of Linux 7.0, spelled out because installed headers are often older. */
#define SIGNATURE		0x53053053
#define ORIGINAL_SIZE		32
#define PRCTL_SLICE		79
#define PRCTL_SLICE_SET		2
#define SYSCALL_SLICE_YIELD	471

static struct {
	alignas(256) uint32_t cpu_id_start;
	atomic_uint cpu_id;
	atomic_ulong rseq_cs;
	uint32_t flags;
	uint32_t node_id;
	uint32_t mm_cid;
	atomic_uchar slice_request;
	atomic_uchar slice_granted;
} area;

static struct {
	alignas(32) uint64_t version_and_flags;
	uint64_t start_ip;
	uint64_t post_commit_offset;
	uint64_t abort_ip;
} empty_section;

static const uint32_t signed_abort[2] = { SIGNATURE };

/* A thread has one registration, and glibc's can be too short for slices. */
void watch_take_over_from_libc(char **argv)
{
	static const char tunable[] = "glibc.pthread.rseq=0";
	const char *old = getenv("GLIBC_TUNABLES");
	char *new, *self = realpath("/proc/self/exe", NULL);

	if (old && strstr(old, tunable)) {
		free(self);
		return;
	}
	if (self && asprintf(&new, "%s%s%s", old ?: "", old ? ":" : "", tunable) > 0 &&
	    !setenv("GLIBC_TUNABLES", new, 1))
		execv(self, argv);
	err(1, "cannot restart with GLIBC_TUNABLES=%s", tunable);
}

void watch_register(void)
{
	empty_section.start_ip = (uintptr_t)signed_abort;
	empty_section.abort_ip = (uintptr_t)&signed_abort[1];

	if (syscall(SYS_rseq, &area, sizeof(area), 0, SIGNATURE) &&
	    syscall(SYS_rseq, &area, ORIGINAL_SIZE, 0, SIGNATURE))
		run_fail("cannot count preemptions without rseq: %m");
	if (opt.rseq_slice && prctl(PRCTL_SLICE, PRCTL_SLICE_SET, 1, 0, 0))
		run_fail("--rseq-slice needs a kernel with CONFIG_RSEQ_SLICE_EXTENSION: %m");
}

void watch_begin(void)
{
	atomic_store_explicit(&area.rseq_cs, (uintptr_t)&empty_section, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
}

/* Returns whether the thread was descheduled since watch_begin(). */
bool watch_end(void)
{
	atomic_signal_fence(memory_order_seq_cst);
	return !atomic_load_explicit(&area.rseq_cs, memory_order_relaxed);
}

unsigned int watch_cpu(void)
{
	return area.cpu_id;
}

void watch_request_slice(void)
{
	if (opt.rseq_slice)
		area.slice_request = 1;
}

void watch_return_slice(void)
{
	if (!opt.rseq_slice)
		return;
	area.slice_request = 0;
	if (area.slice_granted)
		syscall(SYSCALL_SLICE_YIELD);
}
