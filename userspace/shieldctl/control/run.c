// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <unistd.h>

#include "commands.h"
#include "lib/module.h"
#include "lib/slice.h"
#include "lib/text.h"

int cmd_run(const struct request *request)
{
	const char *self = text_format("%d", getpid());

	/* This may be how a server is started, so it neither waits nor refuses. */
	module_claim_or_overrule("pids", self);
	module_load();
	module_set("pids", self);
	if (request->long_slice)
		slice_set(getpid(), true);
	if (module_why_not_acting())
		warnx("%s", module_why_not_acting());
	execvp(request->args[0], request->args);
	err(1, "cannot run %s", request->args[0]);
}
