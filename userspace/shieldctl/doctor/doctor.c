// SPDX-License-Identifier: GPL-2.0
/* shieldctl doctor: from the facts to one verdict and the next command. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "kernel.h"
#include "lib/module.h"
#include "lib/output.h"
#include "lib/postgresql_versions.h"
#include "lib/servers.h"
#include "lib/text.h"
#include "remedies.h"

#define NOT_AFFECTED	"not affected"
#define CANNOT_TELL	"cannot tell"
#define SHIELDED	"shielded"
#define USE_HUGE_PAGES	"use huge pages"
#define TRY_THE_SHIELD	"try the shield"

#define SMALL_PAGES	"small pages can fault under a spinlock"

#define CHEAPEST_FIRST \
	"The remedies above start with the cheapest, and huge pages cure it for good. If " \
	"you cannot have them, run doctor with --no-huge-pages"

#define PINNED \
	"its command line overrides ALTER SYSTEM: take the settings for huge pages and " \
	"shared_memory_type out of it"

#define HRTICK \
	"HRTICK's reschedules cannot be held back, so the shield needs mapping ahead here: " \
	"see 'shieldctl set', or else --long-slice"

#define FAULTS_REMAIN \
	"a cold pool on small pages still faults under a spinlock, and huge pages or the " \
	"shield remove those faults: 'shieldctl trial' tells whether that matters here"

#define BEFORE_7 "The shield needs Linux 7, so take transparent ones or another remedy above"

struct verdict {
	const char *verdict, *reason, *next;
	/* The first server that needs a remedy, if any. */
	struct patient patient;
};

static const char *why_kernel_is_safe(const struct kernel_facts *kernel)
{
	if (kernel->major < 7 && !text_is(kernel->preempt, "lazy"))
		return "the regression came with Linux 7.0";
	if (kernel->preempt && !text_is(kernel->preempt, "lazy"))
		return text_format("preemption is %s, and only lazy steers it onto lock holders",
				   kernel->preempt);
	if (kernel->sched_ext)
		return "sched_ext is in charge, and it does not reschedule lazily";
	return NULL;
}

static bool is_exposed(const struct server_facts *server)
{
	return server->version < PG_NO_FREELIST_SINCE && !text_is(server->pages, "huge") &&
	       !text_is(server->pages, "thp");
}

static bool any_exposed(const struct server_facts *servers, int count)
{
	for (int i = 0; i < count; i++) {
		if (is_exposed(&servers[i]))
			return true;
	}
	return false;
}

/*
 * The pool never shrinks. Free pages count towards the need only if they look
 * meant for it, since otherwise another program may be relying on them.
 */
static long long pool_for(const struct kernel_facts *kernel, long long needed)
{
	long long unused = kernel->huge_pages - kernel->huge_pages_taken;

	if (unused < needed * 0.8 || unused > needed * 1.25)
		return kernel->huge_pages + needed;
	return kernel->huge_pages + (needed > unused ? needed - unused : 0);
}

/* Returns why there can be none, or else sets the patient's pool. */
static const char *plan_huge_pages(struct patient *patient, const struct server_facts *end)
{
	const struct kernel_facts *kernel = patient->kernel;
	long long needed = 0, pool;

	if (!kernel->huge_page_kb)
		return "this kernel has no huge pages";
	for (const struct server_facts *server = patient->server; server < end; server++) {
		if (!is_exposed(server))
			continue;
		if (server->hugetlb_limit)
			return text_format("%s of huge pages, where the server needs %lld",
					   server->hugetlb_limit, server->shared_kb / 1024 + 1);
		needed += server->shared_kb / kernel->huge_page_kb + 1;
	}
	pool = pool_for(kernel, needed);
	if (pool * kernel->huge_page_kb > kernel->memory_kb / 4 * 3)
		return "huge pages would take over three quarters of the memory";
	patient->nr_hugepages = pool;
	return NULL;
}

static void advise(struct verdict *verdict, const char *no_huge_pages)
{
	const struct patient *patient = &verdict->patient;
	const struct kernel_facts *kernel = patient->kernel;
	long long growth_kb = (patient->nr_hugepages - kernel->huge_pages) * kernel->huge_page_kb;

	verdict->next = text_format("shieldctl profile %s", server_as_target(patient->server));
	if (!no_huge_pages) {
		verdict->verdict = USE_HUGE_PAGES;
		verdict->reason = SMALL_PAGES ". " CHEAPEST_FIRST;
		/* Beside the running server, the pool has to fit in what is free. */
		if (growth_kb < kernel->available_kb / 2)
			verdict->next = text_format("sysctl -w vm.nr_hugepages=%lld",
						    patient->nr_hugepages);
	} else if (kernel->major >= 7) {
		verdict->verdict = TRY_THE_SHIELD;
		verdict->reason = text_format(SMALL_PAGES ", and %s", no_huge_pages);
	} else {
		verdict->verdict = USE_HUGE_PAGES;
		verdict->reason = text_format(SMALL_PAGES ", and %s. %s", no_huge_pages,
					      BEFORE_7);
	}
}

static struct verdict decide(const struct kernel_facts *kernel, const struct server_facts *servers,
			     int count, bool forbidden)
{
	struct verdict verdict = {
		NOT_AFFECTED, why_kernel_is_safe(kernel), .patient = { kernel }
	};
	const struct server_facts *server, *end = servers + count;
	bool acting = module_loaded() && !module_why_not_acting(), any_shielded = false;
	struct members members = module_members();

	if (verdict.reason)
		return verdict;
	if (!count)
		return (struct verdict){
			CANNOT_TELL, "no PostgreSQL server is running: start it, and ask again",
			.next = "shieldctl doctor"
		};

	for (server = end - 1; server >= servers; server--) {
		if (!is_exposed(server))
			continue;
		if (acting && members_cover(&members, server->pid))
			any_shielded = true;
		else
			verdict.patient.server = server;
	}

	server = verdict.patient.server;
	if (!server && any_shielded) {
		verdict.verdict = SHIELDED;
		verdict.reason = text_format("each server on small pages is a member, in mode %s",
					     text_chosen(module_read("mode")));
	} else if (!server) {
		verdict.reason = text_format("every server has huge pages, or is %s %d or later",
					     "PostgreSQL", PG_NO_FREELIST_SINCE);
	} else if (!server->shared_kb) {
		return (struct verdict){
			forbidden && kernel->major >= 7 ? TRY_THE_SHIELD : USE_HUGE_PAGES,
			"a server has no huge pages; only root sees what it needs",
			.next = forbidden ? "sudo shieldctl doctor --no-huge-pages" :
					    "sudo shieldctl doctor"
		};
	} else {
		advise(&verdict, forbidden ? "huge pages are ruled out" :
					     plan_huge_pages(&verdict.patient, end));
	}
	return verdict;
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

static void note_patient(struct json_object *notes, const struct patient *patient)
{
	const struct server_facts *server = patient->server;
	struct members members = module_members();

	append_text(notes, "it takes a cold pool, and more busy backends than CPUs");
	append_text(notes, text_format("to see whether it matters here, run 'shieldctl profile %s'",
				       server_as_target(server)));
	if (members_cover(&members, server->pid))
		append_text(notes, text_format("it is a member, but %s", module_why_not_acting()));
	if (text_is(patient->kernel->hrtick, "on") && module_loaded() && !module_maps_ahead())
		append_text(notes, HRTICK);
	if (server->in_container)
		append_text(notes, "it is in a container, so run psql in there");
	if (server->pinned && patient->nr_hugepages)
		append_text(notes, PINNED);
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
	if (verdict.patient.server)
		note_patient(notes, &verdict.patient);
	if (kernel.major >= 7 && why_kernel_is_safe(&kernel) && any_exposed(servers, count))
		append_text(notes, FAULTS_REMAIN);
	json_object_object_add(result, "notes", notes);

	list = put_list(result, "remedies");
	if (verdict.patient.server)
		remedies_append(list, &verdict.patient);
	if (verdict.patient.nr_hugepages)
		put_number(result, "nr_hugepages", verdict.patient.nr_hugepages);
	put_text(result, "verdict", verdict.verdict);
	put_text(result, "reason", verdict.reason);
	put_text(result, "next", verdict.next ?: "nothing");
	print_result(result, request->json);
	return 0;
}
