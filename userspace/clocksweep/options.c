// SPDX-License-Identifier: GPL-2.0
/* The command line. Bad usage exits with status 2. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

#ifndef VERSION
#define VERSION "in-tree"
#endif

/* The machine of AWS's report: an m8g.24xlarge with a pool of 96 GB. */
#define AWS_CPUS	96
#define AWS_BACKENDS	1024
#define AWS_BUFFERS	12582912
/* At an instruction a nanosecond, this gives about the reported transactions a second. */
#define AWS_WORK	170000

struct options opt = {
#ifdef __x86_64__
	.spin = SPIN_READ_FIRST,
#endif
	.clients = 1,
	.buffers = 1024,
	.stride = 65536,
	.work = 100000,
	.seed = 1,
	.duration = 5,
	.refault = true,
};

const char *const path_names[] = { "freelist", "locked-sweep", "sweep", NULL };
const char *const pages_names[] = { "small", "thp", "2m", "1g", NULL };
const char *const spin_names[] = { "swap", "read-first", NULL };
static const char *const placement_names[] = { "free", "split", NULL };
static const char *const preset_names[] = { "aws", NULL };

static const char usage[] =
"Usage: clocksweep [OPTION]...\n"
"Model PostgreSQL's buffer replacement, and count how often a process is\n"
"descheduled while it holds the spinlock.\n"
"\n"
"  --preset aws         the shape of AWS's report, scaled to the CPUs at hand;\n"
"                       other options override it\n"
"  --spin NAME          a waiter swaps at every try (swap, the default on arm64)\n"
"                       or when the lock looks free (read-first, on x86)\n"
"  --path NAME          freelist (default), locked-sweep or sweep\n"
"  --backends N         server processes (3 for each of their CPUs)\n"
"  --clients N          processes that send them requests (1)\n"
"  --buffers N          descriptors in the pool (1024)\n"
"  --stride BYTES       distance between them (65536; PostgreSQL's is 64)\n"
"  --no-refault         keep page table entries when the hand wraps around\n"
"  --work N             mean arithmetic steps before the lock (100000)\n"
"  --placement NAME     split (default): clients and backends on separate CPUs;\n"
"                       free: anywhere\n"
"  --client-cpus LIST   such as 0 or 0-3,8; overrides the placement\n"
"  --backend-cpus LIST  likewise\n"
"  --duration SECONDS   (5)\n"
"  --seed N             (1)\n"
"  --cgroup PATH        the backends alone join this cgroup v2, such as /db\n"
"\n"
"Remedies. One that cannot take effect is an error.\n"
"  --pages NAME         small (default), thp, 2m or 1g\n"
"  --prefault           map every descriptor before the run\n"
"  --batch              run the backends as SCHED_BATCH\n"
"  --slice-us N         ask for this time slice, 100 to 100000\n"
"  --rseq-slice         use the rseq time slice extension\n"
"\n"
"  --log FILE           write pid, CPU, start and end of each preempted hold\n"
"  --no-lock            leave the lock out, to see the integrity check fail\n"
"  --dry-run            print the settings, and stop\n"
"  --json               print the results as JSON\n"
"  --help, --version\n";

static unsigned long parse_count(const char *name, unsigned long min, unsigned long max)
{
	unsigned long value;
	char *end;

	errno = 0;
	value = strtoul(optarg, &end, 10);
	if (!isdigit((unsigned char)*optarg) || *end || errno || value < min || value > max)
		errx(2, "--%s: '%s' is not a whole number from %lu to %lu", name, optarg, min, max);
	return value;
}

static double parse_duration(void)
{
	char *end;
	double value = strtod(optarg, &end);

	if (*end || !(value >= 0.01 && value <= 1e6))
		errx(2, "--duration: '%s' is not a number of seconds from 0.01 to 1000000", optarg);
	return value;
}

static int choice(const char *name, const char *const *names)
{
	for (int i = 0; names[i]; i++) {
		if (!strcmp(optarg, names[i]))
			return i;
	}
	errx(2, "--%s: there is no '%s'; see --help", name, optarg);
}

static void cpu_list(const char *name, cpu_set_t *cpus)
{
	char *at = optarg;

	CPU_ZERO(cpus);
	while (isdigit((unsigned char)*at)) {
		unsigned long first = strtoul(at, &at, 10), last = first;

		if (*at == '-' && isdigit((unsigned char)at[1]))
			last = strtoul(at + 1, &at, 10);
		if (first > last || last >= CPU_SETSIZE)
			break;
		while (first <= last)
			CPU_SET(first++, cpus);
		if (!*at)
			return;
		if (*at++ != ',')
			break;
	}
	errx(2, "--%s: '%s' is not a list of CPUs such as 0-3,8", name, optarg);
}

/* Split, the clients get a CPU each but at most half, and the backends the rest. */
static void place(bool split)
{
	cpu_set_t all, clients, backends;
	unsigned long wanted;

	if (sched_getaffinity(0, sizeof(all), &all))
		err(1, "sched_getaffinity");
	wanted = CPU_COUNT(&all) / 2;
	if (wanted > opt.clients)
		wanted = opt.clients;

	clients = all;
	backends = all;
	if (split && wanted) {
		CPU_ZERO(&clients);
		for (int cpu = 0; wanted; cpu++) {
			if (!CPU_ISSET(cpu, &all))
				continue;
			CPU_SET(cpu, &clients);
			CPU_CLR(cpu, &backends);
			wanted--;
		}
	}
	if (!CPU_COUNT(&opt.client_cpus))
		opt.client_cpus = clients;
	if (!CPU_COUNT(&opt.backend_cpus))
		opt.backend_cpus = backends;
}

static const struct option long_options[] = {
	{ "preset", required_argument, NULL, 'A' },
	{ "spin", required_argument, NULL, 'i' },
	{ "path", required_argument, NULL, 'p' },
	{ "backends", required_argument, NULL, 'b' },
	{ "clients", required_argument, NULL, 'c' },
	{ "buffers", required_argument, NULL, 'n' },
	{ "stride", required_argument, NULL, 's' },
	{ "no-refault", no_argument, NULL, 'R' },
	{ "work", required_argument, NULL, 'w' },
	{ "placement", required_argument, NULL, 'a' },
	{ "client-cpus", required_argument, NULL, 'C' },
	{ "backend-cpus", required_argument, NULL, 'B' },
	{ "duration", required_argument, NULL, 'd' },
	{ "seed", required_argument, NULL, 'S' },
	{ "cgroup", required_argument, NULL, 'g' },
	{ "pages", required_argument, NULL, 'P' },
	{ "prefault", no_argument, NULL, 'f' },
	{ "batch", no_argument, NULL, 't' },
	{ "slice-us", required_argument, NULL, 'u' },
	{ "rseq-slice", no_argument, NULL, 'r' },
	{ "log", required_argument, NULL, 'l' },
	{ "no-lock", no_argument, NULL, 'L' },
	{ "dry-run", no_argument, NULL, 'D' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

/* Apply --preset ahead of the other options, wherever it stands. Returns whether it was there. */
static bool apply_preset(int argc, char **argv)
{
	bool found = false;
	unsigned long cpus;
	cpu_set_t allowed;
	int key;

	opterr = 0;
	while ((key = getopt_long(argc, argv, "-h", long_options, NULL)) != -1) {
		if (key == 'A') {
			choice("preset", preset_names);
			found = true;
		}
	}
	opterr = 1;
	optind = 0;
	if (!found)
		return false;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "sched_getaffinity");
	cpus = CPU_COUNT(&allowed);
	opt.backends = AWS_BACKENDS * cpus / AWS_CPUS;
	opt.clients = cpus;
	opt.buffers = AWS_BUFFERS / AWS_CPUS * cpus;
	opt.stride = 64;
	opt.refault = false;
	opt.work = AWS_WORK;
	return true;
}

void options_parse(int argc, char **argv)
{
	bool split = !apply_preset(argc, argv);
	int key, index = 0;

	while ((key = getopt_long(argc, argv, "h", long_options, &index)) != -1) {
		const char *name = long_options[index].name;

		switch (key) {
		case 'A':
			break;
		case 'i':
			opt.spin = choice(name, spin_names);
			break;
		case 'p':
			opt.path = choice(name, path_names);
			break;
		case 'b':
			opt.backends = parse_count(name, 1, 65536);
			break;
		case 'c':
			opt.clients = parse_count(name, 1, 4096);
			break;
		case 'n':
			opt.buffers = parse_count(name, 2, 1UL << 30);
			break;
		case 's':
			opt.stride = parse_count(name, 64, 1UL << 30);
			break;
		case 'R':
			opt.refault = false;
			break;
		case 'w':
			opt.work = parse_count(name, 0, 1000000000);
			break;
		case 'a':
			split = choice(name, placement_names);
			break;
		case 'C':
			cpu_list(name, &opt.client_cpus);
			break;
		case 'B':
			cpu_list(name, &opt.backend_cpus);
			break;
		case 'd':
			opt.duration = parse_duration();
			break;
		case 'S':
			opt.seed = parse_count(name, 0, ULONG_MAX);
			break;
		case 'g':
			opt.cgroup = optarg;
			break;
		case 'P':
			opt.pages = choice(name, pages_names);
			break;
		case 'f':
			opt.prefault = true;
			break;
		case 't':
			opt.batch = true;
			break;
		case 'u':
			opt.slice_us = parse_count(name, 100, 100000);
			break;
		case 'r':
			opt.rseq_slice = true;
			break;
		case 'l':
			opt.log = optarg;
			break;
		case 'L':
			opt.no_lock = true;
			break;
		case 'D':
			opt.dry_run = true;
			break;
		case 'j':
			opt.json = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		case 'V':
			puts("clocksweep " VERSION);
			exit(0);
		default:
			errx(2, "see --help");
		}
	}

	if (optind < argc)
		errx(2, "unexpected argument '%s'; see --help", argv[optind]);
	place(split);
	if (!opt.backends)
		opt.backends = 3 * CPU_COUNT(&opt.backend_cpus);
	if (opt.stride % 64)
		errx(2, "--stride must be a multiple of 64, the size of a descriptor");
	if (opt.clients > opt.backends)
		errx(2, "--clients must not exceed --backends: each needs a connection");
	if (opt.buffers <= opt.backends)
		errx(2, "--buffers must exceed --backends, or all could be pinned");
	if (opt.prefault)
		opt.refault = false;
}
