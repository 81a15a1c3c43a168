// SPDX-License-Identifier: GPL-2.0
#include "huge_pages.h"
#include "lib/input.h"
#include "lib/postgresql_versions.h"
#include "lib/text.h"
#include "psql.h"
#include "restart.h"

#define SYSCTL_DIR "/etc/sysctl.d"
#define KEPT_POOL SYSCTL_DIR "/99-postgresql-huge-pages.conf"

#define PINNED \
	"take the settings for huge pages and shared_memory_type out of the server's command line"

#define READ_ONLY \
	"postgresql.auto.conf is read-only, so set huge_pages = try where the configuration " \
	"is managed"

/* The pool that an earlier remedy asked for. */
static long long kept_pool(void)
{
	return text_number(text_read(KEPT_POOL), "vm.nr_hugepages=");
}

/*
 * The pool never shrinks. Free pages count towards the need only if we asked
 * for them or they look meant for it, since another program may rely on them.
 */
static long long pool_for(const struct kernel_facts *kernel, long long needed)
{
	long long unused = kernel->huge_pages - kernel->huge_pages_taken, kept = kept_pool();

	if (kept >= kernel->huge_pages && kept - kernel->huge_pages_taken >= needed)
		return kept;
	if (unused < needed * 0.8 || unused > needed * 1.25)
		return kernel->huge_pages + needed;
	return kernel->huge_pages + (needed > unused ? needed - unused : 0);
}

const char *huge_pages_plan(struct patient *patient, const struct patient *end)
{
	const struct kernel_facts *kernel = patient->kernel;
	long long needed = 0, pool;

	if (!kernel->huge_page_kb)
		return "this kernel has no huge pages";
	for (const struct patient *one = patient; one < end; one++) {
		const struct server_facts *server = one->server;

		if (!one->exposed)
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

bool huge_pages_are_reserved(const struct patient *patient)
{
	return patient->nr_hugepages == patient->kernel->huge_pages;
}

/* Else the server has to give up its memory first. */
static bool fits_beside_the_server(const struct patient *patient)
{
	const struct kernel_facts *kernel = patient->kernel;
	long long growth_kb = (patient->nr_hugepages - kernel->huge_pages) * kernel->huge_page_kb;
	bool fell_short = growth_kb && kept_pool() == patient->nr_hugepages;

	return growth_kb <= kernel->available_kb / 2 && !fell_short;
}

static const char *reservation(const struct patient *patient)
{
	return text_format("sysctl -w vm.nr_hugepages=%lld", patient->nr_hugepages);
}

/* Where ALTER SYSTEM cannot do it, how the reader gets the server to ask for them. Else NULL. */
static const char *setting_by_hand(const struct patient *patient)
{
	if (patient->server->in_container)
		return "let the container have huge pages, and set huge_pages = try in there";
	if (patient->server->pinned)
		return PINNED;
	if (patient->details.cannot_alter)
		return READ_ONLY;
	return NULL;
}

static void add_setting(struct script *script, const struct patient *patient, const char *name,
			const char *value)
{
	if (!text_has_line(patient->details.altered, text_format("%s = '%s'", name, value)))
		psql_add(script, patient->server,
			 text_format("ALTER SYSTEM SET %s = %s", name, value));
}

/* Returns whether there were any. */
static bool add_preparations(struct script *script, const struct patient *patient)
{
	const struct server_facts *server = patient->server;
	bool reserves = !huge_pages_are_reserved(patient) && fits_beside_the_server(patient);
	int before = script->count;

	if (!server->in_container && !patient->details.cannot_alter) {
		/* With "on", a pool that came out too small would keep the server down. */
		add_setting(script, patient, "huge_pages", "try");
		if (server->version >= PG_HUGE_PAGE_SIZE_SINCE)
			add_setting(script, patient, "huge_page_size", "0");
		if (server->sysv)
			add_setting(script, patient, "shared_memory_type", "mmap");
	}
	if (reserves)
		script_add(script, "%s", reservation(patient));
	if (kept_pool() != patient->nr_hugepages)
		script_add(script, "mkdir -p " SYSCTL_DIR " && echo vm.nr_hugepages=%lld >%s",
			   patient->nr_hugepages, KEPT_POOL);
	if (reserves)
		script_add(script, "{ grep -qx %lld /proc/sys/vm/nr_hugepages || ! echo '%s'; }",
			   patient->nr_hugepages, "the kernel found too few: run doctor again");
	return script->count > before;
}

struct script huge_pages_remedy(const struct patient *patient)
{
	const char *meanwhile = fits_beside_the_server(patient) ? NULL : reservation(patient);
	const char *setting = setting_by_hand(patient);
	struct script script = {};

	if (setting) {
		add_preparations(&script, patient);
		script.by_hand = text_format("%s; then %s", setting, restart_by_hand(meanwhile));
		return script;
	}
	restart_prepare(&script, patient->server);
	add_preparations(&script, patient);
	restart_add(&script, patient->server, meanwhile);
	return script;
}

struct script huge_pages_next(const struct patient *patient)
{
	struct script script = {};

	if (!huge_pages_are_reserved(patient) && add_preparations(&script, patient))
		return script;
	return huge_pages_remedy(patient);
}
