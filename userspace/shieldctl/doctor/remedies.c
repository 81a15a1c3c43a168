// SPDX-License-Identifier: GPL-2.0
#include "huge_pages.h"
#include "lib/postgresql_versions.h"
#include "lib/text.h"
#include "remedies.h"

#define ABOUT_THP \
	"Nearly as good as reserved huge pages, with a restart but no memory set aside. It " \
	"applies to other programs' shared memory too, which may then take more."

#define ABOUT_HUGE_PAGES "The lasting cure. It takes a restart, and memory that is set aside."

#define ABOUT_SHIELD \
	"Much of the gain of huge pages in simulation, and no restart, but it is a kernel module."

#define ABOUT_PREWARM \
	"Nearly as good as huge pages in simulation, but only if it ends before the load " \
	"comes. It takes no restart, and has to be repeated after each start."

#define ABOUT_UPGRADE \
	"On arm64, %d.%d and later have a gentler spinlock than this server's %d.%d. The " \
	"upgrade takes a restart, which the package may do by itself, and the faults remain."

#define ABOUT_PREEMPTION \
	"About as good as PREEMPT_NONE was, with no restart, but it changes every program on " \
	"the machine."

#define PENDING \
	"a change of the pool is pending: it has %lld MB, and would start with %lld by %s. So " \
	"doctor cannot know exactly how much memory the next start needs"

static void begin(struct remedy *remedy, const char *name, const char *about)
{
	*remedy = (struct remedy){
		name, about, json_object_new_array(), json_object_new_array(),
		json_object_new_array(), false
	};
}

static void check_restart(struct remedy *remedy, const struct patient *patient)
{
	const struct next_start *next = &patient->next;

	if (patient->limits.memory)
		append_text(remedy->obstacles, patient->limits.memory);
	remedy->barred = patient->limits.overflows;
	if (!next->pool_kb)
		append_format(remedy->obstacles, "could not read shared_buffers from %s: %s",
			      next->source, "see that the server can start, and with what pool");
	else if (!patient->pool.size_kb)
		append_format(remedy->obstacles, "could not tell whether %s changes the pool",
			      next->source);
	else if (next->pool_kb != patient->pool.size_kb)
		append_format(remedy->obstacles, PENDING, patient->pool.size_kb / 1024,
			      next->pool_kb / 1024, next->source);
}

static void thp(struct remedy *remedy, const struct patient *patient)
{
	const struct kernel_facts *kernel = patient->kernel;

	if (!kernel->thp_switch || (kernel->thp_skips_sysv && patient->server->sysv))
		return;
	begin(remedy, "transparent huge pages", ABOUT_THP);
	check_restart(remedy, patient);
	append_format(remedy->steps, "Set %s to always", kernel->thp_switch);
	append_text(remedy->steps, "Restart the server, and ask doctor whether it got them");
	append_format(remedy->steps, "If it did, add %s to the kernel's command line",
		      kernel->thp_parameter);
	append_format(remedy->commands, "cat %s", kernel->thp_switch);
}

static void try_module(struct remedy *remedy, const struct patient *patient)
{
	begin(remedy, "the shield", ABOUT_SHIELD);
	append_text(remedy->steps, "Take a profile under load, and go on if it says contended");
	append_text(remedy->steps, "Run a trial on the same target, which loads the module");
	append_text(remedy->steps, "Enable the shield if the trial says that it helps");
	append_format(remedy->commands, "shieldctl profile %s", server_as_target(patient->server));
}

static void prewarm(struct remedy *remedy, const struct patient *patient)
{
	const struct pool *pool = &patient->pool;

	begin(remedy, "pg_prewarm", ABOUT_PREWARM);
	if (patient->limits.memory)
		append_format(remedy->obstacles, "%s. Filling it could get the server killed",
			      patient->limits.memory);
	if (!pool->size_kb)
		append_text(remedy->obstacles, "the pool may be full, and would lose hot data");
	remedy->barred = json_object_array_length(remedy->obstacles);
	append_format(remedy->steps, "Create the extension pg_prewarm in the busiest database%s",
		      patient->details.standby ? ", on this standby's primary" : "");
	append_format(remedy->steps, "Prewarm its busiest indexes and tables, %lld MB at most: %s",
		      (pool->size_kb - pool->used_kb) / 1024, "more would evict what is in use");
}

static void minor_upgrade(struct remedy *remedy, const struct patient *patient)
{
	for (size_t i = 0; i < sizeof(pg_first_to_read) / sizeof(*pg_first_to_read); i++) {
		const struct pg_release *to = &pg_first_to_read[i];

		if (!patient->details.on_arm64 || patient->server->version != to->major ||
		    patient->details.minor >= to->minor)
			continue;
		begin(remedy, "minor upgrade", text_format(ABOUT_UPGRADE, to->major, to->minor,
							   to->major, patient->details.minor));
		append_text(remedy->steps,
			    "Read the notes of each release in between: some ask for reindexing");
		append_text(remedy->steps, "Install it as you did this one, and restart");
	}
}

static void preemption(struct remedy *remedy, const struct patient *patient)
{
	const char *mode = patient->kernel->major >= 7 ? "full" : "none";

	begin(remedy, text_format("preempt=%s", mode), ABOUT_PREEMPTION);
	append_format(remedy->steps, "Set " SCHED_DIR "preempt to %s", mode);
	append_format(remedy->steps, "If that helps, add %s to the kernel's command line",
		      remedy->name);
	append_text(remedy->commands, "cat " SCHED_DIR "preempt");
}

struct remedies remedies_for(const struct patient *patient, bool no_huge_pages)
{
	struct remedies all = {};

	thp(&all.of[THP], patient);
	if (!no_huge_pages && patient->kernel->huge_page_kb) {
		begin(&all.of[HUGE_PAGES], "huge pages", ABOUT_HUGE_PAGES);
		check_restart(&all.of[HUGE_PAGES], patient);
		all.nr_hugepages = huge_pages_plan(&all.of[HUGE_PAGES], patient);
	}
	if (text_is(patient->pool.state, "full"))
		return all;
	if (patient->kernel->major >= 7)
		try_module(&all.of[SHIELD], patient);
	prewarm(&all.of[PREWARM], patient);
	minor_upgrade(&all.of[UPGRADE], patient);
	if (patient->kernel->preempt_switchable)
		preemption(&all.of[PREEMPTION], patient);
	return all;
}

static void put_remedy(struct json_object *object, const struct remedy *remedy)
{
	struct json_object *steps;

	put_text(object, "name", remedy->name);
	put_text(object, "about", remedy->about);
	json_object_object_add(object, "obstacles", remedy->obstacles);
	steps = put_list(object, "steps");
	if (remedy->barred)
		append_text(steps, "1. Remove what stands in the way, and then ask doctor again");
	for (size_t i = 0; !remedy->barred && i < json_object_array_length(remedy->steps); i++)
		append_format(steps, "%zu. %s", i + 1,
			      json_object_get_string(json_object_array_get_idx(remedy->steps, i)));
	json_object_object_add(object, "commands", remedy->commands);
}

void remedies_append(struct json_object *list, const struct remedies *remedies)
{
	for (int barred = 0; barred < 2; barred++) {
		for (int i = 0; i < NR_REMEDIES; i++) {
			if (remedies->of[i].name && remedies->of[i].barred == barred)
				put_remedy(append_object(list), &remedies->of[i]);
		}
	}
}
