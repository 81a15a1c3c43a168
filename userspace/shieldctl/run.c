// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <unistd.h>

#include "module.h"
#include "shieldctl.h"
#include "text.h"

int cmd_run(const struct request *request)
{
	module_load();
	module_set("pids", text_format("%d", getpid()));
	execvp(request->args[0], request->args);
	err(1, "cannot run %s", request->args[0]);
}
