// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <unistd.h>

#include "commands.h"
#include "lib/module.h"
#include "lib/text.h"
#include "slice.h"

int cmd_run(const struct request *request)
{
	module_load();
	module_set("pids", text_format("%d", getpid()));
	if (request->long_slice)
		slice_lengthen(getpid());
	if (module_why_not_acting())
		warnx("%s", module_why_not_acting());
	execvp(request->args[0], request->args);
	err(1, "cannot run %s", request->args[0]);
}
