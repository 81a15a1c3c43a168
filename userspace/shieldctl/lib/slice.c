// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "../../lock/long_slice.h"
#include "module.h"
#include "slice.h"
#include "target.h"

void slice_set(pid_t pid, bool is_long)
{
	long_slice_set(pid, is_long && !module_mode_is("off"));
}

void slice_set_all(const struct changes *targets, bool is_long)
{
	/* The second pass finds children that were forked during the first. */
	for (int pass = 0; pass < 2; pass++) {
		struct process *list;
		int count = targets_processes(targets, &list);

		for (int i = 0; i < count; i++)
			slice_set(list[i].pid, is_long);
		free(list);
	}
}

int slice_count(void)
{
	struct process *list;
	int count = process_list(&list), found = 0;

	for (int i = 0; i < count; i++)
		found += long_slice_has(list[i].pid);
	free(list);
	return found;
}

void slice_tidy(void)
{
	struct process *list;
	int count = process_list(&list);
	/* After the processes, so that a member's new child keeps its slice. */
	struct members members = module_members();
	bool is_off = module_mode_is("off");

	for (int i = 0; i < count; i++) {
		if (is_off || !members_cover(&members, list[i].pid))
			long_slice_set(list[i].pid, false);
	}
	free(list);
}
