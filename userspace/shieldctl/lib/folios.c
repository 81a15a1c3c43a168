// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <stdint.h>
#include <unistd.h>

#include "folios.h"
#include "text.h"

#define PAGEMAP_FRAME	0x007fffffffffffffULL
#define PAGEMAP_PRESENT	0x8000000000000000ULL

static uint64_t entry_of(int fd, uint64_t index)
{
	uint64_t entry;

	return pread(fd, &entry, sizeof(entry), index * sizeof(entry)) == sizeof(entry) ? entry : 0;
}

/*
 * A folio is aligned to its size. So if the page in the middle of an aligned
 * block is the tail of a folio, that folio has the whole block.
 */
double folios_huge_share(pid_t pid, unsigned long start, long long size_kb)
{
	int pagemap = open(text_format("/proc/%d/pagemap", pid), O_RDONLY | O_CLOEXEC);
	int flags = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	uint64_t block = FOLIO_KB * 1024 / getpagesize(), first = start / getpagesize();
	long mapped = 0, huge = 0;

	for (long long i = 0; i < size_kb / FOLIO_KB; i++) {
		uint64_t entry = entry_of(pagemap, first + i * block);
		uint64_t middle = (entry & PAGEMAP_FRAME) / block * block + block / 2;

		if (!(entry & PAGEMAP_PRESENT) || !(entry & PAGEMAP_FRAME))
			continue;
		mapped++;
		huge += entry_of(flags, middle) >> KPF_COMPOUND_TAIL & 1;
	}
	close(pagemap);
	close(flags);
	return mapped ? (double)huge / mapped : 0;
}
