// SPDX-License-Identifier: GPL-2.0
/*
 * Map the resident pages of shared memory into a page table that a process has.
 *
 * The pages are mapped by filemap_map_pages(), which is fault-around itself. It
 * takes only pages that are in memory, up to date and unlocked, it fills only
 * empty entries, and it neither allocates nor sleeps. So it cannot fill a hole,
 * read from swap, replace an entry or make a table, whatever races with it.
 */
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>

#include "entries.h"
#include "populate.h"

/* How often to ask again in vain for pages that others have locked. */
#define RETRIES		2

#define NEEDED_FLAGS	(VM_MAYSHARE | VM_READ)
/* Any other flag, even one that a later kernel adds, may ask to see each fault. */
#define HARMLESS_FLAGS	(VM_SHARED | VM_WRITE | VM_MAYREAD | VM_MAYWRITE | VM_MAYEXEC | \
			 VM_ACCOUNT | VM_NORESERVE | VM_DONTCOPY | VM_DONTDUMP | VM_SOFTDIRTY | \
			 VM_HUGEPAGE | VM_NOHUGEPAGE | VM_SEQ_READ | VM_SEALED | VM_MTE_ALLOWED)

/* vm_flags is the first word of them. */
static_assert(NUM_VMA_FLAG_BITS == BITS_PER_LONG);

/**
 * ps_find_area() - look up a mapping that pages may be mapped into
 * @mm: the address space
 * @address: an address in it
 *
 * Context: Any, with mmap_lock held.
 * Return: The mapping at @address, or NULL if there is none or it is to be left alone.
 */
struct vm_area_struct *ps_find_area(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma = vma_lookup(mm, address);

	if (!vma || (vma->vm_flags & ~HARMLESS_FLAGS) != NEEDED_FLAGS)
		return NULL;
	if (!vma->vm_file || !shmem_mapping(vma->vm_file->f_mapping))
		return NULL;
	/* It takes a write fault to move the times of a file, which others see by its name. */
	if ((vma->vm_flags & VM_SHARED) && READ_ONCE(vma->vm_file->f_mapping->host->i_nlink))
		return NULL;
	return vma;
}

/**
 * ps_is_all_holes() - tell whether a range has no page at all
 * @vma: from ps_find_area()
 * @start: within @vma, or its end
 * @end: likewise
 *
 * Context: Any, with mmap_lock held.
 * Return: Whether it is all holes.
 */
bool ps_is_all_holes(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	pgoff_t from = linear_page_index(vma, start), to = linear_page_index(vma, end - 1);

	return start >= end || !xa_find(&vma->vm_file->f_mapping->i_pages, &from, to, XA_PRESENT);
}

/*
 * Returns whether the pages were tried. A large folio at either end is refused,
 * because the kernel would map all of it. Also, Linux 7.0 can step backwards, out
 * of the page table, if its walk begins inside one that is being split. So the
 * first folio must stay small: our reference keeps a collapse away, and the
 * inode's lock keeps truncation away.
 */
static bool map_small_folios(struct vm_area_struct *vma, pmd_t *pmd, unsigned long first,
			     unsigned long last)
{
	struct address_space *object = vma->vm_file->f_mapping;
	struct vm_fault vmf = { .vma = vma, .flags = FAULT_FLAG_REMOTE, .pmd = pmd };
	pgoff_t from = linear_page_index(vma, first), to = linear_page_index(vma, last);
	struct folio *folio;
	bool small;

	if (!xa_find(&object->i_pages, &from, to, XA_PRESENT))
		return false;
	folio = filemap_get_folio(object, from);
	if (IS_ERR(folio))
		return false;
	small = !folio_test_large(folio) && !xa_get_order(&object->i_pages, to);
	if (small)
		filemap_map_pages(&vmf, from, to);
	folio_put(folio);
	return small;
}

/**
 * ps_populate() - map the resident pages of a range, and leave them marked as unused
 * @vma: from ps_find_area()
 * @start: within @vma
 * @end: within @vma, and the same batch
 * @tried: set to the number of entries that were empty
 *
 * Context: Preemption off, with mmap_lock held. It waits for no lock but the table's.
 * Return: The number of pages that were mapped, or -EBUSY if the object is being changed.
 */
int ps_populate(struct vm_area_struct *vma, unsigned long start, unsigned long end, int *tried)
{
	struct ps_entries wanted = ps_entries_read(vma->vm_mm, start, end);
	unsigned long batch = ALIGN_DOWN(start, PS_BATCH_SIZE), left = wanted.empty;
	struct inode *inode = vma->vm_file->f_mapping->host;

	lockdep_assert_preemption_disabled();

	*tried = hweight_long(left);
	if (!left)
		return 0;
	if (!inode_trylock_shared(inode))
		return -EBUSY;
	for (int in_vain = 0; left && in_vain < RETRIES;) {
		unsigned long first = batch + __ffs(left) * PAGE_SIZE, before = left;
		unsigned long last = batch + __fls(left) * PAGE_SIZE;

		if (!map_small_folios(vma, wanted.pmd, first, last))
			break;
		left &= ps_entries_read(vma->vm_mm, first, last + PAGE_SIZE).empty;
		in_vain += left == before;
	}
	inode_unlock_shared(inode);

	ps_entries_mark_unused(vma->vm_mm, wanted.pmd, batch, wanted.empty & ~left);
	return hweight_long(wanted.empty & ~left);
}
