// SPDX-License-Identifier: GPL-2.0
/* shieldctl profile: does a live program suffer? It changes no scheduling. */
#include <err.h>
#include <stdlib.h>

#include "loan.h"
#include "module.h"
#include "output.h"
#include "spin.h"
#include "target.h"
#include "text.h"
#include "watch.h"

#define USUAL_SECONDS	10
#define TOP		10

#define CALM \
	"it was busy, and hardly ever slept for a spinlock. A database is most at risk just " \
	"after its start"

/* The module counts exposed faults for its members only. Returns why it cannot, or NULL. */
static const char *arrange_exposures(const struct changes *targets)
{
	const char *obstacle;

	if (!module_loaded())
		return "that takes the module: run 'modprobe preempt_shield'";
	if (loan_is_needless(targets)) {
		const char *mode = text_chosen(module_read("mode"));

		if (text_is(mode, "observe") || text_is(mode, "grace"))
			return NULL;
		return text_format("the mode %s does not watch faults", mode);
	}
	obstacle = loan_obstacle(targets);
	if (!obstacle)
		loan_begin(targets);
	return obstacle;
}

/* Move the largest counts to a list. */
static void put_top(struct json_object *list, struct json_object *counts, const char *unit)
{
	for (int rank = 0; rank < TOP && json_object_object_length(counts); rank++) {
		struct json_object *entry = append_object(list);
		const char *largest = NULL;
		double most = -1;

		json_object_object_foreach(counts, name, count) {
			if (json_object_get_double(count) > most) {
				most = json_object_get_double(count);
				largest = name;
			}
		}
		put_text(entry, "name", largest);
		put_number(entry, unit, most);
		if (spin_lock_name(largest))
			put_text(entry, "lock", spin_lock_name(largest));
		json_object_object_del(counts, largest);
	}
}

/* As text, one line for each. */
static void put_functions(struct json_object *result, const char *key, struct json_object *counts,
			  const char *unit, bool json)
{
	struct json_object *list = put_list(result, key);

	put_top(list, counts, unit);
	for (size_t i = 0; !json && i < json_object_array_length(list); i++) {
		struct json_object *entry = json_object_array_get_idx(list, i);
		const char *lock = json_object_get_string(json_object_object_get(entry, "lock"));
		char *line = text_format("%s: %s %s%s",
			json_object_get_string(json_object_object_get(entry, "name")),
			json_object_get_string(json_object_object_get(entry, unit)), unit,
			lock ? text_format(" (%s)", lock) : "");

		json_object_array_put_idx(list, i, json_object_new_string(line));
	}
}

static void put_verdict(struct json_object *result, const struct window *window,
			const char *options)
{
	const char *blind = window_why_blind(window);

	if (window_is_contended(window)) {
		put_text(result, "verdict", "contended");
		put_text(result, "reason", "it often gives up spinning for a lock, and sleeps");
		put_text(result, "next", text_format("shieldctl trial %s", options));
	} else if (blind) {
		put_text(result, "verdict", "cannot tell");
		put_text(result, "reason", blind);
		put_text(result, "next", text_format("shieldctl profile %s 30", options));
	} else {
		put_text(result, "verdict", "not contended");
		put_text(result, "reason", CALM);
		put_text(result, "next", "nothing");
	}
}

int cmd_profile(const struct request *request)
{
	struct json_object *result = json_object_new_object(), *notes;
	int seconds = seconds_to_watch(request, USUAL_SECONDS, 1);
	struct changes targets = {};
	const char *options = targets_or_server(request, &targets), *no_exposures;
	struct window window = {};
	struct watch watch = { .targets = &targets, .windows = &window, .nr_windows = 1 };

	perf_require();
	no_exposures = arrange_exposures(&targets);
	warnx("watching %s for %d s", text_printable(options), seconds);
	watch_start(&watch, !no_exposures);
	window.start = monotonic_now();
	watch_sleep(seconds);
	window.end = monotonic_now();
	watch_stop(&watch);
	loan_end();
	watch_count(&watch);

	put_number(result, "seconds", seconds);
	put_real(result, "cpus_used", window.cpu_seconds / (window.end - window.start), 2);
	put_number(result, "backoff_sleeps", window.backoff_sleeps);
	put_real(result, "sleeps_per_second", window.backoff_sleeps / (window.end - window.start),
		 1);
	put_real(result, "spin_share",
		 window.cpu_seconds ? window.spin_seconds / window.cpu_seconds : 0, 3);
	put_functions(result, "waiters", watch.waiters, "sleeps", request->json);
	put_functions(result, "functions", watch.exposed, "exposed", request->json);

	notes = put_list(result, "notes");
	if (no_exposures)
		append_text(notes, text_format("exposed faults are not shown: %s", no_exposures));
	if (watch.lacks_symbols)
		append_text(notes, "some functions have no name: install the debug symbols");
	if (module_loaded() && !module_why_not_acting() && loan_is_needless(&targets))
		append_text(notes, "it is shielded, so this is what the shield leaves");
	put_verdict(result, &window, options);
	print_result(result, request->json);
	return 0;
}
