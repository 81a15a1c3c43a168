// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "lib/module.h"
#include "lib/output.h"
#include "lib/text.h"
#include "notes.h"
#include "restart.h"
#include "verdict.h"

#define KB_PER_GB (1024 * 1024.0)

#define HRTICK "HRTICK's reschedules cannot be held back, so the shield "
#define HRTICK_HAS_AHEAD \
	HRTICK "relies on mapping ahead here. If sleeps remain, give a trial --long-slice"
#define HRTICK_NEEDS_AHEAD \
	HRTICK "needs mapping ahead here: see 'shieldctl set', or else --long-slice"

#define FAULTS_REMAIN \
	"a cold pool on small pages still faults under a spinlock, and huge pages or the " \
	"shield remove those faults: 'shieldctl trial' tells whether that matters here"

#define AS_BOOTED "preempt is the mode that the kernel booted with: debugfs would show a change"

#define SOME_TASKS "sched_ext runs only some tasks, and all others are scheduled as usual"

#define ROLE \
	"psql logs in as the role that is named after %s: if the superuser has another name, " \
	"export PGUSER as that"

[[gnu::format(printf, 2, 3)]]
static void note(struct json_object *notes, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append_text(notes, text_vformat(format, args));
	va_end(args);
}

void notes_on_server(struct json_object *notes, const struct patient *patient)
{
	const struct server_facts *server = patient->server;
	double page_tables_gb = patient->details.page_tables_kb / KB_PER_GB;

	if (!server->shared_kb)
		note(notes, "could not see the memory of server %d: that needs root", server->pid);
	if (server->cpu_quota)
		note(notes, "server %d has a CPU quota: throttling stops lock holders regardless",
		     server->pid);
	if (page_tables_gb >= 1 && !text_is(server->pages, "huge"))
		note(notes, "server %d has %.1f GB of page tables, which huge pages would %s",
		     server->pid, page_tables_gb, "nearly all free");
}

void notes_on_kernel(struct json_object *notes, const struct kernel_facts *kernel,
		     const struct patient *patients, int count)
{
	bool faults_remain = false, short_slice = false;

	for (const struct patient *patient = patients; patient < patients + count; patient++) {
		if (!patient->exposed || kernel->major < 7)
			continue;
		if (why_kernel_is_safe(kernel) || patient->details.on_sched_ext)
			faults_remain = true;
		else if (!patient->details.long_slice)
			short_slice = true;
	}

	if (kernel->why_unseen)
		note(notes, "could not see the scheduler's settings: %s", kernel->why_unseen);
	if (kernel->preempt_as_booted)
		note(notes, AS_BOOTED);
	if (geteuid() && access("/proc/1/status", R_OK))
		note(notes, "could not see other users' processes: that needs root");
	if (kernel->sched_ext && !kernel->sched_ext_for_all)
		note(notes, SOME_TASKS);
	if (short_slice && text_is(kernel->hrtick, "on"))
		note(notes, module_loaded() && !module_maps_ahead() ? HRTICK_NEEDS_AHEAD :
								      HRTICK_HAS_AHEAD);
	if (faults_remain)
		note(notes, FAULTS_REMAIN);
}

void notes_on_remedies(struct json_object *notes, const struct patient *patient)
{
	const struct server_facts *server = patient->server;
	const char *obstacle = restart_obstacle(server);

	note(notes, "it takes a cold pool, and more busy backends than CPUs");
	note(notes, "to see whether it matters here, run 'shieldctl profile %s'",
	     server_as_target(server));
	if (patient->member)
		note(notes, "it is a member, but %s", module_why_not_acting());
	if (server->in_container)
		note(notes, "it is in a container, so run psql in there");
	note(notes, ROLE,
	     server->user && !server->in_container ? server->user : "the user who runs it");
	if (obstacle)
		note(notes, "the remedies leave its restart to you, since %s", obstacle);
}
