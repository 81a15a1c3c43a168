// SPDX-License-Identifier: GPL-2.0
/* clocksweep on huge pages, which only root can provide. */
#include "fixture.h"
#include "lib/sweep.h"

#define BRIEF "--duration 0.5 "

TEST_F_TIMEOUT(shield, huge_pages_are_real_or_refused, SLOW)
{
	const char *shmem = "/sys/kernel/mm/transparent_hugepage/shmem_enabled";
	const char *pool = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages";
	struct sweep sweep;

	if (!DISRUPTIVE)
		SKIP(return, NOT_ASKED);
	ASSERT_EQ(0, knob_set(shmem, "never"));
	EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--pages thp"));
	ASSERT_EQ(0, knob_set(shmem, "advise"));
	if (getpagesize() >= 65536) {
		EXPECT_EQ(1, sweep_run(&sweep, BRIEF "--pages thp"));
		EXPECT_TRUE(strstr(sweep.output, "use --pages 2m"));
	} else {
		ASSERT_EQ(0, sweep_run(&sweep, BRIEF "--pages thp --work 1000"));
		EXPECT_TRUE(text_number(sweep.output, "faults_per_acquisition") < 0.4);
	}

	ASSERT_EQ(0, knob_set(pool, "32"));
	ASSERT_EQ(0, sweep_run(&sweep, BRIEF "--pages 2m --work 1000"));
	EXPECT_TRUE(text_number(sweep.output, "faults_per_acquisition") < 0.4);
}
