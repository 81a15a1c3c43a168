// SPDX-License-Identifier: GPL-2.0
/* The control files in /sys/kernel/debug/preempt_shield. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "control.h"

static struct dentry *dir;

static int file_show(struct seq_file *m, void *unused)
{
	const struct ps_file *file = m->private;
	struct seq_buf out;
	char *buf;
	size_t size = seq_get_buf(m, &buf);
	int err;

	seq_buf_init(&out, buf, size);
	err = ps_control_read(file, &out);
	/* After an overflow seq_file calls again with twice the room. */
	seq_commit(m, seq_buf_has_overflowed(&out) ? -1 : out.len);
	return err;
}

static int file_open(struct inode *inode, struct file *filp)
{
	return single_open(filp, file_show, inode->i_private);
}

static ssize_t file_write(struct file *filp, const char __user *ubuf, size_t len, loff_t *pos)
{
	char *text __free(kfree) = NULL;

	if (len > PS_MAX_WRITE)
		return -E2BIG;
	text = memdup_user_nul(ubuf, len);
	if (IS_ERR(text))
		return PTR_ERR(text);
	return ps_control_write(file_inode(filp)->i_private, text, len) ?: len;
}

static const struct file_operations file_ops = {
	.owner = THIS_MODULE,
	.open = file_open,
	.read = seq_read,
	.write = file_write,
	.llseek = seq_lseek,
	.release = single_release,
};

/**
 * ps_debugfs_init() - create the control files in debugfs, if it is there
 *
 * Context: Module load.
 */
void __init ps_debugfs_init(void)
{
	dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (int i = 0; i < PS_NR_FILES; i++)
		debugfs_create_file(ps_files[i].name, ps_file_mode(&ps_files[i]), dir,
				    (void *)&ps_files[i], &file_ops);
}

/**
 * ps_debugfs_exit() - remove them, and wait for their users
 *
 * Context: Module unload, without ps_lock, which a writer may be waiting for.
 */
void ps_debugfs_exit(void)
{
	debugfs_remove(dir);
}
