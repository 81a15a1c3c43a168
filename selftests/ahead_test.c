// SPDX-License-Identifier: GPL-2.0
/* Who gets pages mapped ahead, and how many, by the kernel's own counts of faults and entries. */
#include <stdint.h>
#include <time.h>

#include "fixture.h"
#include "lib/memory.h"
#include "lib/segment.h"

#define LARGE	(32 * MB)
#define SMALL	(4 * MB)
#define TABLE	(2 * MB)
#define CROWD	32
/* After this long the module watches a member anew, whatever it has seen. */
#define PAUSE_US 20000

static void join(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
}

/* Sweep it, and return whether that led to a request or saved a fault. */
static bool gets_anything(const struct segment *segment)
{
	long requests = shield_stat("ahead_requests");
	long faults = sweep_slowly(segment->base, SMALL, STEP);

	segment_unmap_pages(segment);
	return shield_stat("ahead_requests") > requests || faults < SMALL / STEP * 3 / 4;
}

FIXTURE(memory) {};

FIXTURE_VARIANT(memory) {
	enum segment_kind kind;
};

FIXTURE_VARIANT_ADD(memory, anonymous) { SHM_ANONYMOUS };
FIXTURE_VARIANT_ADD(memory, posix) { SHM_POSIX };
FIXTURE_VARIANT_ADD(memory, memfd) { SHM_MEMFD };
FIXTURE_VARIANT_ADD(memory, sysv) { SHM_SYSV };

FIXTURE_SETUP(memory)
{
	fixture_setup(_metadata);
	pin_to(allowed_cpu(0));
}

FIXTURE_TEARDOWN(memory)
{
	fixture_teardown(_metadata);
}

TEST_F_TIMEOUT(memory, faults_fall_eightfold_and_data_is_unchanged, SLOW)
{
	struct segment segment = segment_filled(variant->kind, LARGE);
	/* Each step is a fault, and System V memory has no fault-around. */
	size_t step = variant->kind == SHM_SYSV ? getpagesize() : STEP;
	long without = 0, with;

	for (size_t at = 0; at < LARGE; at += step)
		without += touch_faults(segment.base + at);
	segment_unmap_pages(&segment);

	join(_metadata);
	with = sweep_slowly(segment.base, LARGE, step);
	printf("# %ld faults without the shield, and %ld with it\n", without, with);
	EXPECT_LE(8 * with, without);
	/* Every page is mapped, and not just one in each step. */
	EXPECT_GE(bytes_mapped(segment.base, LARGE), LARGE / 8 * 7);
	for (size_t at = 0; at < LARGE; at += getpagesize())
		ASSERT_TRUE(segment_holds(&segment, at));
}

TEST_F_TIMEOUT(memory, holes_stay_holes, SLOW)
{
	struct segment segment = segment_make(variant->kind, LARGE);
	long pages = shield_stat("ahead_pages");
	const size_t period = 3 * STEP, length = 40 * period;

	/* Small holes between the steps, and then nothing but a hole. */
	for (size_t at = 0; at < length; at += period)
		segment_fill(&segment, at, 2 * STEP);
	join(_metadata);
	sweep_slowly(segment.base, length, period);
	EXPECT_GT(shield_stat("ahead_pages"), pages);
	EXPECT_EQ(length / 3 * 2, bytes_resident(segment.base, LARGE));
}

/* As clocksweep's default pool is. */
TEST_F_TIMEOUT(memory, sparse_memory_is_mapped_too, SLOW)
{
	struct segment segment = segment_make(variant->kind, LARGE);

	for (size_t at = LARGE; at; at -= STEP)
		segment_fill(&segment, at - STEP, getpagesize());
	join(_metadata);
	EXPECT_LE(sweep_slowly(segment.base, LARGE, STEP), LARGE / STEP / 8);
}

TEST_F_TIMEOUT(memory, random_access_gets_nothing, SLOW)
{
	struct segment swept = segment_filled(variant->kind, SMALL);
	struct segment segment = segment_filled(variant->kind, LARGE);
	long requests;

	/* The same instruction has just earned a score, on another object. */
	join(_metadata);
	ASSERT_TRUE(gets_anything(&swept));
	requests = shield_stat("ahead_requests");
	for (int i = 0; i < 100; i++)
		sweep_slowly(segment.base + random_below(LARGE), 1, STEP);
	EXPECT_EQ(requests, shield_stat("ahead_requests"));
	EXPECT_LE(bytes_mapped(segment.base, LARGE), 100 * STEP);
}

TEST_F_TIMEOUT(memory, non_member_gets_nothing, SLOW)
{
	struct segment segment = segment_filled(variant->kind, SMALL);

	ASSERT_EQ(0, shield_write("pids", "%d", start_load(allowed_cpu(0))));
	EXPECT_FALSE(gets_anything(&segment));
}

TEST_F_TIMEOUT(shield, only_grace_with_ahead_kb_maps_ahead, SLOW)
{
	static const char *const modes[] = { "off", "observe", "eager" };
	struct segment segment = segment_filled(SHM_MEMFD, SMALL);

	pin_to(self->cpu);
	join(_metadata);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		ASSERT_EQ(0, shield_write("mode", "%s", modes[i]));
		EXPECT_FALSE(gets_anything(&segment));
	}
	ASSERT_EQ(0, shield_write("ahead_kb", "0"));
	ASSERT_EQ(0, shield_write("mode", "grace"));
	EXPECT_FALSE(gets_anything(&segment));
	ASSERT_EQ(0, shield_write("ahead_kb", "1024"));
	EXPECT_TRUE(gets_anything(&segment));
}

TEST_F_TIMEOUT(shield, ahead_kb_bounds_the_distance, SLOW)
{
	struct segment segment = segment_filled(SHM_MEMFD, 2 * SMALL);
	size_t furthest = 0;

	pin_to(self->cpu);
	join(_metadata);
	ASSERT_EQ(0, shield_write("ahead_kb", "512"));
	for (size_t at = 0; at < SMALL; at += STEP) {
		size_t ahead;

		sweep_slowly(segment.base + at, 1, STEP);
		ahead = bytes_mapped(segment.base + at + STEP, SMALL);
		ASSERT_LE(ahead, 512 * KB);
		furthest = ahead > furthest ? ahead : furthest;
	}
	EXPECT_GE(furthest, 256 * KB);
}

static long shared_rss(void)
{
	return proc_number("/proc/self/status", "RssShmem:") * KB;
}

/* Another member has scanned each segment twice, as if it were a log's buffer. */
TEST_F_TIMEOUT(shield, ahead_kb_bounds_the_rss_over_all_segments, SLOW)
{
	struct segment segments[8];
	long rss;

	pin_to(self->cpu);
	ASSERT_EQ(0, shield_write("ahead_kb", "%lu", SMALL / KB));
	for (size_t i = 0; i < ARRAY_SIZE(segments); i++)
		segments[i] = segment_filled(SHM_MEMFD, SMALL - MB);
	join(_metadata);
	rss = shared_rss();
	for (size_t i = 0; i < ARRAY_SIZE(segments); i++) {
		if (!fork()) {
			for (int lap = 0; lap < 3; lap++) {
				sweep_slowly(segments[i].base, lap < 2 ? SMALL - MB : MB, STEP);
				segment_unmap_pages(&segments[i]);
			}
			_exit(0);
		}
		wait(NULL);
		sweep_slowly(segments[i].base + MB, 1, STEP);
	}
	EXPECT_GT(shield_stat("ahead_pages"), 0);
	EXPECT_LE(shared_rss() - rss, SMALL + ARRAY_SIZE(segments) * STEP);
}

/* Each record looks like the start of a sweep. Returns how many windows were served. */
static long write_scattered_records(struct segment *segment, int records)
{
	const size_t length = 24 * getpagesize();
	long served = shield_stat("ahead_served");

	while (records--) {
		char *record = segment->base + random_below(segment->size - length);

		usleep(PAUSE_US);
		for (size_t at = 0; at < length; at += getpagesize())
			poke(record + at, 1);
		let_workers_finish();
		segment_unmap_pages(segment);
	}
	return shield_stat("ahead_served") - served;
}

/* How many it takes to learn that is up to chance, and to the machine's speed. */
TEST_F_TIMEOUT(shield, windows_that_do_not_pay_come_to_an_end, SLOW)
{
	const int records = 200;
	struct segment segment = segment_filled(SHM_MEMFD, LARGE);
	long learning, later;

	pin_to(self->cpu);
	join(_metadata);
	learning = write_scattered_records(&segment, records);
	later = write_scattered_records(&segment, records);
	printf("# %ld windows at first, and then %ld\n", learning, later);
	EXPECT_GT(learning, 0);
	EXPECT_LE(later, records / 10);
}

/* A window ends with its page table, so this one is as long as can be. */
static char *start_of_a_table(const struct segment *segment)
{
	return segment->base + -(uintptr_t)segment->base % TABLE;
}

/* Take one 64-byte item, as from PostgreSQL's freelist, and exit with what came of it. */
static void take_an_item(const struct segment *segment, int number, int turns)
{
	char byte;

	if (read(turns, &byte, 1) != 1)
		_exit(2);
	/* A process pays for its windows out of the time that it has run. */
	while (clock() < CLOCKS_PER_SEC / 200)
		continue;
	sweep_slowly(start_of_a_table(segment) + 64 * number, 1, STEP);
	_exit(bytes_mapped(segment->base, segment->size) >= 512 * KB);
}

/* No process faults twice, and only all of them together make a sweep. */
TEST_F_TIMEOUT(shield, crowd_is_served_at_its_first_fault, SLOW)
{
	struct segment segment = segment_filled(SHM_ANONYMOUS, SMALL);
	int turns[CROWD][2], served = 0, status;

	pin_to(self->cpu);
	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
	for (int i = 0; i < CROWD; i++) {
		pid_t pid;

		ASSERT_EQ(0, pipe(turns[i]));
		pid = actor_fork();
		if (!pid)
			take_an_item(&segment, i, turns[i][0]);
		ASSERT_EQ(0, cgroup_write(TEST_CGROUP, "cgroup.procs", pid));
	}
	for (int i = 0; i < CROWD; i++) {
		usleep(PAUSE_US);
		ASSERT_EQ(1, write(turns[i][1], "", 1));
		wait(&status);
		ASSERT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) < 2);
		served += WEXITSTATUS(status);
	}
	EXPECT_GE(served, CROWD / 2);
}

/* One process that faults at every item looks like a crowd that faults once each. */
static void crowd_forever(const struct segment *segment)
{
	usleep(10 * PAUSE_US);
	for (size_t at = 0; at < TABLE; at += 64) {
		sweep_slowly(start_of_a_table(segment) + at, 1, STEP);
		segment_unmap_pages(segment);
	}
	_exit(1);
}

TEST_F_TIMEOUT(shield, member_that_only_wakes_beside_a_crowd_gets_nothing, SLOW)
{
	struct segment segment = segment_filled(SHM_ANONYMOUS, SMALL);
	long served = shield_stat("ahead_served");
	pid_t crowd;

	pin_to(self->cpu);
	join(_metadata);
	crowd = actor_fork();
	if (!crowd)
		crowd_forever(&segment);
	ASSERT_TRUE(shield_stat_reaches("ahead_served", served + 1));
	for (int wakeups = 0; wakeups < 500; wakeups++)
		usleep(1000);
	EXPECT_EQ(0, bytes_mapped(segment.base, SMALL));
}

/* Faults that show nothing end the watching, which must begin again by itself. */
TEST_F_TIMEOUT(shield, member_that_never_sleeps_is_watched_again, SLOW)
{
	struct segment segment = segment_filled(SHM_MEMFD, SMALL);
	pid_t member = actor_fork();

	if (!member) {
		pin_to(self->cpu);
		for (;;) {
			for (size_t at = SMALL; at; at -= STEP)
				touch(segment.base + at - STEP);
			segment_unmap_pages(&segment);
			for (size_t at = 0; at < SMALL; at += STEP)
				touch(segment.base + at);
			segment_unmap_pages(&segment);
		}
	}
	ASSERT_EQ(0, shield_write("pids", "%d", member));
	EXPECT_TRUE(shield_stat_grows("ahead_requests", 50));
}

TEST_F_TIMEOUT(shield, maps_ahead_under_full_preemption, SLOW)
{
	struct segment segment = segment_filled(SHM_MEMFD, SMALL);

	if (!DISRUPTIVE)
		SKIP(return, NOT_ASKED);
	if (knob_set(SCHED_DEBUGFS "preempt", "full"))
		SKIP(return, "this kernel cannot change its preemption mode");
	pin_to(self->cpu);
	join(_metadata);
	EXPECT_TRUE(shield_lists("status", "state active"));
	EXPECT_LT(sweep_slowly(segment.base, SMALL, STEP), SMALL / STEP / 2);
}
