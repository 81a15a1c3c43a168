// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <stdio.h>

#include "module.h"
#include "output.h"
#include "shieldctl.h"
#include "text.h"

int cmd_mode(const struct request *request)
{
	struct json_object *result = json_object_new_object();
	const char *mode;

	if (request->nr_args) {
		if (!text_has_line("off\nobserve\neager\ngrace\n", request->args[0]))
			errx(2, "%s", module_explain("mode", "", EINVAL));
		module_load();
		module_set("mode", request->args[0]);
	}

	mode = text_chosen(module_read("mode"));
	put_text(result, "mode", mode);
	if (request->json)
		print_result(result, true);
	else
		puts(mode);
	return 0;
}
