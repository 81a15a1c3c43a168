// SPDX-License-Identifier: GPL-2.0
/*
 * Decide how much of a window a process is given, so that it cannot lose much.
 *
 * Every page that is mapped ahead is a loan, and counts as wasted until the
 * process is seen to have used it. The loan is settled when the process asks for
 * its next window in that sweep. A page was used if the CPU has marked it as
 * accessed or, where faults map whole blocks, any page of its block. The process
 * would have mapped those pages itself. Two bounds follow:
 *
 *  - Memory. The pages that were not used, in all its segments, never exceed
 *    ahead_kb. They are forgiven only when they must have been unmapped.
 *  - Time. It pays for each window out of a credit, which earns a sixteenth of its
 *    own CPU time, and gets back what the window has saved it.
 *
 * Within those bounds, a process rests when its windows do not pay. One that pays
 * adds a point to its trust, and one that does not takes one. From the second
 * point below zero, each such window begins a rest that is twice as long as the
 * last. A ring's windows pay only over many laps, so they are excused, up to
 * ahead_kb in a process's life.
 *
 * An account is its process's until that dies. If there is none free, the process
 * gets nothing.
 */
#include <linux/jiffies.h>
#include <linux/pid_namespace.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>

#include "accounts.h"
#include "entries.h"
#include "populate.h"
#include "state.h"

/* To watch a fault, and to switch to a worker and back, at one instruction a nanosecond. */
#define WATCH_NS	(2 * NSEC_PER_USEC)
#define ORDER_NS	(70 * NSEC_PER_USEC)
/* A step that seems to take longer was interrupted, or is emulated. */
#define LONGEST_STEP_NS	(80 * NSEC_PER_USEC)
/* A fault costs as much as mapping and unmapping this many pages. */
#define FAULT_IN_PAGES	3

#define CREDIT_SHARE	16
#define MOST_CREDIT_NS	(2 * NSEC_PER_MSEC)
/* More than an order can overdraw. */
#define MOST_DEBT_NS	(200 * NSEC_PER_USEC)
/*
 * A window has paid if one in so many of its blocks or pages was used. That is
 * lenient, since a fault that is saved may be under a lock, and since chance
 * alone must not bring a crowd's short windows to a rest.
 */
#define BLOCKS_PER_USE	4
#define PAGES_PER_USE	20
#define MOST_TRUST	10
/* A rest is this long for each power of two below zero: 40 ms to 10 s. */
#define REST_UNIT_MS	10
/* A window below this is not worth waking a worker for. */
#define SHORTEST	(2 * PS_BLOCK_SIZE)

#define NR_SETS		1024
#define SET_SIZE	4
#define NR_LOANS	4

struct ps_loan {
	const struct ps_site *ordered_by;	/* NULL: no order is open */
	struct ps_window window;		/* as far as it was served */
	unsigned int pages;			/* mapped in it */
	unsigned int cost_ns;			/* of those */
};

struct ps_account {
	spinlock_t lock;	/* protects the rest */
	pid_t tgid;
	u64 born;
	u64 runtime;		/* that has earned its credit */
	long credit_ns;
	long unused;		/* pages, with those of the loans */
	long excused;		/* pages */
	int trust;
	unsigned long rest_ends;	/* in jiffies */
	unsigned int oldest_loan;
	struct ps_loan loans[NR_LOANS];
};

static struct ps_account accounts[NR_SETS][SET_SIZE];

static bool belongs_to(const struct ps_account *account, struct task_struct *task)
{
	return READ_ONCE(account->tgid) == task->tgid &&
	       READ_ONCE(account->born) == task->group_leader->start_time;
}

static bool is_free(const struct ps_account *account)
{
	struct task_struct *owner;

	guard(rcu)();
	owner = pid_task(find_pid_ns(account->tgid, &init_pid_ns), PIDTYPE_TGID);
	return !owner || !belongs_to(account, owner);
}

/* The member may hold a spinlock of its own, so it never waits for a worker here. */
static struct ps_account *try_lock_own_account(void)
{
	struct ps_account *set = accounts[current->tgid % NR_SETS], *account;

	for (account = set; account < set + SET_SIZE; account++) {
		if (belongs_to(account, current))
			return spin_trylock(&account->lock) ? account : NULL;
	}
	for (account = set; account < set + SET_SIZE; account++) {
		/* Another thread may be opening the account. */
		if (!spin_trylock(&account->lock))
			return NULL;
		if (is_free(account)) {
			memset_startat(account, 0, runtime);
			WRITE_ONCE(account->born, current->group_leader->start_time);
			WRITE_ONCE(account->tgid, current->tgid);
		}
		if (belongs_to(account, current))
			return account;
		spin_unlock(&account->lock);
	}
	return NULL;
}

static void add_credit(struct ps_account *account, long ns)
{
	account->credit_ns = min(account->credit_ns + ns, MOST_CREDIT_NS);
}

/* Of several threads, only the one that has run longest earns. */
static void earn(struct ps_account *account, struct task_struct *task)
{
	u64 runtime = max(account->runtime, READ_ONCE(task->se.sum_exec_runtime));

	add_credit(account, (runtime - account->runtime) / CREDIT_SHARE);
	account->runtime = runtime;
}

static long time_since(u64 start)
{
	return umin(local_clock() - start, LONGEST_STEP_NS);
}

/* No more pages can be unused than are mapped. The quick count is only roughly right. */
static void forgive_unmapped(struct ps_account *account, struct mm_struct *mm)
{
	if (get_mm_counter(mm, MM_SHMEMPAGES) < account->unused)
		account->unused = umin(account->unused, get_mm_counter_sum(mm, MM_SHMEMPAGES));
}

static long most_pages(void)
{
	return PHYS_PFN(ps_ahead_bytes());
}

static long room_in_memory(const struct ps_account *account)
{
	return most_pages() - account->unused;
}

static bool is_excused(const struct ps_account *account, const struct ps_window *window)
{
	return window->is_ring && account->excused < most_pages();
}

static bool must_rest(const struct ps_account *account, const struct ps_window *window)
{
	return time_before(jiffies, account->rest_ends) && !is_excused(account, window);
}

/* Returns the loan that a new window is to replace, or NULL if it is not wanted. */
static struct ps_loan *choose_loan(struct ps_account *account, const struct ps_window *window)
{
	struct ps_loan *loan, *last = NULL;

	for (loan = account->loans; loan < account->loans + NR_LOANS; loan++) {
		const struct ps_site *ordered_by = READ_ONCE(loan->ordered_by);

		if (ordered_by == window->site)
			return NULL;
		if (!ordered_by && loan->window.site == window->site)
			last = loan;
	}
	if (!last) {
		loan = &account->loans[account->oldest_loan++ % NR_LOANS];
		return READ_ONCE(loan->ordered_by) ? NULL : loan;
	}
	/* A fault within the last window is at a hole, or at a page that was dropped on purpose. */
	if (window->start >= ALIGN_DOWN(last->window.start, PS_BLOCK_SIZE) &&
	    window->start < last->window.end)
		return NULL;
	return last;
}

/* Settling @loan may make room, which only a worker has the time to find out. */
static bool can_afford(struct ps_account *account, const struct ps_loan *loan)
{
	long fewest = clamp(most_pages(), 1, (long)PHYS_PFN(SHORTEST));

	if (loan->pages)
		return account->credit_ns >= 0;
	if (room_in_memory(account) < fewest) {
		ps_stat_inc(PS_AHEAD_AT_LIMIT);
		return false;
	}
	return account->credit_ns > ORDER_NS;
}

static bool book(struct ps_account *account, struct ps_order *order)
{
	const struct ps_window *window = &order->window;

	earn(account, current);
	account->credit_ns = max(account->credit_ns - WATCH_NS, -MOST_DEBT_NS);
	order->in_debt = account->credit_ns < 0;
	if (must_rest(account, window))
		return false;
	order->loan = choose_loan(account, window);
	if (!order->loan)
		return false;
	forgive_unmapped(account, current->mm);
	if (!can_afford(account, order->loan))
		return false;
	account->credit_ns -= ORDER_NS;
	WRITE_ONCE(order->loan->ordered_by, window->site);
	return true;
}

/**
 * ps_account_order() - see whether the running member may have a window
 * @order: has the window of its fault. The rest is filled in as far as it applies.
 *
 * Context: The faulting task, with preemption off and mmap_lock held.
 * Return: Whether it may. Then ps_account_close() must follow.
 */
bool ps_account_order(struct ps_order *order)
{
	bool booked;

	if (order->window.end - order->window.start < SHORTEST)
		return false;
	order->account = try_lock_own_account();
	if (!order->account)
		return false;
	booked = book(order->account, order);
	spin_unlock(&order->account->lock);
	return booked;
}

/* Of a batch's entries, those that the process would have filled by itself. */
static unsigned long wanted_bits(const struct ps_window *window, unsigned long used)
{
	unsigned long block = GENMASK(PHYS_PFN(PS_BLOCK_SIZE) - 1, 0);

	for (; window->faults_around && block; block <<= PHYS_PFN(PS_BLOCK_SIZE)) {
		if (used & block)
			used |= block;
	}
	return used;
}

/* Not every page of the window was lent, so the unused ones are taken to be ours. */
static long count_used(const struct ps_loan *loan, struct mm_struct *mm)
{
	const struct ps_window *window = &loan->window;
	unsigned long start, end;
	long used = 0, unused = 0;

	if (!ps_find_area(mm, window->start))
		return 0;
	for (start = window->start; start < window->end; start = end) {
		unsigned long mapped, wanted;
		struct ps_entries entries;

		end = ps_batch_end(start, window->end);
		entries = ps_entries_read(mm, start, end);
		mapped = ps_batch_bits(start, end) & ~entries.empty;
		wanted = wanted_bits(window, entries.used);
		used += hweight_long(mapped & wanted);
		unused += hweight_long(mapped & ~wanted);
	}
	return clamp(loan->pages - unused, 0, used);
}

static void learn(struct ps_account *account, bool paid)
{
	account->trust = clamp(account->trust + (paid ? 1 : -1), -MOST_TRUST, MOST_TRUST);
	account->rest_ends = jiffies;
	if (!paid && account->trust < -1)
		account->rest_ends += msecs_to_jiffies(REST_UNIT_MS << -account->trust);
}

static void settle(struct ps_account *account, const struct ps_loan *loan, struct mm_struct *mm)
{
	const struct ps_window *window = &loan->window;
	long used, saved;
	bool paid;

	if (window->start == window->end)
		return;
	used = count_used(loan, mm);
	saved = used * FAULT_IN_PAGES / (window->faults_around ? PHYS_PFN(PS_BLOCK_SIZE) : 1);
	account->unused -= used;
	if (used)
		add_credit(account, loan->cost_ns * (used + saved) / loan->pages);

	paid = used * (window->faults_around ? BLOCKS_PER_USE : PAGES_PER_USE) > loan->pages;
	if (!paid && is_excused(account, window)) {
		account->excused += PHYS_PFN(window->end - window->start);
		/* A window that mapped nothing will not pay in a later lap either. */
		if (loan->pages)
			return;
	}
	learn(account, paid);
}

static void begin_order(struct ps_order *order, struct task_struct *task)
{
	struct ps_account *account = order->account;
	struct ps_window *window = &order->window;
	struct ps_loan *loan = order->loan;
	u64 start = local_clock();

	settle(account, loan, task->mm);
	account->credit_ns -= time_since(start);
	earn(account, task);

	loan->window = *window;
	loan->window.end = window->start;
	loan->pages = 0;
	loan->cost_ns = 0;
	order->begun = true;
	/* A window given now might be unmapped by the time that it could be settled. */
	if (must_rest(account, window))
		window->end = window->start;
}

/**
 * ps_account_serve() - map the next batch of an order, if the process can afford it
 * @order: its window's start moves past the batch, or to the end if there is no room
 * @task: that ordered it
 * @vma: from ps_find_area(), at the window's start
 * @pages: grows by the number of pages that were mapped
 *
 * Context: A worker, in an RCU read section, with task_lock() and mmap_lock held.
 * Return: PS_AHEAD_SERVED, or the reason for dropping the rest.
 */
enum ps_stat ps_account_serve(struct ps_order *order, struct task_struct *task,
			      struct vm_area_struct *vma, unsigned long *pages)
{
	struct ps_account *account = order->account;
	struct ps_window *window = &order->window;
	struct ps_loan *loan = order->loan;
	unsigned long end;
	long room, cost_ns;
	int mapped, tried;
	u64 start;

	guard(spinlock)(&account->lock);
	if (!belongs_to(account, task))
		return PS_AHEAD_DROPPED_GONE;
	if (!order->begun)
		begin_order(order, task);
	if (loan->window.end != window->start)
		return PS_AHEAD_DROPPED_GONE;

	room = account->credit_ns > 0 ? room_in_memory(account) : 0;
	end = ps_batch_end(window->start, min(window->end, vma->vm_end));
	/* A block that is half mapped would look as if the next fault had done it. */
	if (room < (long)PHYS_PFN(end - window->start))
		end = ALIGN_DOWN(window->start + max(room, 0L) * PAGE_SIZE, PS_BLOCK_SIZE);
	if (end <= window->start) {
		window->start = window->end;
		return PS_AHEAD_SERVED;
	}

	start = local_clock();
	mapped = ps_populate(vma, window->start, end, &tried);
	if (mapped < 0)
		return PS_AHEAD_DROPPED_BUSY;
	/* Unmapping them in the end will cost a quarter as much again. */
	cost_ns = time_since(start) * 5 / 4;
	account->credit_ns -= cost_ns;
	account->unused += mapped;
	/* A saved fault is priced by this, so leave out the holes, and a short batch's overhead. */
	loan->cost_ns += cost_ns * mapped / max_t(int, tried, PHYS_PFN(PS_BLOCK_SIZE));
	loan->pages += mapped;
	loan->window.end = end;
	window->start = end;
	*pages += mapped;
	return PS_AHEAD_SERVED;
}

/**
 * ps_account_close() - let the process order again in that sweep
 * @order: which has been served or dropped
 *
 * If the account has a new owner by now, that may order one loan twice, and the
 * earlier of the two is dropped.
 *
 * Context: Any.
 */
void ps_account_close(const struct ps_order *order)
{
	WRITE_ONCE(order->loan->ordered_by, NULL);
}

/**
 * ps_accounts_init() - set up the accounts' locks
 *
 * Context: Module load.
 */
void __init ps_accounts_init(void)
{
	for (int set = 0; set < NR_SETS; set++) {
		for (int i = 0; i < SET_SIZE; i++)
			spin_lock_init(&accounts[set][i].lock);
	}
}
