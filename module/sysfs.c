// SPDX-License-Identifier: GPL-2.0
/* The control files in /sys/kernel/preempt_shield, which lockdown leaves open. */
#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "control.h"

static struct kobj_attribute attrs[PS_NR_FILES];
static struct attribute *attr_list[PS_NR_FILES + 1];

static const struct attribute_group group = {
	.name = KBUILD_MODNAME,
	.attrs = attr_list,
};

static ssize_t file_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	struct seq_buf out;
	int err;

	seq_buf_init(&out, buf, PAGE_SIZE);
	err = ps_control_read(&ps_files[attr - attrs], &out);
	if (err)
		return err;
	return seq_buf_has_overflowed(&out) ? -EFBIG : out.len;
}

static ssize_t file_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			  size_t len)
{
	/* sysfs cuts a longer write down to one page without telling us. */
	if (len == PAGE_SIZE)
		return -E2BIG;
	return ps_control_write(&ps_files[attr - attrs], buf, len) ?: len;
}

/**
 * ps_sysfs_init() - create the control files in sysfs
 *
 * Context: Module load.
 * Return: 0, or a negative errno.
 */
int __init ps_sysfs_init(void)
{
	for (int i = 0; i < PS_NR_FILES; i++) {
		sysfs_attr_init(&attrs[i].attr);
		attrs[i].attr.name = ps_files[i].name;
		attrs[i].attr.mode = ps_file_mode(&ps_files[i]);
		attrs[i].show = file_show;
		attrs[i].store = file_store;
		attr_list[i] = &attrs[i].attr;
	}
	return sysfs_create_group(kernel_kobj, &group);
}

/**
 * ps_sysfs_exit() - remove them, and wait for their users
 *
 * Context: Module unload, without ps_lock, which a writer may be waiting for.
 */
void ps_sysfs_exit(void)
{
	sysfs_remove_group(kernel_kobj, &group);
}
