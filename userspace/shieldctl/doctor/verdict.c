// SPDX-License-Identifier: GPL-2.0
#include "huge_pages.h"
#include "lib/module.h"
#include "lib/postgresql_versions.h"
#include "lib/text.h"
#include "verdict.h"

#define NOT_AFFECTED	"not affected"
#define CANNOT_TELL	"cannot tell"
#define SHIELDED	"shielded"
#define USE_HUGE_PAGES	"use huge pages"
#define TRY_THE_SHIELD	"try the shield"

#define SMALL_PAGES	"small pages can fault under a spinlock"

#define CHEAPEST_FIRST \
	"The remedies above start with the cheapest, and huge pages cure it for good. If " \
	"you cannot have them, run doctor with --no-huge-pages"

#define RESERVED \
	"The huge pages are reserved, and lie unused until you restart the server. If you " \
	"cannot, run doctor with --no-huge-pages"

#define BEFORE_7 "The shield needs Linux 7, so take transparent ones or another remedy above"

#define ALL_CURED "every server has huge pages, or is PostgreSQL %d or later"

#define ALL_SPARED "sched_ext runs each server on small pages, and it does not reschedule lazily"

const char *why_kernel_is_safe(const struct kernel_facts *kernel)
{
	if (kernel->major < 7 && !text_is(kernel->preempt, "lazy"))
		return "the regression came with Linux 7.0";
	if (kernel->preempt && !text_is(kernel->preempt, "lazy"))
		return text_format("preemption is %s, and only lazy steers it onto lock holders",
				   kernel->preempt);
	if (kernel->sched_ext_for_all)
		return "sched_ext is in charge, and it does not reschedule lazily";
	return NULL;
}

/* @next is a command, or NULL. */
static struct verdict simply(const char *name, const char *reason, const char *next)
{
	struct verdict verdict = { .verdict = name, .reason = reason };

	script_add(&verdict.next, "%s", next ?: "nothing");
	return verdict;
}

static struct verdict advise(const struct patient *patient, const char *why_no_huge_pages)
{
	const char *profile, *reason;

	if (!why_no_huge_pages)
		return (struct verdict){
			.verdict = USE_HUGE_PAGES,
			.reason = text_format(SMALL_PAGES ". %s", huge_pages_are_reserved(patient) ?
					      RESERVED : CHEAPEST_FIRST),
			.next = huge_pages_next(patient),
		};
	profile = text_format("shieldctl profile %s", server_as_target(patient->server));
	reason = text_format(SMALL_PAGES ", and %s", why_no_huge_pages);
	if (patient->kernel->major >= 7)
		return simply(TRY_THE_SHIELD, reason, profile);
	return simply(USE_HUGE_PAGES, text_format("%s. " BEFORE_7, reason), profile);
}

static struct verdict treat(struct patient *patient, const struct patient *end, bool forbidden)
{
	struct verdict verdict;

	if (!patient->server->shared_kb)
		return simply(forbidden && patient->kernel->major >= 7 ? TRY_THE_SHIELD :
									 USE_HUGE_PAGES,
			      "a server has no huge pages; only root sees what it needs",
			      forbidden ? "sudo shieldctl doctor --no-huge-pages" :
					  "sudo shieldctl doctor");
	verdict = advise(patient, forbidden ? "huge pages are ruled out" :
					      huge_pages_plan(patient, end));
	verdict.patient = patient;
	return verdict;
}

struct verdict verdict_decide(const struct kernel_facts *kernel, struct patient *patients,
			      int count, bool no_huge_pages)
{
	bool acting = module_loaded() && !module_why_not_acting();
	bool any_shielded = false, any_spared = false;

	if (why_kernel_is_safe(kernel))
		return simply(NOT_AFFECTED, why_kernel_is_safe(kernel), NULL);
	if (!count)
		return simply(CANNOT_TELL,
			      "no PostgreSQL server is running: start it, and ask again",
			      "shieldctl doctor");

	for (struct patient *patient = patients; patient < patients + count; patient++) {
		if (!patient->exposed)
			continue;
		if (patient->details.on_sched_ext)
			any_spared = true;
		else if (acting && patient->member)
			any_shielded = true;
		else
			return treat(patient, patients + count, no_huge_pages);
	}
	if (any_shielded)
		return simply(SHIELDED,
			      text_format("each server on small pages is a member, in mode %s",
					  text_chosen(module_read("mode"))), NULL);
	return simply(NOT_AFFECTED,
		      any_spared ? ALL_SPARED : text_format(ALL_CURED, PG_NO_FREELIST_SINCE), NULL);
}
