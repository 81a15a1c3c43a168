// SPDX-License-Identifier: GPL-2.0
/* What the control files accept and show. */
#include <linux/capability.h>
#include <linux/ctype.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "control.h"
#include "hooks.h"
#include "members.h"
#include "stats.h"

static int parse_number(const char *text, unsigned int min, unsigned int max, unsigned int *result)
{
	unsigned int number;

	if (!*text || text[strspn(text, "0123456789")])
		return -EINVAL;
	if (kstrtouint(text, 10, &number) || number < min || number > max)
		return -ERANGE;
	WRITE_ONCE(*result, number);
	return 0;
}

/* Drop doubled and trailing slashes, so that a cgroup has one spelling. */
static void tidy_path(char *path)
{
	char *to = path + 1;

	for (const char *from = to; *from; from++) {
		if (*from != '/' || to[-1] != '/')
			*to++ = *from;
	}
	if (to > path + 1 && to[-1] == '/')
		to--;
	*to = '\0';
}

/**
 * ps_control_check_mode() - tell whether this kernel can give a mode
 * @mode: the mode
 *
 * Context: Process context.
 * Return: 0, or -EOPNOTSUPP with the reason in the kernel log.
 */
int ps_control_check_mode(enum ps_mode mode)
{
	if (mode != PS_MODE_GRACE || hrtimer_resolution <= NSEC_PER_USEC)
		return 0;
	pr_err_ratelimited("grace needs high-resolution timers, which are off: use mode=eager\n");
	return -EOPNOTSUPP;
}

static bool has_members(void)
{
	return ps_process_count() || ps_cgroup_count();
}

static int mode_store(char *value)
{
	int mode = match_string(ps_mode_names, PS_NR_MODES, value);
	int err;

	if (mode < 0)
		return -EINVAL;
	err = ps_control_check_mode(mode);
	if (err)
		return err;
	if (has_members()) {
		err = ps_hooks_prepare(mode, false);
		if (err)
			return err;
	}
	WRITE_ONCE(ps_mode, mode);
	return 0;
}

static int mode_show(struct seq_buf *out)
{
	enum ps_mode chosen = READ_ONCE(ps_mode);

	for (int mode = 0; mode < PS_NR_MODES; mode++)
		seq_buf_printf(out, mode == chosen ? "(%s)%c" : "%s%c", ps_mode_names[mode],
			       mode == PS_NR_MODES - 1 ? '\n' : ' ');
	return 0;
}

/* A setting may decide which hooks are needed, and a hook may fail to install. */
static int setting_store(const struct ps_file *file, char *value)
{
	unsigned int before = *file->setting;
	int err;

	err = parse_number(value, file->lowest, file->highest, file->setting);
	if (!err && has_members())
		err = ps_hooks_prepare(ps_mode, false);
	if (err)
		WRITE_ONCE(*file->setting, before);
	return err;
}

static int pids_store(char *value)
{
	bool remove = *value == '-';
	unsigned int nr;
	int err;

	if (!strcmp(value, "clear")) {
		ps_process_clear();
		return 0;
	}
	err = parse_number(value + remove, 1, INT_MAX, &nr);
	if (err)
		return err;
	if (remove)
		return ps_process_remove(nr);
	return ps_hooks_prepare(ps_mode, true) ?: ps_process_add(nr);
}

static int cgroups_store(char *value)
{
	bool remove = *value == '-';
	char *path = value + remove;

	if (!strcmp(value, "clear")) {
		ps_cgroup_clear();
		return 0;
	}
	if (*path != '/')
		return -EINVAL;
	tidy_path(path);
	if (remove)
		return ps_cgroup_remove(path);
	return ps_hooks_prepare(ps_mode, false) ?: ps_cgroup_add(path);
}

static const char *preempt_model(void)
{
	if (preempt_model_lazy())
		return "lazy";
	if (preempt_model_full())
		return "full";
	return preempt_model_none() ? "none" : "voluntary";
}

static const char *state(void)
{
	/* Nothing sets the lazy flag then, which only mapping ahead can do without. */
	if ((!preempt_model_lazy() || ps_under_sched_ext()) && !ps_maps_ahead(ps_mode))
		return "inert";
	if (ps_mode == PS_MODE_OFF)
		return "off";
	/* A cgroup that was deleted protects nothing. */
	if (!ps_process_count() && ps_cgroup_count() == ps_cgroup_count_stale())
		return "idle";
	return ps_active_mode == PS_MODE_OFF ? "idle" : "active";
}

static int status_show(struct seq_buf *out)
{
	guard(mutex)(&ps_lock);
	seq_buf_printf(out, "version %s\nstate %s\nmode %s\npreempt %s\nsched_ext %d\n",
		       PS_VERSION, state(), ps_mode_names[ps_mode], preempt_model(),
		       ps_under_sched_ext());
	seq_buf_printf(out, "processes %u\ncgroups %u\n", ps_process_count(), ps_cgroup_count());
	ps_hooks_show(out);
	seq_buf_printf(out, "stale_cgroups %u\n", ps_cgroup_count_stale());
	return 0;
}

#define SETTING_FILE(field, min, max, ...) \
	{ .name = #field, .setting = &ps_settings.field, .lowest = min, .highest = max },

const struct ps_file ps_files[PS_NR_FILES] = {
	[PS_FILE_MODE] = { "mode", mode_show, mode_store },
	PS_SETTINGS(SETTING_FILE)
	[PS_FILE_PIDS] = { "pids", ps_process_show, pids_store },
	[PS_FILE_CGROUPS] = { "cgroups", ps_cgroup_show, cgroups_store },
	[PS_FILE_STALE_CGROUPS] = { "stale_cgroups", ps_cgroup_show_stale },
	[PS_FILE_STATS] = { "stats", ps_stats_show },
	[PS_FILE_STATUS] = { "status", status_show },
};

/**
 * ps_control_read() - print a control file
 * @file: the file
 * @out: where to print, which the caller checks for overflow
 *
 * Context: The reader's process context. May take ps_lock.
 * Return: 0, or a negative errno.
 */
int ps_control_read(const struct ps_file *file, struct seq_buf *out)
{
	if (!file->setting)
		return file->show(out);
	seq_buf_printf(out, "%u\n", READ_ONCE(*file->setting));
	return 0;
}

/* Whoever may load the module may give it parameters. */
static int needed_to_write(void)
{
	return module_is_coming(THIS_MODULE) ? CAP_SYS_MODULE : CAP_SYS_ADMIN;
}

/**
 * ps_control_write() - apply one value that a user wrote to a control file
 * @file: the file
 * @text: what was written, which need not end in a NUL
 * @len: its length
 *
 * Context: The writer's process context. Takes ps_lock.
 * Return: 0, or a negative errno with nothing changed.
 */
int ps_control_write(const struct ps_file *file, const char *text, size_t len)
{
	char *copy __free(kfree) = NULL;
	char *value;
	int err;

	if (!capable(needed_to_write()) || !ps_file_is_writable(file))
		return -EPERM;
	if (len > PS_MAX_WRITE)
		return -E2BIG;
	if (memchr(text, '\0', len))
		return -EINVAL;
	copy = kmemdup_nul(text, len, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;

	/* Not strim(): it takes 0xa0 for a space, which can end a UTF-8 name. */
	while (len && isascii(copy[len - 1]) && isspace(copy[len - 1]))
		copy[--len] = '\0';
	if (strchr(skip_spaces(copy), '\n'))
		return -EINVAL;

	guard(mutex)(&ps_lock);
	value = skip_spaces(copy);
	err = file->setting ? setting_store(file, value) : file->store(value);
	ps_hooks_settle();
	return err;
}
