// SPDX-License-Identifier: GPL-2.0
/*
 * Map the resident pages of shared memory into another process.
 *
 * The pages are mapped by filemap_map_pages(), which is fault-around itself. It
 * takes only pages that are in memory, up to date and unlocked, it fills only
 * empty entries, and it neither allocates nor sleeps. So it cannot fill a hole,
 * read from swap or replace an entry, whatever races with it.
 *
 * It does need a page table, and no function that makes just that is exported.
 * A missing table is made by one real read fault, on a page that is held in
 * memory meanwhile. That is the only allocation here.
 */
#include <linux/memcontrol.h>
#include <linux/oom.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/shmem_fs.h>

#include "populate.h"

/* Mapped with preemption off: as many pages as fault-around takes by default. */
#define RUN_SIZE	(16 * PAGE_SIZE)
/* Mapped under one hold of mmap_lock. */
#define BATCH_SIZE	(4 * RUN_SIZE)
/* How often to ask again in vain for pages that others have locked. */
#define RETRIES		2
/* No page table is made within this share of a memory limit. */
#define HEADROOM(limit)	max((limit) / 32, SZ_1M / PAGE_SIZE)

/* Returns NULL if an upper table is missing. mmap_lock keeps those in place. */
static pmd_t *find_pmd(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgd = pgd_offset(mm, address);
	p4d_t *p4d;
	pud_t *pud;

	if (!pgd_present(pgdp_get(pgd)))
		return NULL;
	p4d = p4d_offset(pgd, address);
	if (!p4d_present(p4dp_get(p4d)))
		return NULL;
	pud = pud_offset(p4d, address);
	return pud_present(pudp_get(pud)) ? pmd_offset(pud, address) : NULL;
}

/* A table that is freed under mmap_lock held for reading waits for RCU. */
static unsigned int count_empty(pmd_t *pmd, unsigned long start, unsigned long end)
{
	unsigned int empty = 0;
	pmd_t table;
	pte_t *pte;

	guard(rcu)();
	table = pmdp_get_lockless(pmd);
	if (!pmd_present(table) || pmd_leaf(table))
		return 0;
	for (pte = pte_offset_kernel(&table, start); start < end; start += PAGE_SIZE)
		empty += pte_none(ptep_get_lockless(pte++));
	return empty;
}

/* Returns how many of the entries were filled. */
static unsigned int map_run(struct vm_area_struct *vma, pmd_t *pmd, unsigned long start,
			    unsigned long end)
{
	struct vm_fault vmf = {
		.vma = vma,
		.pgoff = linear_page_index(vma, start),
		.address = start,
		.real_address = start,
		.flags = FAULT_FLAG_REMOTE,
		.pmd = pmd,
	};
	unsigned int wanted = count_empty(pmd, start, end), left = wanted, in_vain = 0;

	while (left && in_vain < RETRIES) {
		unsigned int before = left;

		filemap_map_pages(&vmf, vmf.pgoff, linear_page_index(vma, end - 1));
		left = min(before, count_empty(pmd, start, end));
		in_vain += left == before;
	}
	return wanted - left;
}

static bool memory_is_short(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	for (; memcg; memcg = parent_mem_cgroup(memcg)) {
		struct page_counter *memory = &memcg->memory;
		unsigned long limit = min(READ_ONCE(memory->max), READ_ONCE(memory->high));

		if (page_counter_read(memory) + HEADROOM(limit) > limit)
			return true;
	}
#endif
	return si_mem_available() < HEADROOM(totalram_pages());
}

/*
 * The process's cgroup pays for the table. The allocation may neither reclaim
 * nor kill, so if the headroom goes in this instant, it overdraws by a table.
 */
static enum ps_stat fault_for_table(struct vm_area_struct *vma, unsigned long address)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(vma->vm_mm);
	vm_fault_t result = VM_FAULT_OOM;

	if (!memory_is_short(memcg)) {
		struct mem_cgroup *own_memcg = set_active_memcg(memcg);
		unsigned int own_flags = memalloc_noreclaim_save();

		result = handle_mm_fault(vma, address, FAULT_FLAG_REMOTE, NULL);
		memalloc_noreclaim_restore(own_flags);
		set_active_memcg(own_memcg);
	}
	mem_cgroup_put(memcg);

	if (result & VM_FAULT_ERROR)
		return result & VM_FAULT_OOM ? PS_AHEAD_DROPPED_MEMORY : PS_AHEAD_DROPPED_GONE;
	ps_stat_inc(PS_AHEAD_PAGE_TABLES);
	return PS_AHEAD_SERVED;
}

/*
 * Make the table for @address if its page is resident, and is no huge page,
 * which needs none. The inode's lock keeps truncation and hole punching away,
 * and our reference keeps reclaim away, so the fault finds that page.
 */
static enum ps_stat make_table(struct vm_area_struct *vma, unsigned long address)
{
	struct address_space *object = vma->vm_file->f_mapping;
	enum ps_stat outcome = PS_AHEAD_SERVED;
	struct folio *folio;

	if (!inode_trylock_shared(object->host))
		return PS_AHEAD_DROPPED_BUSY;
	folio = filemap_get_folio(object, linear_page_index(vma, address));
	if (!IS_ERR(folio)) {
		if (folio_test_uptodate(folio) && !folio_test_swapcache(folio) &&
		    folio_size(folio) < PMD_SIZE)
			outcome = fault_for_table(vma, address);
		folio_put(folio);
	}
	inode_unlock_shared(object->host);
	return outcome;
}

static bool has_table(pmd_t *pmd)
{
	return pmd && !pmd_none(pmdp_get_lockless(pmd));
}

/* Anything may have happened to the process since the last batch. */
static struct vm_area_struct *find_mapping(struct mm_struct *mm, const struct ps_range *range)
{
	struct vm_area_struct *vma = vma_lookup(mm, range->start);

	/* The OOM reaper has been here, or ours is the last reference. */
	if (check_stable_address_space(mm) || atomic_read(&mm->mm_users) == 1)
		return NULL;
	if (!vma || !ps_flags_allow_ahead(vma->vm_flags) || !vma->vm_file)
		return NULL;
	if (vma->vm_file->f_mapping != range->object || !shmem_mapping(vma->vm_file->f_mapping))
		return NULL;
	return vma;
}

static enum ps_stat map_batch(struct mm_struct *mm, struct ps_range *range, unsigned long *pages)
{
	struct vm_area_struct *vma = find_mapping(mm, range);
	unsigned long start = range->start, end;
	pmd_t *pmd;

	if (!vma)
		return PS_AHEAD_DROPPED_GONE;
	/* An aligned batch lies within one page table. */
	end = min3(range->end, vma->vm_end, ALIGN(start + 1, BATCH_SIZE));

	pmd = find_pmd(mm, start);
	if (!has_table(pmd)) {
		enum ps_stat outcome = make_table(vma, start);

		if (outcome != PS_AHEAD_SERVED)
			return outcome;
		pmd = find_pmd(mm, start);
		if (has_table(pmd))
			*pages += PHYS_PFN(end - start) - count_empty(pmd, start, end);
	}
	for (; has_table(pmd) && start < end; start += RUN_SIZE)
		*pages += map_run(vma, pmd, start, min(start + RUN_SIZE, end));
	range->start = end;
	return PS_AHEAD_SERVED;
}

/**
 * ps_populate() - map the resident pages of a range
 * @mm: the address space, which the caller has pinned with mmgrab()
 * @range: what to map. Its start is moved past what has been dealt with.
 * @pages: grows by the number of pages that were mapped
 *
 * Context: A worker. It waits for no lock of the process, and for no I/O.
 * Return: PS_AHEAD_SERVED, or the reason for dropping the rest of @range.
 */
enum ps_stat ps_populate(struct mm_struct *mm, struct ps_range *range, unsigned long *pages)
{
	enum ps_stat outcome = PS_AHEAD_SERVED;

	if (!mmget_not_zero(mm))
		return PS_AHEAD_DROPPED_GONE;

	while (outcome == PS_AHEAD_SERVED && range->start < range->end) {
		if (!mmap_read_trylock(mm)) {
			outcome = PS_AHEAD_DROPPED_BUSY;
			break;
		}
		outcome = map_batch(mm, range, pages);
		mmap_read_unlock(mm);
	}

	/* If the process has exited meanwhile, its teardown is not our work. */
	mmput_async(mm);
	return outcome;
}
