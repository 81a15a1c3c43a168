/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PS_CONTROL_H
#define _PS_CONTROL_H

#include <linux/seq_buf.h>

#include "state.h"

#define PS_MAX_WRITE 4096

#define PS_SETTING_FILE_ID(name, ...) PS_FILE_##name,

enum ps_file_id {
	PS_FILE_MODE,
	PS_SETTINGS(PS_SETTING_FILE_ID)
	PS_FILE_PIDS,
	PS_FILE_CGROUPS,
	PS_FILE_STALE_CGROUPS,
	PS_FILE_STATS,
	PS_FILE_STATUS,
	PS_NR_FILES
};

/* A control file, as debugfs, sysfs and the parameters all present it. */
struct ps_file {
	const char *name;
	int (*show)(struct seq_buf *out);
	int (*store)(char *value);	/* NULL: read-only */
	/* A numeric setting has these instead. */
	unsigned int *setting;
	unsigned int lowest, highest;
};

extern const struct ps_file ps_files[PS_NR_FILES];

static inline bool ps_file_is_writable(const struct ps_file *file)
{
	return file->store || file->setting;
}

static inline umode_t ps_file_mode(const struct ps_file *file)
{
	return ps_file_is_writable(file) ? 0644 : 0444;
}

int ps_control_check_mode(enum ps_mode mode);
int ps_control_read(const struct ps_file *file, struct seq_buf *out);
int ps_control_write(const struct ps_file *file, const char *text, size_t len);

void ps_debugfs_init(void);
void ps_debugfs_exit(void);
int ps_sysfs_init(void);
void ps_sysfs_exit(void);

#endif
