// SPDX-License-Identifier: GPL-2.0
/*
 * A member is no worse off on a large machine. There is a process on each CPU,
 * and they take their faults in turn, as they would under one saturated lock. So
 * what each CPU spends on them adds up. This needs a clock that counts instructions.
 */
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "fixture.h"
#include "lib/actors.h"
#include "lib/segment.h"
#include "lib/sweep.h"

#define FEWEST_CPUS	64
#define LAPS		24
#define FAULTS_PER_TURN	8
#define NEW_PAGES	12
/* A process that has hardly run cannot pay for a window. */
#define EARNING_S	0.02
#define SEGMENT_SIZE	(128 * MB)
/* The comparison's bound. With nothing but faults and switches, the hooks alone cost 1.07. */
#define MOST_TIME	1.15

#define NEIGHBOUR	"--backends 1 --stride 4096 --buffers 8192 --work 1000 --duration 0.5"

enum variant { PLAIN, GROWING, AFTER_NEIGHBOUR };

struct relay {
	struct segment filled;	/* they write to it at random */
	struct segment holes;	/* each turn of GROWING writes to its next NEW_PAGES */
	enum variant variant;
	size_t grown;
	double began, ended;
	atomic_uint turns_given[CPU_SETSIZE];
};

static void give_turn(atomic_uint *turns)
{
	(*turns)++;
	syscall(SYS_futex, turns, FUTEX_WAKE, 1);
}

static void run_leg(struct relay *relay, int runner)
{
	size_t page = getpagesize(), runners = allowed_cpu_count();

	pin_to(allowed_cpu(runner));
	srandom(runner + 1);
	for (double end = seconds_now() + EARNING_S; seconds_now() < end;)
		cpu_pause();
	for (unsigned int lap = 0; lap < LAPS; lap++) {
		while (relay->turns_given[runner] == lap)
			syscall(SYS_futex, &relay->turns_given[runner], FUTEX_WAIT, lap, NULL);
		/* In the first lap they are still starting, and in the last they exit. */
		if (!runner && lap == 1)
			relay->began = seconds_now();
		if (!runner && lap == LAPS - 1)
			relay->ended = seconds_now();
		for (int n = 0; relay->variant == GROWING && n < NEW_PAGES; n++)
			poke(relay->holes.base + relay->grown++ * page % SEGMENT_SIZE, 1);
		for (int n = 0; n < FAULTS_PER_TURN; n++)
			poke(relay->filled.base + random() * page % SEGMENT_SIZE, 1);
		give_turn(&relay->turns_given[(runner + 1) % runners]);
	}
}

static double time_relay(struct __test_metadata *_metadata, enum variant variant,
			 const char *mode)
{
	struct relay *relay = (struct relay *)segment_make(SHM_ANONYMOUS, sizeof(*relay)).base;
	struct sweep neighbour;
	int status;

	relay->filled = segment_filled(SHM_ANONYMOUS, SEGMENT_SIZE);
	relay->holes = segment_make(SHM_ANONYMOUS, SEGMENT_SIZE);
	relay->variant = variant;
	ASSERT_EQ(0, shield_write("mode", "%s", mode));
	if (variant == AFTER_NEIGHBOUR)
		ASSERT_EQ(0, sweep_run(&neighbour, NEIGHBOUR));
	for (int runner = 0; runner < allowed_cpu_count(); runner++) {
		if (fork())
			continue;
		run_leg(relay, runner);
		_exit(0);
	}
	give_turn(&relay->turns_given[0]);
	while (wait(&status) > 0)
		ASSERT_EQ(0, status);
	return relay->ended - relay->began;
}

static void compare(struct __test_metadata *_metadata, enum variant variant)
{
	double unshielded, shielded;

	if (!simulated() || allowed_cpu_count() < FEWEST_CPUS)
		SKIP(return, "needs %d simulated CPUs: try scripts/suite relay", FEWEST_CPUS);
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
	unshielded = time_relay(_metadata, variant, "off");
	shielded = time_relay(_metadata, variant, "grace");
	printf("# shielded, it takes %.3f times as long\n", shielded / unshielded);
	EXPECT_TRUE(shielded <= MOST_TIME * unshielded);
}

TEST_F_TIMEOUT(shield, random_faults_are_not_slowed, SLOW)
{
	compare(_metadata, PLAIN);
}

/* As in nginx: the sweep is real, but there is nothing ahead of it to wake a worker for. */
TEST_F_TIMEOUT(shield, growing_heap_is_not_slowed, SLOW)
{
	long requests = shield_stat("ahead_requests");

	compare(_metadata, GROWING);
	EXPECT_EQ(requests, shield_stat("ahead_requests"));
}

TEST_F_TIMEOUT(shield, another_programs_sweep_does_not_slow_them, SLOW)
{
	long pages = shield_stat("ahead_pages");

	compare(_metadata, AFTER_NEIGHBOUR);
	EXPECT_GT(shield_stat("ahead_pages") - pages, 10000);
}
