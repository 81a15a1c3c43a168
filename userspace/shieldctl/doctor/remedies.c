// SPDX-License-Identifier: GPL-2.0
/*
 * The order and the gains come from Documentation/benchmarks.rst. People paste
 * these commands on production, so each must leave a server that starts.
 */
#include <libgen.h>
#include <string.h>

#include "lib/escape.h"
#include "lib/output.h"
#include "lib/packages.h"
#include "lib/postgresql_versions.h"
#include "lib/text.h"
#include "lib/unit.h"
#include "remedies.h"

#ifdef __aarch64__
#define ON_ARM64 true
#else
#define ON_ARM64 false
#endif

/* Indexes first, then tables, until the pool is full. More would only evict. */
#define PREWARM_SQL \
	"SELECT sum(pg_prewarm(oid, last_block => least(blocks, room) - 1)) FROM " \
	"(SELECT oid, blocks, " \
	"blocks - sum(blocks) OVER (ORDER BY relkind, blocks, oid)::bigint + " \
	"(SELECT setting::bigint FROM pg_settings WHERE name = $$shared_buffers$$) AS room " \
	"FROM pg_class, div(pg_relation_size(oid), current_setting($$block_size$$)::int) AS d, " \
	"int8(d) AS blocks WHERE relkind IN ($$i$$, $$r$$) AND relpersistence = $$p$$) AS r " \
	"WHERE blocks > 0 AND room > 0"

#define ABOUT_PREWARM \
	"As good as huge pages against this, with no restart. Export PGDATABASE as your " \
	"busiest database, and repeat it after each start, before the load comes."

#define ABOUT_HUGE_PAGES \
	"The lasting cure. It takes a restart, and memory that is set aside. The server " \
	"starts even if it gets none, so run doctor again to see that it did."

#define ABOUT_THP \
	"Nearly as good, with a restart but no memory set aside. It applies to all shared " \
	"memory, and lasts if you boot with transparent_hugepage_shmem=always."

#define ABOUT_UPGRADE \
	"On arm64, %d.%d and later have a gentler spinlock. The upgrade " \
	"takes a restart, which the package may do by itself, and the faults remain."

#define ABOUT_SHIELD \
	"Nearly as good as huge pages in simulation, with no restart, but it is a kernel " \
	"module. Run these under load, and enable it only if the trial says that it helps."

#define ABOUT_PREEMPTION \
	"About as good as PREEMPT_NONE was, with no restart, but it changes every program on " \
	"the machine. Put it on the kernel's command line to keep it."

/* Returns the list for its commands. */
static struct json_object *add_remedy(struct json_object *list, const char *name, const char *about)
{
	struct json_object *remedy = append_object(list);

	put_text(remedy, "name", name);
	put_text(remedy, "about", about);
	return put_list(remedy, "commands");
}

static const char *as_owner(const struct server_facts *server)
{
	if (server->in_container || !server->user)
		return "";
	return text_format("runuser -u %s -- ", text_quoted(server->user));
}

static void add_sql(struct json_object *commands, const struct server_facts *server,
		    const char *sql)
{
	const char *host = server->sockets && *server->sockets ? server->sockets : "localhost";

	append_text(commands,
		    text_format("%spsql -X -h %s -p %d -d \"${PGDATABASE:-postgres}\" -c %s",
				as_owner(server), text_quoted(host), server->port,
				text_quoted(sql)));
}

/* A supervisor or a container's runtime has its own way, which we do not know. */
static bool can_restart(const struct server_facts *server)
{
	if (server->in_container)
		return false;
	return server->unit ? unit_is_postgresql(server->unit) : server->program && server->data;
}

/* @verb is stop or restart. The latter also starts a stopped server, with its old options. */
static void add_control(struct json_object *commands, const struct server_facts *server,
			const char *verb)
{
	const char *pg_ctl, *log;

	if (!can_restart(server)) {
		append_text(commands, text_format("# %s the server in the usual way", verb));
		return;
	}
	if (server->unit) {
		append_text(commands, text_format("systemctl %s %s", verb,
						  text_quoted(server->unit)));
		return;
	}
	pg_ctl = text_format("%s/pg_ctl", dirname(text_format("%s", server->program)));
	log = server->log ?: text_format("%s/server.log", server->data);
	append_text(commands, text_format("%s%s -D %s -l %s %s", as_owner(server),
					  text_quoted(pg_ctl), text_quoted(server->data),
					  text_quoted(log), verb));
}

static void add_prewarm(struct json_object *list, const struct server_facts *server)
{
	struct json_object *commands = add_remedy(list, "pg_prewarm", ABOUT_PREWARM);

	add_sql(commands, server, "CREATE EXTENSION IF NOT EXISTS pg_prewarm");
	add_sql(commands, server, PREWARM_SQL);
}

static void add_huge_pages(struct json_object *list, const struct patient *patient)
{
	const struct server_facts *server = patient->server;
	struct json_object *commands = add_remedy(list, "huge pages", ABOUT_HUGE_PAGES);

	/* With "on", a pool that came out too small would keep the server down. */
	add_sql(commands, server, "ALTER SYSTEM SET huge_pages = try");
	if (server->version >= PG_HUGE_PAGE_SIZE_SINCE)
		add_sql(commands, server, "ALTER SYSTEM SET huge_page_size = 0");
	if (server->sysv)
		add_sql(commands, server, "ALTER SYSTEM SET shared_memory_type = mmap");
	/* Stopped first, or the machine would need the memory twice over. */
	add_control(commands, server, "stop");
	append_text(commands, text_format("sysctl -w vm.nr_hugepages=%lld", patient->nr_hugepages));
	add_control(commands, server, "restart");
	append_text(commands, text_format("echo vm.nr_hugepages=%lld >%s", patient->nr_hugepages,
					  "/etc/sysctl.d/99-postgresql-huge-pages.conf"));
}

static void add_thp(struct json_object *list, const struct server_facts *server)
{
	struct json_object *commands = add_remedy(list, "transparent huge pages", ABOUT_THP);

	append_text(commands, "echo always >" THP_SHMEM);
	add_control(commands, server, "restart");
}

static void add_minor_upgrade(struct json_object *list, const struct server_facts *server,
			      const struct pg_release *to)
{
	struct json_object *commands = add_remedy(list, "minor upgrade",
						  text_format(ABOUT_UPGRADE, to->major, to->minor));

	if (packages_are_debs())
		append_text(commands, text_format("apt install --only-upgrade postgresql-%d",
						  server->version));
	else
		append_text(commands, "dnf upgrade 'postgresql*'");
}

static void add_shield(struct json_object *list, const struct server_facts *server)
{
	struct json_object *commands = add_remedy(list, "the shield", ABOUT_SHIELD);

	append_text(commands, text_format("shieldctl profile %s", server_as_target(server)));
	append_text(commands, text_format("shieldctl trial %s", server_as_target(server)));
}

static void add_preemption(struct json_object *list, const char *mode)
{
	struct json_object *commands = add_remedy(list, text_format("preempt=%s", mode),
						  ABOUT_PREEMPTION);

	append_text(commands, text_format("echo %s >" SCHED_DIR "preempt", mode));
}

void remedies_append(struct json_object *list, const struct patient *patient)
{
	const struct kernel_facts *kernel = patient->kernel;
	const struct server_facts *server = patient->server;

	add_prewarm(list, server);
	if (patient->nr_hugepages)
		add_huge_pages(list, patient);
	if (kernel->thp_shmem && !text_is(kernel->thp_shmem, "deny"))
		add_thp(list, server);
	if (kernel->major >= 7)
		add_shield(list, server);
	for (size_t i = 0; i < sizeof(pg_first_to_read) / sizeof(*pg_first_to_read); i++) {
		if (ON_ARM64 && server->version == pg_first_to_read[i].major)
			add_minor_upgrade(list, server, &pg_first_to_read[i]);
	}
	if (kernel->preempt_switchable)
		add_preemption(list, kernel->major >= 7 ? "full" : "none");
}
