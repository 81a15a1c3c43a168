// SPDX-License-Identifier: GPL-2.0
/* Lockdown lasts until the next boot, so this runs only by name, and last. */
#include <sys/mount.h>

#include "fixture.h"

TEST_F(shield, works_through_sysfs_under_lockdown)
{
	if (!DISRUPTIVE)
		SKIP(return, NOT_ASKED);
	mount("security", "/sys/kernel/security", "securityfs", 0, NULL);
	ASSERT_EQ(0, file_write("/sys/kernel/security/lockdown", "integrity", 9));

	shield_dir = SHIELD_DEBUGFS;
	EXPECT_EQ(-EPERM, shield_write("mode", "off"));

	shield_dir = SHIELD_SYSFS;
	ASSERT_EQ(0, shield_write("grace_us", "100"));
	ASSERT_EQ(0, shield_write("cgroups", TEST_CGROUP));
	ASSERT_EQ(0, shield_write("pids", "%d", start_load(self->cpu)));
	EXPECT_TRUE(shield_stat_grows("granted", 10));
	ASSERT_EQ(0, shield_write("mode", "off"));
	EXPECT_TRUE(shield_stat_rests("granted"));
}
