// SPDX-License-Identifier: GPL-2.0
/* Who gets pages mapped ahead, and how many, by the kernel's own counts of faults and entries. */
#include "fixture.h"
#include "lib/segment.h"

#define LARGE	(32 * MB)
#define SMALL	(4 * MB)
/* Up to 20 faults pass before a sweep is noticed at an address that an older object had. */
#define CROWD	48
/* Longer than a process counts as new, and than a crowd can be joined after its last fault. */
#define PAUSE_US 120000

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
	long without = 0, with;

	for (size_t at = 0; at < LARGE; at += STEP)
		without += touch_faults(segment.base + at);
	segment_unmap_pages(&segment);

	join(_metadata);
	with = sweep_slowly(segment.base, LARGE, STEP);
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
		ahead = bytes_mapped(segment.base + at, SMALL) - getpagesize();
		ASSERT_LE(ahead, 512 * KB);
		furthest = ahead > furthest ? ahead : furthest;
	}
	EXPECT_GE(furthest, 256 * KB);
}

/* Whether one fault within it gets the part before that mapped too. */
static bool is_mapped_as_a_ring(const struct segment *segment)
{
	segment_unmap_pages(segment);
	sweep_slowly(segment->base + 3 * MB / 2, 1, STEP);
	return bytes_mapped(segment->base, 3 * MB / 2) == 3 * MB / 2;
}

TEST_F_TIMEOUT(shield, ring_that_fits_is_mapped_whole_and_once, SLOW)
{
	struct segment segment = segment_filled(SHM_MEMFD, SMALL);

	pin_to(self->cpu);
	join(_metadata);
	usleep(100000);
	ASSERT_EQ(0, shield_write("ahead_kb", "1024"));
	sweep_slowly(segment.base, SMALL, STEP);
	segment_unmap_pages(&segment);
	sweep_slowly(segment.base, MB, STEP);
	EXPECT_FALSE(is_mapped_as_a_ring(&segment));

	ASSERT_EQ(0, shield_write("ahead_kb", "%lu", SMALL / KB));
	EXPECT_TRUE(is_mapped_as_a_ring(&segment));
	EXPECT_FALSE(is_mapped_as_a_ring(&segment));
}

/* The kernel is likely to give the next object this one's address. */
static void free_address_of(const struct segment *segment)
{
	munmap(segment->base, segment->size);
	close(segment->fd);
	usleep(100000);
}

TEST_F_TIMEOUT(shield, new_object_does_not_inherit_a_ring, SLOW)
{
	pin_to(self->cpu);
	join(_metadata);
	for (int round = 0; round < 4; round++) {
		struct segment segment = segment_filled(SHM_MEMFD, SMALL);

		EXPECT_FALSE(is_mapped_as_a_ring(&segment));
		ASSERT_TRUE(gets_anything(&segment) && gets_anything(&segment));
		free_address_of(&segment);
	}
}

/* Take one 64-byte item, as from PostgreSQL's freelist, and exit with what came of it. */
static void take_an_item(const struct segment *segment, int number, int turns)
{
	char byte;

	if (read(turns, &byte, 1) != 1)
		_exit(2);
	sweep_slowly(segment->base + 64 * number, 1, STEP);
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
	usleep(PAUSE_US);
	for (size_t at = 0; at < segment->size; at += 64) {
		sweep_slowly(segment->base + at, 1, STEP);
		segment_unmap_pages(segment);
	}
	_exit(1);
}

/* Return when it has had its window. It gets no second one for minutes. */
static pid_t start_crowd(struct __test_metadata *_metadata, const struct segment *segment)
{
	long served = shield_stat("ahead_served");
	pid_t crowd = actor_fork();

	if (!crowd)
		crowd_forever(segment);
	ASSERT_EQ(0, shield_write("pids", "%d", crowd));
	ASSERT_TRUE(shield_stat_reaches("ahead_served", served + 1));
	return crowd;
}

/* A window that was chosen for the old object is not mapped, and must not count as the first. */
TEST_F_TIMEOUT(shield, crowd_is_served_at_an_old_objects_address, SLOW)
{
	pin_to(self->cpu);
	for (int round = 0; round < 4; round++) {
		struct segment segment = segment_filled(SHM_MEMFD, SMALL);

		actor_stop(start_crowd(_metadata, &segment));
		free_address_of(&segment);
	}
}

/* Wake up again and again, touching nothing, and return whether a window arrives. */
static bool gets_a_window_within(const struct segment *segment, double seconds)
{
	for (double end = seconds_now() + seconds; seconds_now() < end; usleep(1000)) {
		if (bytes_mapped(segment->base, segment->size) >= 512 * KB)
			return true;
	}
	return false;
}

TEST_F_TIMEOUT(shield, member_joins_a_crowd_once_and_before_it_faults, SLOW)
{
	struct segment segment;
	int tries = 5;

	pin_to(self->cpu);
	/* It must join within a second of the crowd's request, which a busy host can prevent. */
	for (;;) {
		pid_t crowd;

		segment = segment_filled(SHM_ANONYMOUS, SMALL);
		crowd = start_crowd(_metadata, &segment);
		EXPECT_FALSE(gets_a_window_within(&segment, 0.3));
		join(_metadata);
		if (gets_a_window_within(&segment, 3))
			break;
		ASSERT_GT(--tries, 0);
		ASSERT_EQ(0, shield_write("pids", "-%d", getpid()));
		actor_stop(crowd);
	}
	let_workers_finish();
	segment_unmap_pages(&segment);
	EXPECT_FALSE(gets_a_window_within(&segment, 0.5));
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
