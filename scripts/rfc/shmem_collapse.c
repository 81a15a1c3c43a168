// SPDX-License-Identifier: GPL-2.0
/*
 * MADV_COLLAPSE ignores shmem_enabled=never, but cannot move a mapping. So a
 * shared anonymous mapping has to be aligned when it is made, whatever that
 * setting says.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <linux/mman.h>
#include <string.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "vm_util.h"

#define SHMEM_ENABLED "/sys/kernel/mm/transparent_hugepage/shmem_enabled"

/* Side by side, only one of them could be aligned by chance. */
#define MAPPINGS 4

static bool shmem_thp_is_denied(void)
{
	FILE *file = fopen(SHMEM_ENABLED, "r");
	char modes[128];
	bool denied;

	if (!file)
		return true;
	denied = fgets(modes, sizeof(modes), file) && strstr(modes, "[deny]");
	fclose(file);
	return denied;
}

TEST(shared_anonymous_mappings_can_be_collapsed)
{
	size_t huge = read_pmd_pagesize();
	size_t length = huge + getpagesize();

	if (!huge || shmem_thp_is_denied())
		SKIP(return, "needs THP for shmem");
	if (sizeof(void *) < 8)
		SKIP(return, "32-bit tasks have no address space to spare");

	for (int i = 0; i < MAPPINGS; i++) {
		char *memory = mmap(NULL, length, PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
		int failed;

		ASSERT_NE(memory, MAP_FAILED);
		EXPECT_EQ((uintptr_t)memory % huge, 0);

		memset(memory, 'x', length);
		failed = madvise(memory, huge, MADV_COLLAPSE);
		if (failed && (errno == ENOMEM || errno == EAGAIN))
			SKIP(return, "no huge page to be had: %s", strerror(errno));
		ASSERT_EQ(failed, 0)
			TH_LOG("MADV_COLLAPSE: %s", strerror(errno));
		EXPECT_TRUE(check_huge_shmem(memory, huge, 1, huge));
		EXPECT_EQ(memory[huge - 1], 'x');
	}
}

TEST_HARNESS_MAIN
