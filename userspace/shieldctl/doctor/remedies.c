// SPDX-License-Identifier: GPL-2.0
/*
 * The order and the gains come from Documentation/benchmarks.rst. People paste
 * these commands on production, so each must leave a server that starts.
 */
#include "huge_pages.h"
#include "lib/output.h"
#include "lib/packages.h"
#include "lib/postgresql_versions.h"
#include "lib/text.h"
#include "psql.h"
#include "remedies.h"
#include "restart.h"

/*
 * Indexes first, then materialised views, tables and TOAST, until the pool is
 * full. More would only evict. Other sessions may have filled what it leaves.
 */
#define PREWARM_SQL \
	"SELECT loaded, pool - loaded AS left_at_most FROM " \
	"(SELECT pool, sum(pg_prewarm(oid, last_block => least(blocks, room) - 1)) AS loaded " \
	"FROM (SELECT oid, blocks, pool, " \
	"pool + blocks - sum(blocks) OVER (ORDER BY relkind, blocks, oid)::bigint AS room FROM " \
	"(SELECT setting::bigint AS pool FROM pg_settings WHERE name = $$shared_buffers$$) AS s, " \
	"pg_class, div(pg_relation_size(oid), current_setting($$block_size$$)::int) AS d, " \
	"int8(d) AS blocks WHERE relkind IN ($$i$$, $$m$$, $$r$$, $$t$$) " \
	"AND relpersistence <> $$t$$) AS r WHERE blocks > 0 AND room > 0 GROUP BY pool) AS done"

/* The extension may be in a schema that is not searched. */
#define FIND_SQL \
	"SELECT set_config($$search_path$$, extnamespace::regnamespace::text, false) AS schema " \
	"FROM pg_extension WHERE extname = $$pg_prewarm$$"

#define CREATE_SQL "CREATE EXTENSION IF NOT EXISTS pg_prewarm"

#define ABOUT_PREWARM \
	"As good as huge pages for reads in simulation, but not for updates. It takes no " \
	"restart, and works only if it leaves no buffers: it prints how many. Export " \
	"PGDATABASE as your busiest database.%s Repeat it after each start, before the load " \
	"comes. %s, but clients are let in before that is done."

#define ON_A_STANDBY " This is a standby, so first run '" CREATE_SQL "' there on the primary."

#define WITHOUT_AUTOPREWARM \
	"With pg_prewarm in shared_preload_libraries, autoprewarm reloads what the pool held"

#define WITH_AUTOPREWARM "Here autoprewarm reloads what the pool held"

#define ABOUT_HUGE_PAGES \
	"The lasting cure. It takes a restart, and memory that is set aside. The server " \
	"starts even if it gets none, so run doctor again to see that it did."

#define ABOUT_THP \
	"Nearly as good, with a restart but no memory set aside. It applies to other programs' " \
	"shared memory too, and lasts if you boot with %s."

#define ABOUT_UPGRADE \
	"On arm64, %d.%d and later have a gentler spinlock than this server's %d.%d. The " \
	"upgrade takes a restart, which the package may do by itself, and the faults remain."

#define ABOUT_SHIELD \
	"Nearly as good as huge pages in simulation, with no restart, but it is a kernel " \
	"module. Run these under load, and enable it only if the trial says that it helps."

#define ABOUT_PREEMPTION \
	"About as good as PREEMPT_NONE was, with no restart, but it changes every program on " \
	"the machine. Put it on the kernel's command line to keep it."

/* One that has no name does not suit the patient. */
struct remedy {
	const char *name, *about;
	struct script script;
};

static struct remedy prewarm(const struct patient *patient)
{
	const struct server_details *details = &patient->details;
	struct remedy remedy = {
		.name = "pg_prewarm",
		.about = text_format(ABOUT_PREWARM, details->standby ? ON_A_STANDBY : "",
				     details->autoprewarm ? WITH_AUTOPREWARM : WITHOUT_AUTOPREWARM),
	};

	if (!details->standby)
		psql_add(&remedy.script, patient->server, CREATE_SQL);
	psql_add(&remedy.script, patient->server, FIND_SQL "; " PREWARM_SQL);
	return remedy;
}

static struct remedy huge_pages(const struct patient *patient)
{
	if (!patient->nr_hugepages)
		return (struct remedy){};
	return (struct remedy){ "huge pages", ABOUT_HUGE_PAGES, huge_pages_remedy(patient) };
}

static struct remedy thp(const struct patient *patient)
{
	const struct kernel_facts *kernel = patient->kernel;
	struct remedy remedy = { .name = "transparent huge pages" };

	if (!kernel->thp_switch || (kernel->thp_skips_sysv && patient->server->sysv))
		return (struct remedy){};
	remedy.about = text_format(ABOUT_THP, kernel->thp_parameter);
	restart_prepare(&remedy.script, patient->server);
	script_add(&remedy.script, "echo always >%s", kernel->thp_switch);
	restart_add(&remedy.script, patient->server, NULL);
	return remedy;
}

static struct remedy try_module(const struct patient *patient)
{
	struct remedy remedy = { .name = "the shield", .about = ABOUT_SHIELD };

	if (patient->kernel->major < 7)
		return (struct remedy){};
	script_add(&remedy.script, "shieldctl profile %s", server_as_target(patient->server));
	script_add(&remedy.script, "shieldctl trial %s", server_as_target(patient->server));
	return remedy;
}

/* The release that would give it the gentler lock, or NULL. */
static const struct pg_release *gentler_release(const struct patient *patient)
{
	for (size_t i = 0; i < sizeof(pg_first_to_read) / sizeof(*pg_first_to_read); i++) {
		const struct pg_release *release = &pg_first_to_read[i];

		if (patient->details.on_arm64 && patient->server->version == release->major &&
		    patient->details.minor < release->minor)
			return release;
	}
	return NULL;
}

static struct remedy minor_upgrade(const struct patient *patient)
{
	const struct server_facts *server = patient->server;
	const struct pg_release *to = gentler_release(patient);
	struct remedy remedy = { .name = "minor upgrade" };
	const char *command;

	if (!to)
		return (struct remedy){};
	remedy.about = text_format(ABOUT_UPGRADE, to->major, to->minor, to->major,
				   patient->details.minor);
	command = server->in_container ? NULL : packages_for_upgrade(server->program, to->major);
	if (command)
		script_add(&remedy.script, "%s", command);
	remedy.script.by_hand = command ? "restart the server, unless that did" :
		"install the new release in the same way as this one, and restart the server";
	return remedy;
}

static struct remedy preemption(const struct patient *patient)
{
	const char *mode = patient->kernel->major >= 7 ? "full" : "none";
	struct remedy remedy = {
		.name = text_format("preempt=%s", mode), .about = ABOUT_PREEMPTION
	};

	if (!patient->kernel->preempt_switchable)
		return (struct remedy){};
	script_add(&remedy.script, "echo %s >" SCHED_DIR "preempt", mode);
	return remedy;
}

void remedies_append(struct json_object *list, const struct patient *patient, bool as_json)
{
	const struct remedy remedies[] = {
		prewarm(patient), huge_pages(patient), thp(patient), try_module(patient),
		minor_upgrade(patient), preemption(patient),
	};

	for (size_t i = 0; i < sizeof(remedies) / sizeof(*remedies); i++) {
		const struct remedy *remedy = &remedies[i];
		struct json_object *object;

		if (!remedy->name)
			continue;
		object = append_object(list);
		put_text(object, "name", remedy->name);
		put_text(object, "about", remedy->about);
		if (as_json)
			append_text(put_list(object, "commands"), script_line(&remedy->script));
		else
			script_put_lines(object, "commands", &remedy->script);
	}
}
