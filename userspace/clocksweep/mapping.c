// SPDX-License-Identifier: GPL-2.0
/* The descriptors' shared memory, on exactly the kind of page asked for. */
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mapping.h"
#include "options.h"

static int page_shift(void)
{
	return opt.pages == PAGES_1G ? 30 : 21;
}

static size_t page_size(void)
{
	size_t small = getpagesize();

	if (opt.pages == PAGES_SMALL)
		return small;
	/* A transparent huge page replaces one page table: 2 MB, or 32 MB with 16 kB pages. */
	if (opt.pages == PAGES_THP)
		return small * (small / sizeof(uint64_t));
	return 1UL << page_shift();
}

size_t mapping_size(void)
{
	size_t page = page_size();

	return (opt.buffers * opt.stride + page - 1) / page * page;
}

void *mapping_create(void)
{
	bool hugetlb = opt.pages == PAGES_2M || opt.pages == PAGES_1G;
	int flags = hugetlb ? MAP_HUGETLB | page_shift() << MAP_HUGE_SHIFT : 0;
	size_t size = mapping_size();
	void *start;

	/* One would be 512 MB, which is more than the page cache can hold in a piece. */
	if (opt.pages == PAGES_THP && getpagesize() >= 65536)
		errx(1, "--pages thp: with 64 kB pages, shared memory has no THP; use --pages 2m");
	start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | flags, -1, 0);
	if (start == MAP_FAILED && hugetlb)
		err(1, "--pages %s needs %zu free huge pages in %s/hugepages-%lukB",
		    pages_names[opt.pages], size >> page_shift(), "/sys/kernel/mm/hugepages",
		    1UL << (page_shift() - 10));
	if (start == MAP_FAILED)
		err(1, "cannot map %zu bytes for --buffers times --stride", size);

	/* These fail only without THP, which mapping_verify() then reports. */
	if (!hugetlb)
		madvise(start, size, opt.pages == PAGES_THP ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return start;
}

/* THP is only advice, so see what came of it once the memory is in use. */
void mapping_verify(const void *start)
{
	unsigned long from, to, huge_kb = 0;
	bool ours = false;
	char line[512];
	FILE *smaps;

	if (opt.pages != PAGES_THP)
		return;
	smaps = fopen("/proc/self/smaps", "r");
	if (!smaps)
		err(1, "/proc/self/smaps");
	while (fgets(line, sizeof(line), smaps)) {
		if (sscanf(line, "%lx-%lx ", &from, &to) == 2)
			ours = from == (unsigned long)start;
		else if (ours && sscanf(line, "ShmemPmdMapped: %lu", &huge_kb) == 1)
			break;
	}
	fclose(smaps);
	if (huge_kb * 1024 < mapping_size())
		errx(1, "--pages thp got huge pages for %lu of %zu kB: write 'advise' to %s",
		     huge_kb, mapping_size() / 1024,
		     "/sys/kernel/mm/transparent_hugepage/shmem_enabled");
}
