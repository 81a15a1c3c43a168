// SPDX-License-Identifier: GPL-2.0
/*
 * shieldctl trial: does the shield help a live program?
 *
 * Time is cut into pairs of windows, one without the shield and one with it, in
 * a random order. A load that drifts, as a filling pool does, then hits both alike.
 *
 * Pages that were mapped ahead stay mapped when the shield is switched off, so a
 * window without it can look better than it should, but never worse. Such a
 * window is given longer to settle. Those pages can also outlast every window, so
 * the pairs follow a baseline, which is taken before anything has been mapped.
 */
#include <err.h>
#include <math.h>
#include <stdlib.h>

#include "commands.h"
#include "interval.h"
#include "lib/escape.h"
#include "lib/module.h"
#include "lib/output.h"
#include "lib/target.h"
#include "lib/text.h"
#include "loan.h"
#include "perf.h"
#include "watch.h"

#define USUAL_SECONDS	30
#define FEWEST_SECONDS	2
#define MOST_PAIRS	20
#define SHORTEST_WINDOW	0.1
#define BASELINE	0.25	/* of the time that the pairs take */
#define CPU_HZ		199
/* The start of a window still belongs to the mode before it. */
#define SETTLING	0.1
#define SETTLING_AFTER_MAPPING_AHEAD 0.5
/* A change in backoff sleeps below this share is not worth acting on. */
#define WORTHWHILE	0.25

#define ENDED "the contention ended when pages were first mapped ahead"
#define CURED ENDED ", while the cause of those faults went on"
#define OUTLASTED ENDED ", which may be chance: take more seconds"

enum arm { WITHOUT, WITH, NR_ARMS };

struct trial {
	int nr_pairs;
	long long pages_ahead[MOST_PAIRS];	/* mapped in each pair */
	struct window windows[1 + NR_ARMS * MOST_PAIRS];	/* the baseline is the first */
	struct run {
		const struct window *window;
		double held_back_us;	/* summed over the CPUs */
	} baseline, runs[NR_ARMS][MOST_PAIRS];
};

static double length(const struct run *run)
{
	return run->window->end - run->window->start;
}

static double sleeps_per_second(const struct run *run)
{
	return run->window->backoff_sleeps / length(run);
}

static double spin_share(const struct run *run)
{
	return run->window->cpu_seconds ? run->window->spin_seconds / run->window->cpu_seconds : 0;
}

static double others_cpus(const struct run *run)
{
	return run->window->others_cpu_seconds / length(run);
}

static double delay_us_per_second(const struct run *run)
{
	return run->held_back_us / length(run);
}

static const struct measure {
	const char *key, *title;
	double (*of)(const struct run *run);
	int decimals;
} measures[] = {
	{ "sleeps_per_second", "backoff sleeps a second", sleeps_per_second, 1 },
	{ "spin_share", "share of CPU spent spinning", spin_share, 3 },
	{ "delay_us_per_second", "neighbours' wait, us a second", delay_us_per_second, 0 },
	{ "others_cpus", "CPUs that others used", others_cpus, 2 },
	{}
};

static double held_back_us(void)
{
	return text_number(module_read("stats"), "delay_total_ns ") / 1e3;
}

static long long pages_mapped_ahead(void)
{
	return text_number(module_read("stats"), "ahead_pages ");
}

static void run_window(struct run *run, struct window *window, enum arm arm, double seconds,
		       double settling)
{
	double before;

	module_set("mode", arm == WITH ? "grace" : "observe");
	watch_sleep(settling * seconds);
	before = held_back_us();
	window->start = monotonic_now();
	watch_sleep((1 - settling) * seconds);
	window->end = monotonic_now();
	*run = (struct run){ window, held_back_us() - before };
}

static bool mapped_ahead_from(const struct trial *trial, int pair)
{
	while (pair < trial->nr_pairs && !trial->pages_ahead[pair])
		pair++;
	return pair < trial->nr_pairs;
}

static void run_pairs(struct trial *trial, int seconds)
{
	struct window *window = trial->windows;
	enum arm last = WITHOUT;

	run_window(&trial->baseline, window++, WITHOUT, BASELINE * seconds, SETTLING);
	srandom(monotonic_now() * 1e3);
	for (int pair = 0; pair < trial->nr_pairs; pair++) {
		int first = random() % NR_ARMS;
		long long pages_before = pages_mapped_ahead();

		for (int turn = 0; turn < NR_ARMS; turn++) {
			enum arm arm = (first + turn) % NR_ARMS;
			bool lingers = last == WITH && arm == WITHOUT &&
				       mapped_ahead_from(trial, 0);

			run_window(&trial->runs[arm][pair], window++, arm,
				   (double)seconds / (NR_ARMS * trial->nr_pairs),
				   lingers ? SETTLING_AFTER_MAPPING_AHEAD : SETTLING);
			trial->pages_ahead[pair] = pages_mapped_ahead() - pages_before;
			last = arm;
		}
	}
}

struct comparison {
	struct interval without, with, change;
};

static struct comparison compare(const struct trial *trial, const struct measure *measure)
{
	double without[MOST_PAIRS], with[MOST_PAIRS], change[MOST_PAIRS];

	for (int pair = 0; pair < trial->nr_pairs; pair++) {
		without[pair] = measure->of(&trial->runs[WITHOUT][pair]);
		with[pair] = measure->of(&trial->runs[WITH][pair]);
		change[pair] = with[pair] - without[pair];
	}
	return (struct comparison){
		interval_of_mean(without, trial->nr_pairs), interval_of_mean(with, trial->nr_pairs),
		interval_of_mean(change, trial->nr_pairs)
	};
}

static struct window sum_of(const struct trial *trial, enum arm arm)
{
	struct window sum = {};

	for (const struct run *run = trial->runs[arm]; run < trial->runs[arm] + trial->nr_pairs;
	     run++) {
		sum.end += length(run);
		sum.backoff_sleeps += run->window->backoff_sleeps;
		sum.unknown_sleeps += run->window->unknown_sleeps;
		sum.cpu_seconds += run->window->cpu_seconds;
	}
	return sum;
}

struct verdict {
	const char *verdict, *reason;
};

static struct verdict judge(const struct trial *trial)
{
	struct window without = sum_of(trial, WITHOUT), with = sum_of(trial, WITH);
	struct comparison sleeps = compare(trial, &measures[0]);
	double margin = WORTHWHILE * sleeps.without.mean;
	const char *blind = window_why_blind(&without);

	if (window_is_contended(&without) && sleeps.change.high < 0 && sleeps.change.mean < -margin)
		return (struct verdict){ "helps", "it sleeps for spinlocks less with the shield" };
	if (window_is_contended(&with) && sleeps.change.low > 0 && sleeps.change.mean > margin)
		return (struct verdict){ "hurts", "it sleeps for spinlocks more with the shield" };
	if (mapped_ahead_from(trial, 0) && window_is_contended(trial->baseline.window) &&
	    !window_is_contended(&with)) {
		/* A pool that had simply filled would leave no sweep to follow. */
		if (mapped_ahead_from(trial, 2))
			return (struct verdict){ "helps", CURED };
		return (struct verdict){ "cannot tell", OUTLASTED };
	}
	if (!window_is_contended(&without) && !window_is_contended(&with)) {
		if (blind)
			return (struct verdict){ "cannot tell", blind };
		return (struct verdict){ "no effect", "there was no contention to cure" };
	}
	if (sleeps.change.low > -margin && sleeps.change.high < margin)
		return (struct verdict){ "no effect", "it is contended for some other reason" };
	return (struct verdict){ "cannot tell", "the windows differ too much: take more seconds" };
}

static const char *next_command(const struct verdict *verdict, const struct request *request,
				const char *options, int seconds)
{
	bool is_one_unit = text_starts(options, "--unit ") && request->nr_targets <= 1;

	if (text_is(verdict->verdict, "helps"))
		return text_format("shieldctl %s %s", is_one_unit ? "enable" : "add", options);
	if (text_is(verdict->verdict, "cannot tell"))
		return text_format("shieldctl trial %s %.0f", options,
				   fmin(4 * seconds, LONGEST_WATCH));
	return "nothing";
}

static void put_measures(struct json_object *result, const struct trial *trial)
{
	for (const struct measure *measure = measures; measure->key; measure++) {
		struct json_object *entry = json_object_new_object();
		struct comparison found = compare(trial, measure);

		put_real(entry, "without", found.without.mean, measure->decimals);
		put_real(entry, "with", found.with.mean, measure->decimals);
		put_real(entry, "change_low", found.change.low, measure->decimals);
		put_real(entry, "change_high", found.change.high, measure->decimals);
		json_object_object_add(result, measure->key, entry);
	}
}

static void print_measures(const struct trial *trial)
{
	printf("%-30s %10s %10s   change, 95%% interval\n", "", "without", "with");
	for (const struct measure *measure = measures; measure->key; measure++) {
		struct comparison found = compare(trial, measure);
		int decimals = measure->decimals;

		printf("%-30s %10.*f %10.*f   %+.*f to %+.*f\n", measure->title,
		       decimals, found.without.mean, decimals, found.with.mean,
		       decimals, found.change.low, decimals, found.change.high);
	}
	putchar('\n');
}

static void borrow_module(const struct changes *targets)
{
	const char *obstacle = loan_obstacle(targets);

	if (obstacle)
		errx(1, "cannot run a trial: %s", obstacle);
	module_load();
	if (!module_can_act_in_grace())
		errx(1, "cannot run a trial: %s", module_why_not_acting());
	loan_begin(targets);
}

int cmd_trial(const struct request *request)
{
	struct json_object *result = json_object_new_object();
	int seconds = seconds_to_watch(request, USUAL_SECONDS, FEWEST_SECONDS);
	struct trial trial = {
		.nr_pairs = fmin(MOST_PAIRS, round(seconds / (NR_ARMS * SHORTEST_WINDOW)))
	};
	struct changes targets = {};
	const char *options = targets_or_server(request, &targets);
	struct watch watch = {
		.targets = &targets, .cpu_hz = CPU_HZ, .windows = trial.windows,
		.nr_windows = 1 + NR_ARMS * trial.nr_pairs
	};
	struct verdict verdict;

	perf_require_root();
	borrow_module(&targets);
	warnx("trying the shield on %s for %.0f s", text_printable(options),
	      ceil((1 + BASELINE) * seconds));
	watch_start(&watch, false);
	run_pairs(&trial, seconds);
	watch_stop(&watch);
	loan_end();
	watch_count(&watch);
	verdict = judge(&trial);

	if (request->json)
		put_measures(result, &trial);
	else
		print_measures(&trial);
	put_real(result, "baseline_sleeps", sleeps_per_second(&trial.baseline), 1);
	put_number(result, "pairs", trial.nr_pairs);
	module_put_settings(result);
	put_text(result, "verdict", verdict.verdict);
	put_text(result, "reason", verdict.reason);
	put_text(result, "next", next_command(&verdict, request, options, seconds));
	print_result(result, request->json);
	return 0;
}
