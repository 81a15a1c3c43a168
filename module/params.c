// SPDX-License-Identifier: GPL-2.0
/* The control files that are module parameters too. */
#include <linux/moduleparam.h>

#include "control.h"

#define RANGE(longest, usual) \
	__stringify(PS_SHORTEST_US) " to " __stringify(longest) " (default " __stringify(usual) ")"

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
	return file->show(&out) ?: out.len;
}

static const struct kernel_param_ops param_ops = {
	.set = param_set,
	.get = param_get,
};

module_param_cb(mode, &param_ops, (void *)&ps_files[PS_FILE_MODE], 0644);
MODULE_PARM_DESC(mode, "off, observe, eager or grace (default)");
module_param_cb(grace_us, &param_ops, (void *)&ps_files[PS_FILE_GRACE_US], 0644);
MODULE_PARM_DESC(grace_us, "Length of one grant in microseconds, "
		 RANGE(PS_GRACE_US_LONGEST, PS_GRACE_US_DEFAULT));
module_param_cb(max_us, &param_ops, (void *)&ps_files[PS_FILE_MAX_US], 0644);
MODULE_PARM_DESC(max_us, "Cap on an episode in microseconds, "
		 RANGE(PS_MAX_US_LONGEST, PS_MAX_US_DEFAULT));
