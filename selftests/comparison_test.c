// SPDX-License-Identifier: GPL-2.0
/*
 * A member is never worse off: make programs from seeds, run each unshielded and
 * shielded, and compare all that it can see. This needs a clock that counts
 * instructions, and Debian's kernel options.
 *
 * PREEMPT_SHIELD_SEED is the first seed, PREEMPT_SHIELD_SEEDS their number, and
 * PREEMPT_SHIELD_SCALE multiplies the programs' memory and work.
 */
#include <err.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "fixture.h"
#include "lib/memory.h"
#include "lib/program.h"

#define PROGRAM_CGROUP	TEST_CGROUP "/program"

#define MOST_MEMORY	1.02
#define MOST_TIME	1.15
/* A CPU charges a cgroup for this many pages at a time, so its peak is no more exact. */
#define CHARGE_BATCH	64
/* Shorter jobs are judged only in the program's total: the kernel's own chores sway them. */
#define LONG_JOB_NS	5000000
/* A chore can add milliseconds to any job, so a program that seems slow is timed again. */
#define TRIES		3
#define ONE_DAY		86400

struct run {
	struct outcome outcome;
	int status;
	long peak;
	long oom_events;
};

struct times {
	long jobs[MOST_JOBS];
	long total;
};

static long seed;
static int findings, timed_again;
/* The worst ratios of all the seeds. */
static double worst_time, worst_tables, worst_peak, worst_rss;

static long setting(const char *name, long usual)
{
	const char *text = getenv(name);
	char *end;
	long value = text ? strtol(text, &end, 10) : usual;

	if (text && (*end || value < 1))
		errx(1, "%s=%s is not a whole number above 0", name, text);
	return value;
}

static void choose_pages(enum page_size size)
{
	if (knob_set(THP "shmem_enabled", size == HUGE_PAGES ? "advise" : "never") ||
	    knob_set(THP "hugepages-64kB/shmem_enabled", size == PAGES_OF_64K ? "advise" : "never"))
		errx(1, "cannot choose transparent huge pages for shared memory");
}

/* @limit names a file of the cgroup, which is set to @bytes. */
static void run_once(const struct program *program, struct run *run, const char *limit, long bytes)
{
	pid_t pid;

	memset(run, 0, sizeof(*run));
	if (cgroup_make(PROGRAM_CGROUP) || cgroup_write(PROGRAM_CGROUP, "memory.oom.group", 1) ||
	    (limit && cgroup_write(PROGRAM_CGROUP, limit, bytes)))
		errx(1, "cannot make " PROGRAM_CGROUP);
	fflush(stdout);
	pid = fork();
	if (!pid) {
		if (cgroup_write(PROGRAM_CGROUP, "cgroup.procs", getpid()))
			errx(1, "cannot enter " PROGRAM_CGROUP);
		program_run(program, &run->outcome);
		_exit(0);
	}
	waitpid(pid, &run->status, 0);
	run->peak = cgroup_number(PROGRAM_CGROUP, "memory.peak", NULL);
	run->oom_events = cgroup_number(PROGRAM_CGROUP, "memory.events", "oom") +
			  cgroup_number(PROGRAM_CGROUP, "memory.events", "high");
	while (cgroup_remove(PROGRAM_CGROUP) == -EBUSY)
		usleep(10000);
}

/* @job is -1 for the whole program. */
static void expect(bool held, const char *what, int job, long unshielded, long shielded)
{
	if (held)
		return;
	findings++;
	printf("# seed %ld", seed);
	if (job >= 0)
		printf(", job %d", job);
	printf(": %s: %ld unshielded, and %ld shielded\n", what, unshielded, shielded);
}

static void expect_same(const char *what, int job, long unshielded, long shielded)
{
	expect(unshielded == shielded, what, job, unshielded, shielded);
}

static double note(double *worst, double ratio)
{
	if (ratio > *worst)
		*worst = ratio;
	return ratio;
}

static void compare_job(int n, const struct job_outcome *off, const struct job_outcome *on,
			long ahead_kb)
{
	double tables = (double)on->page_tables_kb / (off->page_tables_kb ?: 1);

	expect_same("values", n, off->values, on->values);
	expect_same("signals", n, off->signals, on->signals);
	expect_same("exit statuses", n, off->statuses, on->statuses);
	expect_same("memory left after waitpid()", n, off->left_attached, on->left_attached);
	expect(note(&worst_tables, tables) <= MOST_MEMORY, "page tables in kB", n,
	       off->page_tables_kb, on->page_tables_kb);
	for (int i = 0; i < MOST_PROCESSES; i++) {
		double more = on->rss_kb[i] - off->rss_kb[i];

		expect(note(&worst_rss, more / ahead_kb) <= 1, "a process's RSS in kB", n,
		       off->rss_kb[i], on->rss_kb[i]);
	}
}

static long peak_error(void)
{
	return (long)CHARGE_BATCH * getpagesize() * allowed_cpu_count();
}

static void compare(const struct program *program, const struct run *off, const struct run *on,
		    long ahead_kb)
{
	expect(!off->status && !on->status, "its status", -1, off->status, on->status);
	expect_same("times at its memory limit", -1, off->oom_events, on->oom_events);
	expect_same("contents", -1, off->outcome.contents, on->outcome.contents);
	expect_same("bytes in use", -1, off->outcome.resident, on->outcome.resident);
	expect(note(&worst_peak, (double)(on->peak - peak_error()) / off->peak) <= MOST_MEMORY,
	       "its cgroup's peak", -1, off->peak, on->peak);
	for (int n = 0; n < program->nr_jobs; n++)
		compare_job(n, &off->outcome.jobs[n], &on->outcome.jobs[n], ahead_kb);
}

static bool has_more_rss(const struct run *off, const struct run *on, long ahead_kb)
{
	for (int n = 0; n < MOST_JOBS; n++) {
		for (int i = 0; i < MOST_PROCESSES; i++) {
			long unshielded_kb = off->outcome.jobs[n].rss_kb[i];

			if (on->outcome.jobs[n].rss_kb[i] > unshielded_kb + ahead_kb)
				return true;
		}
	}
	return false;
}

/* Fault-around passes over pages that another CPU is mapping. On one CPU, none is left out. */
static void take_rss_from_one_cpu(const struct program *program, struct run *off)
{
	struct run on_all = *off;
	cpu_set_t all;

	sched_getaffinity(0, sizeof(all), &all);
	pin_to(allowed_cpu(0));
	run_once(program, off, NULL, 0);
	sched_setaffinity(0, sizeof(all), &all);
	for (int n = 0; n < MOST_JOBS; n++)
		memcpy(on_all.outcome.jobs[n].rss_kb, off->outcome.jobs[n].rss_kb,
		       sizeof(off->outcome.jobs[n].rss_kb));
	*off = on_all;
	puts("# its unshielded RSS is from a run on one CPU");
}

static void keep_shortest(struct times *times, const struct run *run)
{
	times->total = 0;
	for (int n = 0; n < MOST_JOBS; n++) {
		long ns = run->outcome.jobs[n].machine_ns;

		times->jobs[n] = MIN(times->jobs[n] ?: ns, ns);
		times->total += times->jobs[n];
	}
}

/* Of the whole program, or of one of its longer jobs. */
static double worst_ratio(const struct times *off, const struct times *on)
{
	double worst = (double)on->total / off->total;

	for (int n = 0; n < MOST_JOBS; n++) {
		if (off->jobs[n] >= LONG_JOB_NS)
			note(&worst, (double)on->jobs[n] / off->jobs[n]);
	}
	return worst;
}

static void compare_times(const struct times *off, const struct times *on)
{
	if (note(&worst_time, worst_ratio(off, on)) <= MOST_TIME)
		return;
	for (int n = 0; n < MOST_JOBS && off->jobs[n]; n++)
		expect(on->jobs[n] <= MOST_TIME * off->jobs[n], "instructions", n, off->jobs[n],
		       on->jobs[n]);
}

/* Half the seeds have the default ahead_kb, and the others one that their memory far exceeds. */
static void try_seed(int scale, long usual_ahead_kb, struct run *off, struct run *on)
{
	static const char *const limits[] = { NULL, "memory.max", "memory.high" };
	long ahead_kb = seed % 2 ? usual_ahead_kb : 1024 << scramble(seed, 1) % 3;
	const char *limit = limits[scramble(seed, 2) % ARRAY_SIZE(limits)];
	struct program program = program_make(seed, scale);
	struct times off_times = {}, on_times = {};
	int before = findings, tries = 0;

	choose_pages(program.page_size);
	do {
		run_once(&program, off, NULL, 0);
		if (shield_write("ahead_kb", "%ld", ahead_kb) ||
		    shield_write("cgroups", TEST_CGROUP))
			errx(1, "cannot shield " TEST_CGROUP);
		/* The tightest limit that the bound on its peak promises to fit in. */
		run_once(&program, on, limit, off->peak * MOST_MEMORY + peak_error());
		if (shield_write("cgroups", "clear"))
			errx(1, "cannot unshield " TEST_CGROUP);
		if (has_more_rss(off, on, ahead_kb))
			take_rss_from_one_cpu(&program, off);

		compare(&program, off, on, ahead_kb);
		keep_shortest(&off_times, off);
		keep_shortest(&on_times, on);
	} while (worst_ratio(&off_times, &on_times) > MOST_TIME && ++tries < TRIES);
	timed_again += tries > 0;
	compare_times(&off_times, &on_times);

	if (findings == before)
		return;
	printf("# PREEMPT_SHIELD_SEED=%ld PREEMPT_SHIELD_SCALE=%d, with ahead_kb %ld and %s:\n",
	       seed, scale, ahead_kb, limit ?: "no limit");
	program_print(&program);
}

TEST_F_TIMEOUT(shield, member_is_never_worse_off, ONE_DAY)
{
	long first = setting("PREEMPT_SHIELD_SEED", 1), count = setting("PREEMPT_SHIELD_SEEDS", 1);
	long scale = setting("PREEMPT_SHIELD_SCALE", 1), ahead_kb = atol(shield_read("ahead_kb"));
	long pages = shield_stat("ahead_pages");
	struct run *runs;

	if (!DISRUPTIVE || !simulated())
		SKIP(return, "needs the simulated machine: try scripts/suite comparison");
	runs = mmap(NULL, 2 * sizeof(*runs), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		    -1, 0);
	ASSERT_NE(MAP_FAILED, (void *)runs);
	memory_control_below("");
	memory_control_below(TEST_CGROUP);
	/* Neither run is to pay for reading this from the disk, nor for khugepaged's rounds. */
	ASSERT_EQ(0, system("/bin/true"));
	ASSERT_EQ(0, knob_set(THP "khugepaged/pages_to_scan", "1"));

	for (seed = first; seed < first + count; seed++)
		try_seed(scale, ahead_kb, &runs[0], &runs[1]);
	pages = shield_stat("ahead_pages") - pages;
	printf("# %ld seeds, %d timed again, %ld pages mapped ahead\n", count, timed_again, pages);
	printf("# at worst: instructions %.3f, page tables %.3f, peak %.3f, ", worst_time,
	       worst_tables, worst_peak);
	printf("RSS %.3f of ahead_kb more\n", worst_rss);
	EXPECT_EQ(0, findings);
	/* A module that did nothing would pass. */
	EXPECT_TRUE(pages || count < 10);
}
