// SPDX-License-Identifier: GPL-2.0
/* The largest sizes promised. They take 2 GB, so this runs only by name. */
#include "fixture.h"
#include "lib/crowd.h"
#include "lib/sweep.h"

#define LIMIT 65536

TEST_F_TIMEOUT(shield, process_limit_holds, SLOW)
{
	pid_t outsider = start_sleeper();
	long failed = shield_stat("inherit_failed"), lines = 0;
	char text[8];

	if (!DISRUPTIVE)
		SKIP(return, NOT_ASKED);
	ASSERT_EQ(0, knob_set("/proc/sys/kernel/pid_max", "200000"));
	ASSERT_EQ(0, knob_set("/proc/sys/kernel/threads-max", "200000"));
	ASSERT_EQ(0, shield_write("mode", "off"));
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));

	/* With ourselves, one too many. */
	crowd_start(LIMIT);
	EXPECT_EQ(LIMIT, shield_status("processes"));
	EXPECT_EQ(failed + 1, shield_stat("inherit_failed"));
	EXPECT_EQ(-ENOSPC, shield_write("pids", "%d", outsider));
	EXPECT_EQ(0, shield_write("pids", "%d", getpid()));

	EXPECT_EQ(-EFBIG, file_read(SHIELD_SYSFS "/pids", text, sizeof(text)));
	shield_dir = SHIELD_DEBUGFS;
	for (const char *at = shield_read("pids"); *at; at++)
		lines += *at == '\n';
	EXPECT_EQ(LIMIT, lines);

	crowd_stop();
	EXPECT_EQ(1, shield_status("processes"));
}

/* A quarter of an m8g.24xlarge's memory is 12.6 million buffers. */
TEST_F_TIMEOUT(shield, workload_scales_to_the_reported_size, SLOW)
{
	const char *options =
		"--duration 1 --backends 1024 --clients 8 --buffers 12582912 --stride 64";
	struct sweep sweep;

	ASSERT_EQ(0, sweep_run(&sweep, options))
		TH_LOG("%s", sweep.output);
	EXPECT_GE(text_number(sweep.output, "acquisitions"), 1024);
}
