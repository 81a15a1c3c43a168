// SPDX-License-Identifier: GPL-2.0
/* Add up the counts, check them against each other, and print them. */
#include <err.h>
#include <stdio.h>

#include "options.h"
#include "pool.h"
#include "report.h"
#include "run.h"
#include "watch.h"

#define FORMAT_VERSION 1

/* Every name and value is the program's own, so none needs escaping. */
static void key(const char *name)
{
	static bool later;

	if (opt.json)
		printf("%s\n  \"%s\": ", later ? "," : "{", name);
	else
		printf("%s%-28s ", later ? "\n" : "", name);
	later = true;
}

static void put_count(const char *name, uint64_t value)
{
	key(name);
	printf("%ju", (uintmax_t)value);
}

static void put_ratio(const char *name, double top, double bottom)
{
	key(name);
	if (bottom)
		printf("%.4f", top / bottom);
	else
		fputs(opt.json ? "null" : "-", stdout);
}

static void put_word(const char *name, const char *value)
{
	key(name);
	printf(opt.json ? "\"%s\"" : "%s", value);
}

static void put_flag(const char *name, bool value)
{
	key(name);
	fputs(value ? "true" : "false", stdout);
}

static void put_cpus(const char *name, const cpu_set_t *cpus)
{
	const char *comma = "";

	key(name);
	fputs(opt.json ? "[" : "", stdout);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, cpus)) {
			printf("%s%d", comma, cpu);
			comma = ",";
		}
	}
	fputs(opt.json ? "]" : "", stdout);
}

static void put_percentile(const char *name, const struct client_counts *sum, double share)
{
	unsigned int bucket = 0;

	for (uint64_t seen = sum->latency[0]; seen < share * sum->in_time;)
		seen += sum->latency[++bucket];
	put_ratio(name, latency_limit(bucket), sum->in_time ? 1000 : 0);
}

static void put_options(void)
{
	put_count("format", FORMAT_VERSION);
	put_word("path", path_names[opt.path]);
	put_count("backends", opt.backends);
	put_count("clients", opt.clients);
	put_count("buffers", opt.buffers);
	put_count("stride", opt.stride);
	put_flag("refault", opt.refault);
	put_count("work", opt.work);
	put_cpus("client_cpus", &opt.client_cpus);
	put_cpus("backend_cpus", &opt.backend_cpus);
	put_count("seed", opt.seed);
	put_word("pages", pages_names[opt.pages]);
	put_flag("prefault", opt.prefault);
	put_flag("batch", opt.batch);
	put_count("slice_us", opt.slice_us);
	put_flag("rseq_slice", opt.rseq_slice);
	put_word("spin", spin_names[opt.spin]);
}

static void finish(void)
{
	puts(opt.json ? "\n}" : "");
	if (fflush(stdout))
		err(1, "cannot write the results");
}

void report_settings(void)
{
	put_options();
	finish();
}

void report(double seconds)
{
	struct backend_counts backends = {};
	struct client_counts clients = {};

	for (struct backend_counts *b = run->backends; b < run->backends + opt.backends; b++) {
		backends.served += b->served;
		backends.acquisitions += b->acquisitions;
		backends.holder_preemptions += b->holder_preemptions;
		backends.sleeps += b->sleeps;
		backends.spin_ns += b->spin_ns;
		backends.cpu_ns += b->cpu_ns;
		backends.faults += b->faults;
		backends.faults_under_lock += b->faults_under_lock;
	}
	for (struct client_counts *c = run->clients; c < run->clients + opt.clients; c++) {
		clients.replies += c->replies;
		clients.in_time += c->in_time;
		for (int i = 0; i < LATENCY_BUCKETS; i++)
			clients.latency[i] += c->latency[i];
	}
	if (backends.acquisitions != pool_lock_acquisitions())
		errx(1, "integrity: two backends held the lock at once");
	if (backends.served != clients.replies)
		errx(1, "integrity: the clients did not get every reply");

	put_options();
	put_word("counted_by", watch_method());
	put_ratio("seconds", seconds, 1);
	put_count("requests", clients.in_time);
	put_ratio("tps", clients.in_time, seconds);
	put_percentile("latency_p50_us", &clients, 0.5);
	put_percentile("latency_p99_us", &clients, 0.99);
	put_percentile("latency_p999_us", &clients, 0.999);
	put_percentile("latency_max_us", &clients, 1);
	put_count("acquisitions", backends.acquisitions);
	put_count("holder_preemptions", backends.holder_preemptions);
	put_ratio("holder_preemptions_per_10k", 1e4 * backends.holder_preemptions,
		  backends.acquisitions);
	put_count("faults", backends.faults);
	put_count("faults_under_lock", backends.faults_under_lock);
	put_ratio("faults_per_acquisition", backends.faults_under_lock, backends.acquisitions);
	put_ratio("spin_share", backends.spin_ns, backends.cpu_ns);
	put_count("backoff_sleeps", backends.sleeps);
	finish();
}
