// SPDX-License-Identifier: GPL-2.0
/*
 * Find sweeps in members' faults.
 *
 * A site is one instruction on one object of shared memory, in all processes
 * together. Its front is the highest offset that it has lately faulted at. A
 * fault a little beyond the front scores a point, and one a little behind loses
 * a point. A fault far from the front halves a sweep's score, and starts any
 * other site afresh. A site with SWEEP_SCORE points is a sweep.
 *
 * A fault in a sweep opens a window, to the end of the page table that the fault
 * has made sure of. accounts.c decides how much of it the process is given.
 *
 * A sweep that jumps back and starts again is a ring, such as a log's buffer, if
 * its lap fits in ahead_kb. Each process visits it at scattered places, but in
 * time it comes to every page.
 *
 * The sites are hints. They hold no reference and take no lock, and a race or a
 * collision costs a fault or one needless window.
 */
#include <linux/hash.h>

#include "entries.h"
#include "state.h"
#include "sweeps.h"

#define SWEEP_SCORE	8
#define HIGHEST_SCORE	32
#define MOST_VOTES	8
/* "A little": four fault-arounds. */
#define NEAR		SZ_256K
/* A page table with 4 kB pages, and a part of one with larger pages. */
#define LONGEST		SZ_2M

#define SET_BITS	8
#define SITES_PER_SET	4

/* Its offsets are in the object. */
struct ps_site {
	u64 key;
	unsigned long used;	/* in jiffies */
	unsigned int score;
	u64 origin;		/* where the front started */
	u64 front;
	u64 reach;		/* the end of the front's window: faults resume there */
	u64 lap_end;		/* the reach when a sweep last jumped back */
	int around;		/* above 0: its faults map whole blocks, as most reads do */
};

static struct ps_site sites[1 << SET_BITS][SITES_PER_SET];

static u64 offset_in_object(struct vm_area_struct *vma, unsigned long address)
{
	return PFN_PHYS(vma->vm_pgoff) + address - vma->vm_start;
}

/*
 * By its place in its file, an instruction is the same in every process. The
 * generation tells an object from an earlier one at the same address.
 */
static u64 site_key(struct vm_area_struct *vma, unsigned long ip)
{
	struct vm_area_struct *code = vma_lookup(vma->vm_mm, ip);
	struct inode *object = vma->vm_file->f_mapping->host;

	return ((unsigned long)object + object->i_generation) * GOLDEN_RATIO_64 +
	       (code ? offset_in_object(code, ip) : ip);
}

static void start_afresh(struct ps_site *site, u64 offset)
{
	WRITE_ONCE(site->origin, offset);
	WRITE_ONCE(site->front, offset);
	WRITE_ONCE(site->reach, 0);
	WRITE_ONCE(site->score, 0);
}

/* A new site takes the place of the one that has been idle longest. */
static struct ps_site *find_site(u64 key, u64 offset)
{
	struct ps_site *set = sites[hash_64(key, SET_BITS)], *oldest = set;

	for (struct ps_site *site = set; site < set + SITES_PER_SET; site++) {
		if (READ_ONCE(site->key) == key)
			return site;
		if (READ_ONCE(site->used) < READ_ONCE(oldest->used))
			oldest = site;
	}
	WRITE_ONCE(oldest->key, key);
	WRITE_ONCE(oldest->lap_end, 0);
	WRITE_ONCE(oldest->around, 0);
	start_afresh(oldest, offset);
	return oldest;
}

static void note_jump(struct ps_site *site, u64 offset, u64 reach)
{
	unsigned int score = READ_ONCE(site->score);

	if (score < SWEEP_SCORE) {
		start_afresh(site, offset);
		return;
	}
	if (offset < READ_ONCE(site->front))
		WRITE_ONCE(site->lap_end, reach);
	WRITE_ONCE(site->score, score / 2);
}

/* Returns the new score, or 0 if this fault is no part of a sweep. */
static unsigned int score_fault(struct ps_site *site, u64 offset)
{
	u64 front = READ_ONCE(site->front), reach = max(front, READ_ONCE(site->reach));
	unsigned int score = READ_ONCE(site->score);

	if (offset > front && offset <= reach + NEAR) {
		WRITE_ONCE(site->front, offset);
		score = min(score + 1, HIGHEST_SCORE);
	} else if (offset <= front && front - offset <= NEAR && score) {
		score -= offset < front;
	} else {
		note_jump(site, offset, reach);
		return 0;
	}
	WRITE_ONCE(site->score, score);
	return score;
}

/*
 * The hook cannot see whether a fault was a read, so each one votes by what is
 * mapped now. One alone could mislead: fault-around passes over locked pages,
 * and a writer may have come this way before.
 */
static void vote_on_fault_around(struct ps_site *site, struct mm_struct *mm, unsigned long address)
{
	unsigned long block = ALIGN_DOWN(address, PS_BLOCK_SIZE), end = block + PS_BLOCK_SIZE;
	unsigned long empty = ps_entries_read(mm, block, end).empty;
	unsigned long next = min(address + PAGE_SIZE, end - 1);
	bool around = 2 * hweight_long(empty) < PHYS_PFN(PS_BLOCK_SIZE) &&
		      !(empty & ps_batch_bits(next, next + 1));
	int votes = READ_ONCE(site->around) + (around ? 1 : -1);

	WRITE_ONCE(site->around, clamp(votes, -MOST_VOTES, MOST_VOTES));
}

static bool is_ring(const struct ps_site *site, u64 offset)
{
	u64 lap_end = READ_ONCE(site->lap_end);

	/* A lap's last window may overshoot it. */
	return offset < lap_end && lap_end - READ_ONCE(site->origin) <= ps_ahead_bytes() + LONGEST;
}

/**
 * ps_sweeps_fault() - learn from a member's fault
 * @vma: from ps_find_area()
 * @ip: the user instruction that faulted
 * @address: the address that it touched
 * @window: filled in if the fault is in a sweep
 *
 * Context: The faulting task, with preemption off and mmap_lock held.
 * Return: Whether it is.
 */
bool ps_sweeps_fault(struct vm_area_struct *vma, unsigned long ip, unsigned long address,
		     struct ps_window *window)
{
	u64 offset = offset_in_object(vma, address);
	struct ps_site *site = find_site(site_key(vma, ip), offset);
	unsigned int score = score_fault(site, offset);

	WRITE_ONCE(site->used, jiffies);
	if (score)
		vote_on_fault_around(site, vma->vm_mm, address);
	if (score < SWEEP_SCORE)
		return false;

	window->site = site;
	window->start = PAGE_ALIGN_DOWN(address);
	window->end = min(ALIGN(address + 1, LONGEST), vma->vm_end);
	window->is_ring = is_ring(site, offset);
	window->faults_around = READ_ONCE(site->around) > 0;
	WRITE_ONCE(site->reach, max(READ_ONCE(site->reach), offset_in_object(vma, window->end)));
	return true;
}
