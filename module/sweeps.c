// SPDX-License-Identifier: GPL-2.0
/*
 * Find sweeps in members' faults, and choose how far to map ahead of them.
 *
 * A site is one instruction on one object of shared memory, in all processes
 * together. Its front is the highest offset that it has lately faulted at. A
 * fault a little beyond the front scores a point, and one a little behind loses
 * a point. A fault far from the front halves a sweep's score, and starts any
 * other site afresh. A site with SWEEP_SCORE points is a sweep.
 *
 * A process that faults in a sweep is a follower, and has a window of its own.
 * If its next fault is near the end of that window, the window was of use, and
 * the next is four times as long, up to ahead_kb. If that fault is far from the
 * end, the next is a quarter as long, or none. A fault within the window changes
 * nothing: the page is a hole, or the process has dropped it on purpose.
 *
 * A new follower starts with no window, unless the sweep is crowded: many
 * processes fault on each page, so they are likely to queue for a lock, and
 * every step of growth would cost each of them another fault under it. Then the
 * first window is in proportion to the process's age, because one that has just
 * started may be about to exit. A window is cut short by up to half, at random,
 * so that a crowd does not reach the ends of its windows all at once.
 *
 * Both tables are hints. They hold no reference and take no lock, and a race or
 * a collision costs a fault or one needless window. populate.c trusts none of it.
 */
#include <linux/file.h>
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/shmem_fs.h>

#include "sweeps.h"

#define SWEEP_SCORE	8
#define HIGHEST_SCORE	32
/* "A little" and "near", and the shortest window: four fault-arounds. */
#define NEAR		SZ_256K
#define GROWTH		4
/* A sweep is crowded if its front moves by less than this for each fault. */
#define CROWDED_PACE	SZ_1K
/* The age at which a new follower in a crowd gets the longest window. */
#define GROWN_UP_NS	(100 * NSEC_PER_MSEC)

#define SET_BITS	8
#define SITES_PER_SET	4
#define NR_FOLLOWERS	32768

struct ps_site {
	u64 key;
	u64 front;
	u64 reach;		/* the furthest end of a window: faults resume there */
	unsigned long used;	/* in jiffies */
	u32 pace;		/* a moving average of the front's steps */
	u32 score;
};

struct ps_follower {
	u32 tag;
	u32 size;		/* of its last window, before that was cut short */
	u64 end;		/* of that window, in the object */
};

static struct ps_site sites[1 << SET_BITS][SITES_PER_SET];
static struct ps_follower followers[NR_FOLLOWERS];

static u64 offset_in_object(struct vm_area_struct *vma, unsigned long address)
{
	return PFN_PHYS(READ_ONCE(vma->vm_pgoff)) + address - READ_ONCE(vma->vm_start);
}

/* By its place in its file, an instruction is the same in every process. */
static u64 site_key(const struct address_space *object, unsigned long ip)
{
	struct vm_area_struct *code = vma_lookup(current->mm, ip);

	return (unsigned long)object * GOLDEN_RATIO_64 + (code ? offset_in_object(code, ip) : ip);
}

static bool maps_shared_memory(struct vm_area_struct *vma)
{
	struct file *file __free(fput) = get_file_active(&vma->vm_file);

	return file && shmem_mapping(file->f_mapping);
}

static void start_afresh(struct ps_site *site, u64 offset)
{
	WRITE_ONCE(site->front, offset);
	WRITE_ONCE(site->reach, 0);
	WRITE_ONCE(site->pace, 0);
	WRITE_ONCE(site->score, 0);
}

/* Returns the site with that key, or else the one that has been idle longest. */
static struct ps_site *find_site(u64 key)
{
	struct ps_site *set = sites[hash_64(key, SET_BITS)], *oldest = set;

	for (struct ps_site *site = set; site < set + SITES_PER_SET; site++) {
		if (READ_ONCE(site->key) == key)
			return site;
		if (READ_ONCE(site->used) < READ_ONCE(oldest->used))
			oldest = site;
	}
	return oldest;
}

/* Returns the new score, or 0 if this fault is no part of a sweep. */
static unsigned int score_fault(struct ps_site *site, u64 offset)
{
	u64 front = READ_ONCE(site->front);
	unsigned int score = READ_ONCE(site->score);

	if (offset > front && offset <= max(front, READ_ONCE(site->reach)) + NEAR) {
		u32 step = min(offset - front, NEAR);

		WRITE_ONCE(site->pace, score ? (3 * READ_ONCE(site->pace) + step) / 4 : step);
		WRITE_ONCE(site->front, offset);
		score = min(score + 1, HIGHEST_SCORE);
	} else if (offset <= front && front - offset <= NEAR && score) {
		score -= offset < front;
	} else {
		if (score >= SWEEP_SCORE)
			WRITE_ONCE(site->score, score / 2);
		else
			start_afresh(site, offset);
		return 0;
	}
	WRITE_ONCE(site->score, score);
	return score;
}

static unsigned long first_size(const struct ps_site *site, unsigned long most)
{
	u64 age = ktime_get_ns() - current->group_leader->start_time;

	if (READ_ONCE(site->pace) >= CROWDED_PACE)
		return 0;
	return most * min(age, GROWN_UP_NS) / GROWN_UP_NS;
}

/* Returns the length of the caller's window from @offset, which may be 0. */
static unsigned long follow(struct ps_site *site, struct ps_follower *follower, u32 tag,
			    u64 offset, unsigned long most)
{
	unsigned long size = READ_ONCE(follower->size), length = 0;
	u64 end = READ_ONCE(follower->end);

	if (READ_ONCE(follower->tag) != tag)
		size = first_size(site, most);
	else if (offset < end && end - offset <= size)
		return 0;
	else if (offset >= end && offset - end <= max(size / 2, NEAR))
		size = max(size * GROWTH, NEAR);
	else
		size /= GROWTH;

	size = size < min(most, NEAR) ? 0 : min(size, most);
	if (size)
		length = ALIGN_DOWN(size - get_random_u32_below(size / 2), PAGE_SIZE);

	WRITE_ONCE(follower->tag, tag);
	WRITE_ONCE(follower->size, size);
	WRITE_ONCE(follower->end, offset + length);
	if (offset + length > READ_ONCE(site->reach))
		WRITE_ONCE(site->reach, offset + length);
	return length;
}

/**
 * ps_sweeps_fault() - learn from a member's fault, and choose its window
 * @ip: the user instruction that faulted
 * @address: the address that it touched
 * @most: the longest window, in bytes
 * @window: filled in for PS_FOUND_WINDOW
 *
 * The fault may have dropped its locks, so another thread can unmap the area.
 * Areas and files are type-safe under RCU: what we read may be stale, no worse.
 *
 * Context: The faulting task, with preemption off.
 * Return: What the fault has shown.
 */
enum ps_finding ps_sweeps_fault(unsigned long ip, unsigned long address, unsigned long most,
				struct ps_window *window)
{
	struct ps_range *range = &window->range;
	struct vm_area_struct *vma;
	struct ps_site *site;
	unsigned int score;
	struct file *file;
	u64 key, offset;
	u32 tag;

	guard(rcu)();
	vma = vma_lookup(current->mm, address);
	if (!vma || !ps_flags_allow_ahead(READ_ONCE(vma->vm_flags)))
		return PS_FOUND_NOTHING;
	file = READ_ONCE(vma->vm_file);
	if (!file)
		return PS_FOUND_NOTHING;
	range->object = READ_ONCE(file->f_mapping);
	offset = offset_in_object(vma, address);

	key = site_key(range->object, ip);
	site = find_site(key);
	if (READ_ONCE(site->key) != key) {
		if (!maps_shared_memory(vma))
			return PS_FOUND_NOTHING;
		WRITE_ONCE(site->key, key);
		start_afresh(site, offset);
	}
	WRITE_ONCE(site->used, jiffies);
	score = score_fault(site, offset);
	if (score < SWEEP_SCORE)
		return score ? PS_FOUND_STEP : PS_FOUND_NOTHING;

	/* The followers of one sweep with neighbouring pids never collide. */
	tag = hash_64(key, 32) + current->tgid;
	window->follower = &followers[tag % NR_FOLLOWERS];
	range->start = ALIGN(address + 1, PAGE_SIZE);
	range->end = range->start + follow(site, window->follower, tag,
					   ALIGN(offset + 1, PAGE_SIZE), most);
	range->end = min(range->end, READ_ONCE(vma->vm_end));
	return range->start < range->end ? PS_FOUND_WINDOW : PS_FOUND_NOTHING;
}

/**
 * ps_sweeps_dropped() - let a follower ask again at its next fault
 * @window: whose range is what has not been mapped
 *
 * Context: Any.
 */
void ps_sweeps_dropped(const struct ps_window *window)
{
	struct ps_follower *follower = window->follower;

	WRITE_ONCE(follower->end,
		   READ_ONCE(follower->end) - (window->range.end - window->range.start));
}
