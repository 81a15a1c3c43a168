// SPDX-License-Identifier: GPL-2.0
/* The control files that are module parameters too. */
#include <linux/moduleparam.h>

#include "control.h"

static int param_set(const char *value, const struct kernel_param *kp)
{
	size_t len = strlen(value);

	/* As in sysfs.c, a full page may be the start of a longer write. */
	return len == PAGE_SIZE ? -E2BIG : ps_control_write(kp->arg, value, len);
}

static int param_get(char *buf, const struct kernel_param *kp)
{
	const struct ps_file *file = kp->arg;
	struct seq_buf out;

	/* A parameter reads as something that can be written back. */
	if (file == &ps_files[PS_FILE_MODE])
		return sysfs_emit(buf, "%s\n", ps_mode_names[READ_ONCE(ps_mode)]);

	seq_buf_init(&out, buf, PAGE_SIZE);
	return ps_control_read(file, &out) ?: out.len;
}

static const struct kernel_param_ops param_ops = {
	.set = param_set,
	.get = param_get,
};

module_param_cb(mode, &param_ops, (void *)&ps_files[PS_FILE_MODE], 0644);
MODULE_PARM_DESC(mode, "off, observe, eager or grace (default)");

#define PARAMETER(name, lowest, highest, usual, about)					\
	module_param_cb(name, &param_ops, (void *)&ps_files[PS_FILE_##name], 0644);	\
	MODULE_PARM_DESC(name, about ", " #lowest " to " #highest " (default " #usual ")");

PS_SETTINGS(PARAMETER)
