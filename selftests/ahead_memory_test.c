// SPDX-License-Identifier: GPL-2.0
/*
 * Memory that mapping ahead must leave alone, and memory that it must account
 * for. This changes settings for good, and one test needs the kernel 7.0-debug.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "fixture_base.h"
#include "lib/memory.h"
#include "lib/segment.h"

#define SIZE		(8 * MB)
#define HALF		(SIZE / 2)
#define HUGE_PAGE	(2 * MB)
#define MEMBER_CGROUP	TEST_CGROUP "/member"
#define STATUS		"/proc/self/status"

FIXTURE(member) {
	struct segment segment;
	long requests;
};

FIXTURE_SETUP(member)
{
	fixture_setup(_metadata);
	if (!DISRUPTIVE)
		SKIP(return, NOT_ASKED);
	pin_to(allowed_cpu(0));
	self->segment = segment_filled(SHM_MEMFD, SIZE);
	self->requests = shield_stat("ahead_requests");
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
}

FIXTURE_TEARDOWN(member)
{
	if (DISRUPTIVE)
		swap_stop();
	fixture_teardown(_metadata);
}

static char *map(struct __test_metadata *_metadata, int fd, int flags)
{
	char *base = mmap(NULL, SIZE, PROT_READ, flags, fd, 0);

	ASSERT_NE(MAP_FAILED, (void *)base);
	return base;
}

static void expect_left_alone(struct __test_metadata *_metadata, const char *base)
{
	long requests = shield_stat("ahead_requests");

	EXPECT_GT(sweep_slowly(base, HALF, STEP), 16);
	EXPECT_EQ(requests, shield_stat("ahead_requests"));
}

TEST_F_TIMEOUT(member, private_mapping_is_left_alone, SLOW)
{
	expect_left_alone(_metadata, map(_metadata, self->segment.fd, MAP_PRIVATE));
}

TEST_F_TIMEOUT(member, madv_random_is_left_alone, SLOW)
{
	ASSERT_EQ(0, madvise(self->segment.base, SIZE, MADV_RANDOM));
	expect_left_alone(_metadata, self->segment.base);
}

TEST_F_TIMEOUT(member, lock_on_fault_is_left_alone, SLOW)
{
	ASSERT_EQ(0, mlock2(self->segment.base, SIZE, MLOCK_ONFAULT));
	expect_left_alone(_metadata, self->segment.base);
}

TEST_F_TIMEOUT(member, userfaultfd_is_left_alone, SLOW)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register watched = {
		.range = { (uintptr_t)self->segment.base, SIZE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	ASSERT_EQ(0, ioctl(fd, UFFDIO_API, &api));
	ASSERT_EQ(0, ioctl(fd, UFFDIO_REGISTER, &watched));
	expect_left_alone(_metadata, self->segment.base);
}

TEST_F_TIMEOUT(member, real_time_member_is_left_alone, SLOW)
{
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	expect_left_alone(_metadata, self->segment.base);
}

/*
 * Fault at rising addresses, however much each fault maps. Where an older object
 * had the same address, some 30 faults pass before the first window.
 */
static void sweep_with_a_fault_at_each_step(char *base)
{
	for (size_t at = 0; at < HUGE_PAGE; at += STEP / 2) {
		madvise(base, HUGE_PAGE, MADV_DONTNEED);
		sweep_slowly(base + at, 1, STEP);
	}
}

TEST_F_TIMEOUT(member, file_on_disk_and_device_are_left_alone, SLOW)
{
	int file = open("/var/tmp", O_TMPFILE | O_RDWR, 0600), device = open("/dev/vda", O_RDONLY);

	ASSERT_EQ(0, ftruncate(file, SIZE));
	sweep_with_a_fault_at_each_step(map(_metadata, file, MAP_SHARED));
	sweep_with_a_fault_at_each_step(map(_metadata, device, MAP_SHARED));
	EXPECT_EQ(self->requests, shield_stat("ahead_requests"));
}

TEST_F_TIMEOUT(member, reserved_huge_pages_are_left_alone, SLOW)
{
	ASSERT_EQ(0, knob_set("/proc/sys/vm/nr_hugepages", "4"));
	sweep_with_a_fault_at_each_step(map(_metadata, -1,
					    MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB));
	EXPECT_EQ(self->requests, shield_stat("ahead_requests"));
}

TEST_F_TIMEOUT(member, transparent_huge_pages_are_left_alone, SLOW)
{
	long pages = shield_stat("ahead_pages");
	char *base;

	ASSERT_EQ(0, knob_set("/sys/kernel/mm/transparent_hugepage/shmem_enabled", "always"));
	base = map(_metadata, -1, MAP_SHARED | MAP_ANONYMOUS);
	ASSERT_EQ(0, madvise(base, SIZE, MADV_POPULATE_READ));
	ASSERT_EQ(0, madvise(base, SIZE, MADV_DONTNEED));
	ASSERT_GE(proc_number("/proc/meminfo", "ShmemHugePages:") * KB, SIZE);

	/* The last windows reach into the next huge page. */
	sweep_with_a_fault_at_each_step(base);
	EXPECT_GT(shield_stat("ahead_requests"), self->requests);
	EXPECT_EQ(pages, shield_stat("ahead_pages"));
	EXPECT_EQ(HUGE_PAGE, bytes_mapped(base, SIZE));
}

/* Returns the address of a fault that has had a long window mapped, in the second half. */
static char *sweep_to_a_window(struct __test_metadata *_metadata, const struct segment *segment)
{
	char *at = segment->base + HALF;

	sweep_slowly(segment->base, HALF, STEP);
	while (!sweep_slowly(at, 1, STEP))
		at += STEP;
	ASSERT_EQ(MB / 2, bytes_mapped(at, MB / 2));
	return at;
}

TEST_F_TIMEOUT(member, pages_dropped_on_purpose_stay_dropped, SLOW)
{
	char *at = sweep_to_a_window(_metadata, &self->segment);

	segment_unmap_pages(&self->segment);
	EXPECT_EQ(1, sweep_slowly(at + STEP, 1, STEP));
	EXPECT_LE(bytes_mapped(self->segment.base, SIZE), STEP);
}

TEST_F_TIMEOUT(member, mapped_pages_count_in_rss, SLOW)
{
	long before_kb = proc_number(STATUS, "RssShmem:");
	char *at = sweep_to_a_window(_metadata, &self->segment);

	EXPECT_GE((proc_number(STATUS, "RssShmem:") - before_kb) * KB,
		  at - self->segment.base + MB / 4);
}

TEST_F_TIMEOUT(member, swapped_pages_stay_in_swap, SLOW)
{
	const size_t length = 2 * MB;
	char *swapped = self->segment.base + HALF;
	long read_back;

	swap_start();
	ASSERT_EQ(0, madvise(swapped, length, MADV_POPULATE_READ));
	for (int tries = 0; tries < 10 && bytes_resident(swapped, length); tries++)
		ASSERT_EQ(0, madvise(swapped, length, MADV_PAGEOUT));
	ASSERT_EQ(0, bytes_resident(swapped, length));
	segment_unmap_pages(&self->segment);
	read_back = proc_number("/proc/vmstat", "pswpin");

	sweep_slowly(self->segment.base, HALF, STEP);
	EXPECT_GT(shield_stat("ahead_requests"), self->requests);
	EXPECT_EQ(0, bytes_resident(swapped, length));
	EXPECT_EQ(read_back, proc_number("/proc/vmstat", "pswpin"));
}

/* A fault would clear them, which takes time that nobody has asked for. */
TEST_F_TIMEOUT(member, preallocated_pages_stay_untouched, SLOW)
{
	ASSERT_EQ(0, ftruncate(self->segment.fd, HALF));
	ASSERT_EQ(0, fallocate(self->segment.fd, 0, HALF, HALF));
	sweep_slowly(self->segment.base, HALF, STEP);
	EXPECT_GT(shield_stat("ahead_requests"), self->requests);
	EXPECT_EQ(0, bytes_resident(self->segment.base + HALF, HALF));
}

#define SPARSE_SIZE (128 * MB)
#define SPARSE_STEP (256 * KB)

/* One page at each aligned step: many page tables for little memory. */
static char *sparse_segment(void)
{
	struct segment segment = segment_make(SHM_MEMFD, SPARSE_SIZE + SPARSE_STEP);
	size_t first = -(uintptr_t)segment.base % SPARSE_STEP;

	for (size_t at = SPARSE_SIZE; at; at -= SPARSE_STEP)
		segment_fill(&segment, first + at - SPARSE_STEP, getpagesize());
	/* This frees the page tables, which dropping the pages may not. */
	if (mmap(segment.base, segment.size, PROT_READ, MAP_SHARED | MAP_FIXED, segment.fd, 0) ==
	    MAP_FAILED)
		err(1, "mmap");
	return segment.base + first;
}

TEST_F_TIMEOUT(member, page_tables_follow_the_sweep_and_not_the_segment, SLOW)
{
	char *base = sparse_segment();
	long before_kb = proc_number(STATUS, "VmPTE:");

	sweep_slowly(base, 16 * MB, SPARSE_STEP);
	EXPECT_GT(shield_stat("ahead_requests"), self->requests);
	/* Eight for the sweep, two for the last window, and some for alignment. */
	EXPECT_LE((proc_number(STATUS, "VmPTE:") - before_kb) * KB, 14 * getpagesize());
}

static void enter_cgroup(struct __test_metadata *_metadata)
{
	memory_control_below("");
	memory_control_below(TEST_CGROUP);
	ASSERT_EQ(0, cgroup_make(MEMBER_CGROUP));
	ASSERT_EQ(0, cgroup_write(MEMBER_CGROUP, "cgroup.procs", getpid()));
}

TEST_F_TIMEOUT(member, page_tables_are_charged_to_its_cgroup, SLOW)
{
	long tables = -shield_stat("ahead_page_tables"), charged = 0;
	char *base = sparse_segment();

	enter_cgroup(_metadata);
	sweep_slowly(base, SPARSE_SIZE, SPARSE_STEP);
	tables += shield_stat("ahead_page_tables");
	ASSERT_GT(tables, 32);

	/* The kernel sums these statistics every two seconds. */
	for (int tries = 0; tries < 100 && charged < tables; tries++, usleep(100000))
		charged = cgroup_number(MEMBER_CGROUP, "memory.stat", "pagetables") / getpagesize();
	EXPECT_GE(charged, tables);
}

static void check_limit(struct __test_metadata *_metadata, const char *cgroup, const char *file)
{
	long tables = shield_stat("ahead_page_tables");
	long dropped = shield_stat("ahead_dropped_memory");
	char *base = sparse_segment();

	enter_cgroup(_metadata);
	ASSERT_EQ(0, cgroup_write(cgroup, file, MB));
	sweep_slowly(base, 16 * MB, SPARSE_STEP);
	EXPECT_GT(shield_stat("ahead_dropped_memory"), dropped);
	EXPECT_EQ(tables, shield_stat("ahead_page_tables"));
	EXPECT_EQ(0, cgroup_number(cgroup, "memory.events", "oom"));
	ASSERT_EQ(0, cgroup_write("", "cgroup.procs", getpid()));
}

TEST_F_TIMEOUT(member, no_page_table_near_memory_max, SLOW)
{
	check_limit(_metadata, MEMBER_CGROUP, "memory.max");
}

TEST_F_TIMEOUT(member, no_page_table_near_a_parents_memory_high, SLOW)
{
	check_limit(_metadata, TEST_CGROUP, "memory.high");
}
