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
 * the next is four times as long, up to LONGEST. If that fault is far from the
 * end, the next is a quarter as long. A window shorter than NEAR is not mapped.
 * A fault within the window changes nothing: the page is a hole, or the process
 * has dropped it on purpose.
 *
 * A new follower starts with no window, unless the sweep is crowded: many
 * processes fault on each page, so they are likely to queue for a lock, and
 * every step of growth would cost each of them another fault under it. Then the
 * first window is in proportion to the process's age, because one that has just
 * started may be about to exit. A window is cut short by up to half, at random,
 * so that a crowd does not reach the ends of its windows all at once.
 *
 * Even that first fault is one too many where a holder can be preempted in spite
 * of a grant. So a member that gets a CPU while a sweep is crowded joins it at
 * once, if it has the object at the same address as the others, as after fork().
 * Should it never come to the sweep, that one window is all that it gets.
 *
 * A sweep that jumps back and starts again is a ring, such as a log's buffer.
 * Each process visits it at scattered places, where windows are of no use, but
 * in time it comes to every page. So a ring that fits in ahead_kb is mapped
 * whole, once, into each process that faults there and is not new.
 *
 * The tables are hints. They hold no reference and take no lock, and a race or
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
#define LONGEST		SZ_2M
#define GROWTH		4
/* From here, a window is first mapped at the third fault in a row. */
#define SEED		(NEAR / GROWTH / GROWTH)
/* A sweep is crowded if its front moves by less than this for each fault. */
#define CROWDED_PACE	SZ_1K
/* The age at which a process no longer counts as new. */
#define GROWN_UP_NS	(100 * NSEC_PER_MSEC)
/* A crowd can be joined for this long after its last fault. */
#define CROWD_LINGERS	(HZ / 10)

#define SET_BITS	8
#define SITES_PER_SET	4
#define NR_FOLLOWERS	32768

/* Its offsets are in the object. */
struct ps_site {
	u64 key;
	u32 generation;		/* tells its object from a later one at that address */
	u32 score;
	u32 pace;		/* a moving average of the front's steps */
	unsigned long used;	/* in jiffies */
	u64 origin;		/* where the front started */
	u64 front;
	u64 reach;		/* the furthest end of a window: faults resume there */
	u64 lap_end;		/* where the front was when a sweep last jumped back */
	u64 ring_start;
	u64 ring_end;		/* 0: it is no ring */
};

struct ps_follower {
	u32 tag;
	u32 size;		/* of its last window, before that was cut short */
	u64 end;		/* of that window, in the object */
};

static struct ps_site sites[1 << SET_BITS][SITES_PER_SET];
static struct ps_follower followers[NR_FOLLOWERS];

/* The last fault that got a window in a crowded sweep. */
static struct {
	struct ps_site *site;
	unsigned long ip;
	unsigned long address;
} crowd ____cacheline_aligned;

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

/* Returns a number for the object, or 0 if it is not shared memory. */
static u32 object_generation(struct vm_area_struct *vma)
{
	struct file *file __free(fput) = get_file_active(&vma->vm_file);

	if (!file || !shmem_mapping(file->f_mapping))
		return 0;
	return file->f_mapping->host->i_generation | 1;
}

static void start_afresh(struct ps_site *site, u64 offset)
{
	WRITE_ONCE(site->origin, offset);
	WRITE_ONCE(site->front, offset);
	WRITE_ONCE(site->reach, 0);
	WRITE_ONCE(site->pace, 0);
	WRITE_ONCE(site->score, 0);
}

static void claim_site(struct ps_site *site, u64 key, u32 generation, u64 offset)
{
	WRITE_ONCE(site->key, key);
	WRITE_ONCE(site->generation, generation);
	WRITE_ONCE(site->lap_end, 0);
	WRITE_ONCE(site->ring_end, 0);
	start_afresh(site, offset);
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

static void score_miss(struct ps_site *site, u64 offset)
{
	u64 front = READ_ONCE(site->front);
	unsigned int score = READ_ONCE(site->score);

	if (score < SWEEP_SCORE) {
		start_afresh(site, offset);
		return;
	}
	WRITE_ONCE(site->lap_end, offset < front ? front : 0);
	WRITE_ONCE(site->score, score / 2);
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
		score_miss(site, offset);
		return 0;
	}
	WRITE_ONCE(site->score, score);
	return score;
}

/* The site is a sweep, and so a ring if it has started again below the end of a lap. */
static void note_ring(struct ps_site *site)
{
	u64 origin = READ_ONCE(site->origin), lap_end = READ_ONCE(site->lap_end);

	if (lap_end > origin && READ_ONCE(site->front) < lap_end && !READ_ONCE(site->ring_end)) {
		WRITE_ONCE(site->ring_start, origin);
		WRITE_ONCE(site->ring_end, ALIGN(lap_end + 1, PAGE_SIZE));
	}
}

static u64 age_ns(void)
{
	return ktime_get_ns() - current->group_leader->start_time;
}

static bool is_crowded(const struct ps_site *site)
{
	return READ_ONCE(site->score) >= SWEEP_SCORE && READ_ONCE(site->pace) < CROWDED_PACE;
}

static unsigned long first_window(const struct ps_site *site, unsigned long most)
{
	return is_crowded(site) ? min(most, LONGEST) * min(age_ns(), GROWN_UP_NS) / GROWN_UP_NS : 0;
}

/* Followers of one thing with neighbouring pids never collide. */
static struct ps_follower *find_follower(u64 followed, u32 *tag)
{
	*tag = hash_64(followed, 32) + current->tgid;
	return &followers[*tag % NR_FOLLOWERS];
}

/* What a process has had of an earlier object at the same address does not count. */
static struct ps_follower *find_sweep_follower(const struct ps_site *site, u32 *tag)
{
	return find_follower(READ_ONCE(site->key) + READ_ONCE(site->generation), tag);
}

/* A window as offsets in the object. */
struct ps_span {
	u64 start;
	u64 end;
};

static bool follow_ring(struct ps_site *site, u64 offset, unsigned long most,
			struct ps_window *window, struct ps_span *span)
{
	u64 start = READ_ONCE(site->ring_start), end = READ_ONCE(site->ring_end);
	u32 tag;

	if (offset < start || offset >= end || end - start > most || age_ns() < GROWN_UP_NS)
		return false;
	/* The sites on one ring agree only roughly about its end. */
	window->follower = find_follower(READ_ONCE(site->generation) + ALIGN(end, LONGEST), &tag);
	if (READ_ONCE(window->follower->tag) == tag)
		return false;
	WRITE_ONCE(window->follower->tag, tag);
	window->is_ring = true;

	/* It took some faults to notice the jump, so the ring begins a little lower. */
	span->start = ALIGN(end - min3(end, end - start + NEAR, most), PAGE_SIZE);
	span->end = end;
	return true;
}

static bool follow_sweep(struct ps_site *site, u64 start, unsigned long most,
			 struct ps_window *window, struct ps_span *span)
{
	struct ps_follower *follower;
	unsigned long size;
	u64 end;
	u32 tag;

	most = min(most, LONGEST);
	follower = find_sweep_follower(site, &tag);
	size = READ_ONCE(follower->size);
	end = READ_ONCE(follower->end);

	if (READ_ONCE(follower->tag) != tag)
		size = first_window(site, most);
	else if (start < end && end - start <= size)
		return false;
	else if (start >= end && start - end <= max(size / 2, NEAR))
		size = max(size * GROWTH, SEED);
	else
		size = size / GROWTH < NEAR ? 0 : size / GROWTH;

	size = min(size, most);
	end = start;
	if (size >= min(most, NEAR))
		end += ALIGN_DOWN(size - get_random_u32_below(size / 2), PAGE_SIZE);
	WRITE_ONCE(follower->tag, tag);
	WRITE_ONCE(follower->size, size);
	WRITE_ONCE(follower->end, end);
	if (end > READ_ONCE(site->reach))
		WRITE_ONCE(site->reach, end);

	window->follower = follower;
	window->is_ring = false;
	*span = (struct ps_span){ start, end };
	return start < end;
}

/* Returns whether any of @span is within @vma. */
static bool span_to_range(const struct ps_span *span, struct vm_area_struct *vma,
			  struct ps_range *range)
{
	unsigned long base = READ_ONCE(vma->vm_start), size = READ_ONCE(vma->vm_end) - base;
	u64 first = PFN_PHYS(READ_ONCE(vma->vm_pgoff));
	u64 start = max(span->start, first), end = min(span->end, first + size);

	range->start = base + (start - first);
	range->end = base + (end - first);
	return start < end;
}

/* Returns the area at @address if pages may be mapped into it, and notes its object. */
static struct vm_area_struct *find_area(unsigned long address, struct ps_range *range)
{
	struct vm_area_struct *vma = vma_lookup(current->mm, address);
	struct file *file;

	if (!vma || !ps_flags_allow_ahead(READ_ONCE(vma->vm_flags)))
		return NULL;
	file = READ_ONCE(vma->vm_file);
	if (!file)
		return NULL;
	range->object = READ_ONCE(file->f_mapping);
	return vma;
}

/**
 * ps_sweeps_fault() - learn from a member's fault, and choose its window
 * @most: ahead_kb, in bytes
 * @window: has the fault's ip and address. The rest is filled in for PS_FOUND_WINDOW.
 *
 * The fault may have dropped its locks, so another thread can unmap the area.
 * Areas and files are type-safe under RCU: what we read may be stale, no worse.
 *
 * Context: The faulting task, with preemption off.
 * Return: What the fault has shown.
 */
enum ps_finding ps_sweeps_fault(unsigned long most, struct ps_window *window)
{
	struct ps_range *range = &window->range;
	struct vm_area_struct *vma;
	struct ps_site *site;
	struct ps_span span;
	unsigned int score;
	u64 key, offset;
	u32 generation;

	guard(rcu)();
	vma = find_area(window->address, range);
	if (!vma)
		return PS_FOUND_NOTHING;
	offset = offset_in_object(vma, window->address);

	key = site_key(range->object, window->ip);
	site = find_site(key);
	if (READ_ONCE(site->key) != key) {
		generation = object_generation(vma);
		if (!generation)
			return PS_FOUND_NOTHING;
		claim_site(site, key, generation, offset);
	}
	WRITE_ONCE(site->used, jiffies);
	score = score_fault(site, offset);
	if (score >= SWEEP_SCORE)
		note_ring(site);

	if (!follow_ring(site, offset, most, window, &span)) {
		if (score < SWEEP_SCORE)
			return score ? PS_FOUND_STEP : PS_FOUND_NOTHING;
		if (!follow_sweep(site, ALIGN(offset + 1, PAGE_SIZE), most, window, &span))
			return PS_FOUND_NOTHING;
	}

	/* Only now, because it writes to a line that all the processes share. */
	generation = object_generation(vma);
	if (generation != READ_ONCE(site->generation)) {
		claim_site(site, generation ? key : 0, generation, offset);
		return PS_FOUND_NOTHING;
	}
	if (is_crowded(site) && !READ_ONCE(site->ring_end)) {
		WRITE_ONCE(crowd.site, site);
		WRITE_ONCE(crowd.ip, window->ip);
		WRITE_ONCE(crowd.address, window->address);
	}
	return span_to_range(&span, vma, range) ? PS_FOUND_WINDOW : PS_FOUND_NOTHING;
}

/**
 * ps_sweeps_join() - choose a first window for a member that has not faulted yet
 * @most: ahead_kb, in bytes
 * @window: filled in if there is one
 *
 * Context: The member, at the end of schedule(), so anywhere in a system call.
 * Return: Whether there is one.
 */
bool ps_sweeps_join(unsigned long most, struct ps_window *window)
{
	struct ps_site *site = READ_ONCE(crowd.site);
	struct ps_follower *follower;
	struct vm_area_struct *vma;
	struct ps_span span;
	u32 tag;

	if (!site || time_after(jiffies, READ_ONCE(site->used) + CROWD_LINGERS) || !current->mm)
		return false;
	follower = find_sweep_follower(site, &tag);
	if (READ_ONCE(follower->tag) == tag || first_window(site, most) < min(most, NEAR))
		return false;

	window->ip = READ_ONCE(crowd.ip);
	window->address = READ_ONCE(crowd.address);
	guard(rcu)();
	vma = find_area(window->address, &window->range);
	return vma && object_generation(vma) == READ_ONCE(site->generation) &&
	       follow_sweep(site, ALIGN_DOWN(READ_ONCE(site->front), PAGE_SIZE), most, window,
			    &span) &&
	       span_to_range(&span, vma, &window->range);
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

	if (window->is_ring)
		WRITE_ONCE(follower->tag, 0);
	else
		WRITE_ONCE(follower->end,
			   READ_ONCE(follower->end) - (window->range.end - window->range.start));
}
