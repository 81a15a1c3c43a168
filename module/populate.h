/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_POPULATE_H
#define _PS_POPULATE_H

#include <linux/mm.h>

#include "stats.h"

/* Addresses in one process, and the shared object that is expected there. */
struct ps_range {
	const struct address_space *object;	/* only ever compared */
	unsigned long start;
	unsigned long end;
};

/*
 * Whether a mapping with these flags may be mapped ahead. The owners of the
 * refused kinds have said which pages they want, or want to see each fault.
 */
static inline bool ps_flags_allow_ahead(vm_flags_t flags)
{
	const vm_flags_t needed = VM_SHARED | VM_READ;
	const vm_flags_t refused = VM_RAND_READ | VM_LOCKED | VM_HUGETLB | VM_IO | VM_PFNMAP |
				   VM_MIXEDMAP | VM_UFFD_MISSING | VM_UFFD_WP | VM_UFFD_MINOR;

	return (flags & (needed | refused)) == needed;
}

enum ps_stat ps_populate(struct mm_struct *mm, struct ps_range *range, unsigned long *pages);

#endif
