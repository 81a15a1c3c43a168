// SPDX-License-Identifier: GPL-2.0
/* shieldctl doctor: from the facts to one verdict and the next command. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "facts.h"
#include "module.h"
#include "output.h"
#include "shieldctl.h"
#include "text.h"

#define NOT_AFFECTED	"not affected"
#define USE_HUGE_PAGES	"use huge pages"
#define TRY_THE_SHIELD	"try the shield"

#define SMALL_PAGES	"small pages can fault under a spinlock"
#define RESERVE_THEM	"Reserve huge ones, set huge_pages = on and restart"
#define IF_YOU_CANNOT	"If you cannot, run doctor with --no-huge-pages"

/* PostgreSQL 19 has no freelist, and so not that lock. */
#define FIXED_VERSION 19

struct verdict {
	const char *verdict, *reason, *next;
	long long nr_hugepages;
};

static bool is(const char *text, const char *value)
{
	return text && !strcmp(text, value);
}

static const char *why_kernel_is_safe(const struct kernel_facts *kernel)
{
	if (kernel->major < 7 && !is(kernel->preempt, "lazy"))
		return "the regression came with Linux 7.0";
	if (kernel->preempt && !is(kernel->preempt, "lazy"))
		return text_format("preemption is %s, and only lazy steers it onto lock holders",
				   kernel->preempt);
	if (kernel->sched_ext)
		return "sched_ext is in charge, and it does not reschedule lazily";
	return NULL;
}

static bool is_exposed(const struct server_facts *server)
{
	return server->version < FIXED_VERSION && !is(server->pages, "huge") &&
	       !is(server->pages, "thp");
}

static const char *shield_command(const struct server_facts *server)
{
	/* A unit's name can hold a backslash, but never a quote. */
	if (server->unit && !strchr(server->unit, '\''))
		return text_format("shieldctl enable --unit '%s'", server->unit);
	return text_format("shieldctl add --tree %d", server->pid);
}

static const char *why_no_huge_pages(const struct kernel_facts *kernel, long long pages,
				     bool forbidden)
{
	if (!kernel->huge_page_kb)
		return "this kernel has no huge pages";
	if (forbidden)
		return "huge pages are ruled out";
	if (pages * kernel->huge_page_kb > kernel->memory_kb / 4 * 3)
		return "huge pages would take over three quarters of the memory";
	return NULL;
}

static struct verdict decide(const struct kernel_facts *kernel, const struct server_facts *servers,
			     int count, bool forbidden)
{
	const char *reason = why_kernel_is_safe(kernel);
	const struct server_facts *exposed = NULL;
	long long pages = kernel->huge_pages_taken;
	bool sizes_known = true;

	if (reason || !count)
		return (struct verdict){ NOT_AFFECTED, reason ?: "no PostgreSQL server is running",
					 NULL, 0 };

	for (const struct server_facts *server = servers; server < servers + count; server++) {
		if (!is_exposed(server))
			continue;
		exposed = exposed ?: server;
		forbidden |= server->hugetlb_forbidden;
		sizes_known &= server->shared_kb > 0;
		if (kernel->huge_page_kb)
			pages += server->shared_kb / kernel->huge_page_kb + 1;
	}
	if (!exposed)
		return (struct verdict){
			NOT_AFFECTED, "every server has huge pages, or is PostgreSQL 19 or later",
			NULL, 0
		};

	reason = why_no_huge_pages(kernel, pages, forbidden);
	if (reason && kernel->major >= 7)
		return (struct verdict){
			TRY_THE_SHIELD, text_format(SMALL_PAGES ", and %s", reason),
			shield_command(exposed), 0
		};
	if (!sizes_known)
		return (struct verdict){
			USE_HUGE_PAGES, "a server has none; only root sees how many it needs",
			"sudo shieldctl doctor", 0
		};
	return (struct verdict){
		USE_HUGE_PAGES, SMALL_PAGES ". " RESERVE_THEM ". " IF_YOU_CANNOT,
		text_format("sysctl -w vm.nr_hugepages=%lld", pages), pages
	};
}

static void put_kernel(struct json_object *result, const struct kernel_facts *kernel)
{
	put_text(result, "kernel", kernel->release);
	put_text(result, "preempt", kernel->preempt ?: "unknown");
	put_text(result, "hrtick", kernel->hrtick);
	put_flag(result, "sched_ext", kernel->sched_ext);
	put_text(result, "lockdown", kernel->lockdown);
	put_flag(result, "signature_required", kernel->signature_required);
	put_text(result, "headers", kernel->headers);
	put_flag(result, "module_loaded", module_loaded());
}

static void put_known(struct json_object *object, const char *key, long long value)
{
	json_object_object_add(object, key, value ? json_object_new_int64(value) : NULL);
}

static void put_server(struct json_object *object, const struct server_facts *server,
		       struct json_object *notes)
{
	put_number(object, "pid", server->pid);
	put_known(object, "version", server->version);
	put_known(object, "shared_mb", server->shared_kb / 1024);
	put_text(object, "pages", server->pages);
	put_number(object, "backends", server->backends);
	put_text(object, "cgroup", server->cgroup);
	put_text(object, "cpu_quota",
		 server->cpu_quota ? text_format("%g CPUs", server->cpu_quota) : "none");

	if (!server->shared_kb)
		append_text(notes, text_format("could not see the memory of server %d: %s",
					       server->pid, "that needs root"));
	if (server->cpu_quota)
		append_text(notes, text_format("server %d has a CPU quota: %s", server->pid,
					       "throttling stops lock holders regardless"));
}

int cmd_doctor(const struct request *request)
{
	struct json_object *result = json_object_new_object();
	struct json_object *notes = json_object_new_array(), *list;
	struct kernel_facts kernel;
	struct server_facts *servers;
	struct verdict verdict;
	int count;

	if (request->nr_targets > 1)
		errx(2, "doctor takes one --pid");
	count = servers_examine(request->nr_targets ?
				positive_number("a pid", request->targets[0].text) : 0, &servers);
	kernel_examine(&kernel);
	verdict = decide(&kernel, servers, count, request->no_huge_pages);

	put_kernel(result, &kernel);
	list = put_list(result, "servers");
	for (int i = 0; i < count; i++)
		put_server(append_object(list), &servers[i], notes);
	if (!kernel.preempt || !kernel.hrtick)
		append_text(notes,
			    "could not see the scheduler's settings: that needs root and debugfs");
	if (geteuid() && access("/proc/1/status", R_OK))
		append_text(notes, "could not see other users' processes: that needs root");
	if (is(verdict.verdict, TRY_THE_SHIELD) && is(kernel.hrtick, "on"))
		append_text(notes, "HRTICK's reschedules are beyond the shield, so it helps less");
	if (!is(verdict.verdict, NOT_AFFECTED)) {
		append_text(notes, "it takes a cold pool, and more busy backends than CPUs");
		append_text(notes, "to see whether it matters here, look for s_lock in 'perf top'");
	}
	json_object_object_add(result, "notes", notes);

	if (verdict.nr_hugepages)
		put_number(result, "nr_hugepages", verdict.nr_hugepages);
	put_text(result, "verdict", verdict.verdict);
	put_text(result, "reason", verdict.reason);
	put_text(result, "next", verdict.next ?: "nothing");
	print_result(result, request->json);
	return 0;
}
