// SPDX-License-Identifier: GPL-2.0
/* The parent: start the backends and clients, time them, and leave none behind. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend.h"
#include "client.h"
#include "clock.h"
#include "options.h"
#include "pool.h"
#include "random.h"
#include "report.h"
#include "run.h"
#include "spinlock.h"
#include "watch.h"

/* How long the children may go without progress while they start or stop. */
#define STALL_SECONDS	20
#define POLL_NS		(NS_PER_SEC / 100)

static pid_t *children;
static unsigned long started, reaped;
static sigset_t signals;

static void kill_children(void)
{
	for (unsigned long i = 0; i < started; i++) {
		if (children[i])
			kill(children[i], SIGKILL);
	}
	for (unsigned long i = 0; i < started; i++) {
		if (children[i])
			waitpid(children[i], NULL, 0);
	}
}

/* Returns true in the child. */
static bool spawn(const char *name, const cpu_set_t *cpus)
{
	pid_t parent = getpid(), pid = fork();
	cpu_set_t granted;

	if (pid < 0)
		err(1, "cannot start %s %lu", name, started);
	if (pid) {
		children[started++] = pid;
		return false;
	}

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);
	prctl(PR_SET_NAME, name);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	if (sched_setaffinity(0, sizeof(*cpus), cpus) ||
	    sched_getaffinity(0, sizeof(granted), &granted) || !CPU_EQUAL(cpus, &granted))
		run_fail("not all of --%s-cpus are online and allowed", name + strlen("sweep-"));
	return true;
}

static void start_client(unsigned long id, unsigned long first, unsigned long count)
{
	int *connections = calloc(count, sizeof(*connections));

	if (!connections)
		err(1, "calloc");
	for (unsigned long i = 0; i < count; i++) {
		int pair[2];

		if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
			err(1, "cannot connect backend %lu (raise ulimit -n, or --clients)",
			    first + i);
		connections[i] = pair[0];
		if (spawn("sweep-backend", &opt.backend_cpus)) {
			for (unsigned long j = 0; j <= i; j++)
				close(connections[j]);
			backend_main(first + i, pair[1]);
		}
		close(pair[1]);
	}
	if (spawn("sweep-client", &opt.client_cpus))
		client_main(id, connections, count);
	while (count)
		close(connections[--count]);
	free(connections);
}

static void check_child(pid_t pid, int status)
{
	const char *holding = pid == pool_lock_holder() ? " while it held the lock" : "";

	if (WIFSTOPPED(status))
		errx(1, "process %d was stopped%s", pid, holding);
	for (unsigned long i = 0; i < started; i++) {
		if (children[i] == pid) {
			children[i] = 0;
			reaped++;
		}
	}
	if (WIFSIGNALED(status))
		errx(1, "process %d was killed%s: %s", pid, holding, strsignal(WTERMSIG(status)));
}

/* Sleep for at most @ns, and exit if a signal or a child says so. */
static void supervise(uint64_t ns)
{
	struct timespec limit = { ns / NS_PER_SEC, ns % NS_PER_SEC };
	int status, signo = sigtimedwait(&signals, NULL, &limit);
	bool failed = false;
	pid_t pid;

	if (signo > 0 && signo != SIGCHLD)
		errx(1, "interrupted: %s", strsignal(signo));
	/* A client can notice a backend's death before we do. */
	if (*run->error)
		usleep(100000);
	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		check_child(pid, status);
		failed |= WEXITSTATUS(status);
	}
	if (failed)
		errx(1, "%s", run->error);
}

static void await_all(const char *what)
{
	uint64_t since = now_ns(), seen = 0;
	unsigned long done;

	while ((done = run->phase == PHASE_SETUP ? run->ready : reaped) < started) {
		uint64_t progress = done + pool_lock_acquisitions();

		if (progress != seen)
			since = now_ns();
		seen = progress;
		if (now_ns() - since > STALL_SECONDS * NS_PER_SEC)
			errx(1, "%lu processes did not %s within %d s; lock holder: %d (0 is none)",
			     started - done, what, STALL_SECONDS, pool_lock_holder());
		supervise(POLL_NS);
	}
}

static void prepare_to_fork(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	children = calloc(opt.backends + opt.clients, sizeof(*children));
	if (!children)
		err(1, "calloc");
	atexit(kill_children);

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

int main(int argc, char **argv)
{
	uint64_t start, end, now;

	watch_take_over_from_libc(argv);
	options_parse(argc, argv);
	if (opt.dry_run) {
		report_settings();
		return 0;
	}
	random_seed(0);
	run_create();
	pool_create();
	spinlock_open_log();
	prepare_to_fork();
	watch_choose();

	for (unsigned long id = 0; id < opt.clients; id++) {
		unsigned long first = id * opt.backends / opt.clients;

		start_client(id, first, (id + 1) * opt.backends / opt.clients - first);
	}
	await_all("start");

	start = now_ns();
	end = start + (uint64_t)(opt.duration * NS_PER_SEC);
	run->phase = PHASE_RUN;
	while ((now = now_ns()) < end)
		supervise(end - now);
	run->phase = PHASE_STOP;
	await_all("finish");

	report((double)(now - start) / NS_PER_SEC);
	return 0;
}
