// SPDX-License-Identifier: GPL-2.0
/* Run each test in a process of its own, and report in KTAP. */
#include <err.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

#define MAX_TESTS	128
#define MAX_VARIANTS	16

struct variant {
	const char *fixture, *name;
	const void *values;
};

/* One test with one variant. It is in shared memory, so that the harness sees the outcome. */
struct __test_metadata {
	const struct harness_test *test;
	const void *values;
	char name[160];
	void *self;
	pid_t teardown_due;	/* the process that owes the teardown, or 0 */
	bool failed;
	char skipped[256];	/* the reason */
};

static struct harness_test tests[MAX_TESTS];
static struct variant variants[MAX_VARIANTS];
static int nr_tests, nr_variants;

void harness_add_test(struct harness_test test)
{
	if (nr_tests == MAX_TESTS)
		errx(1, "too many tests");
	tests[nr_tests++] = test;
}

void harness_add_variant(const char *fixture, const char *name, const void *values)
{
	if (nr_variants == MAX_VARIANTS)
		errx(1, "too many variants");
	variants[nr_variants++] = (struct variant){ fixture, name, values };
}

void harness_log(struct __test_metadata *running, const char *file, int line,
		 const char *format, ...)
{
	va_list args;

	va_start(args, format);
	printf("# %s:%d:%s:", file, line, running->test->name);
	vprintf(format, args);
	putchar('\n');
	va_end(args);
}

void harness_skip(struct __test_metadata *running, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(running->skipped, sizeof(running->skipped), format, args);
	va_end(args);
}

static void finish(struct __test_metadata *running)
{
	if (running->teardown_due == getpid()) {
		running->teardown_due = 0;
		running->test->teardown(running, running->self, running->values);
	}
	exit(0);
}

void harness_fail(struct __test_metadata *running, bool fatal)
{
	running->failed = true;
	if (fatal)
		finish(running);
}

static void run_in_child(struct __test_metadata *running)
{
	const struct harness_test *test = running->test;

	setpgid(0, 0);
	if (test->setup) {
		running->self = calloc(1, test->data_size + 1);
		if (!running->self)
			err(1, "calloc");
		test->setup(running, running->self, running->values);
		if (running->failed || *running->skipped)
			exit(0);
		running->teardown_due = getpid();
	}
	test->body(running, running->self, running->values);
	finish(running);
}

static void interrupt_the_wait(int signo)
{
}

static void run(struct __test_metadata *running)
{
	struct sigaction on_alarm = { .sa_handler = interrupt_the_wait }, before;
	pid_t pid = fork();
	int status;

	if (pid < 0)
		err(1, "fork");
	if (!pid)
		run_in_child(running);

	sigaction(SIGALRM, &on_alarm, &before);
	alarm(running->test->timeout);
	if (waitpid(pid, &status, 0) != pid) {
		printf("# %s: not done after %u s\n", running->name, running->test->timeout);
		kill(-pid, SIGKILL);
		waitpid(pid, &status, 0);
	}
	alarm(0);
	sigaction(SIGALRM, &before, NULL);

	if (WIFSIGNALED(status))
		printf("# %s: %s\n", running->name, strsignal(WTERMSIG(status)));
	running->failed |= status != 0;
}

/* Fill @list with @test once for each of its fixture's variants. Returns how many. */
static int expand(const struct harness_test *test, struct __test_metadata *list)
{
	int count = 0;

	for (const struct variant *one = variants; one < variants + nr_variants; one++) {
		if (strcmp(one->fixture, test->fixture))
			continue;
		list[count].test = test;
		list[count].values = one->values;
		snprintf(list[count++].name, sizeof(list->name), "%s.%s.%s", test->fixture,
			 one->name, test->name);
	}
	if (count)
		return count;
	list->test = test;
	snprintf(list->name, sizeof(list->name), "%s.%s", test->fixture, test->name);
	return 1;
}

int test_harness_run(int argc, char **argv)
{
	const char *only = argc == 3 && !strcmp(argv[1], "-t") ? argv[2] : NULL;
	struct __test_metadata *list;
	bool failed = false;
	int count = 0;

	if (argc > 1 && !only)
		errx(2, "the only option is -t NAME, which runs one test");
	list = mmap(NULL, MAX_TESTS * MAX_VARIANTS * sizeof(*list), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (list == MAP_FAILED)
		err(1, "mmap");
	for (int i = 0; i < nr_tests; i++) {
		if (!only || !strcmp(only, tests[i].name))
			count += expand(&tests[i], list + count);
	}
	if (!count)
		errx(2, "there is no such test");

	/* A child must not inherit half a buffer. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("KTAP version 1\n1..%d\n", count);
	for (int i = 0; i < count; i++) {
		run(&list[i]);
		failed |= list[i].failed;
		if (list[i].failed)
			printf("not ok %d %s\n", i + 1, list[i].name);
		else if (*list[i].skipped)
			printf("ok %d %s # SKIP %s\n", i + 1, list[i].name, list[i].skipped);
		else
			printf("ok %d %s\n", i + 1, list[i].name);
	}
	return failed;
}
