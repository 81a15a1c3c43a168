// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <math.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "counter.h"
#include "lib/escape.h"
#include "lib/input.h"
#include "lib/text.h"
#include "perf.h"

/* Among many busy backends, a new one can take long to start. */
#define ANSWER_SECONDS	120
/* With the server's own clock, because the answer can be late too. */
#define PREPARE \
	"PREPARE counts AS SELECT sum(xact_commit + xact_rollback), " \
	"extract(epoch FROM clock_timestamp()) FROM pg_stat_database;\n"
/* A busy backend hands in its counts once a second. */
#define POSTGRESQL_LAG	1

static const char *parse(const char *text, double *count)
{
	char *end;

	*count = strtod(text, &end);
	while (isspace((unsigned char)*end))
		end++;
	if (isdigit(text[strspn(text, " \t")]) && !*end && isfinite(*count))
		return NULL;
	return text_format("it printed '%.200s', and not one number", text_printable(text));
}

static const char *ask_command(const char *command, struct reading *reading)
{
	double asked = monotonic_now();
	const char *const argv[] = {
		"timeout", "-sKILL", text_format("%d", ANSWER_SECONDS), "sh", "-c", command, NULL
	};
	bool succeeded;
	char *said = text_from_program(argv, &succeeded);

	reading->time = (asked + monotonic_now()) / 2;
	if (!succeeded)
		return text_format("it failed, or took over %d s: %.200s", ANSWER_SECONDS,
				   text_printable(said));
	return parse(said, &reading->count);
}

/* If psql has gone, what it said says why. */
static void tell_server(const struct counter *counter, const char *sql)
{
	sighandler_t usual = signal(SIGPIPE, SIG_IGN);

	fputs(sql, counter->queries);
	signal(SIGPIPE, usual);
}

static const char *ask_server(const struct counter *counter, struct reading *reading)
{
	struct pollfd answer = { .fd = fileno(counter->answers), .events = POLLIN };
	char line[512];

	tell_server(counter, "EXECUTE counts;\n");
	if (!poll(&answer, 1, ANSWER_SECONDS * 1000))
		return text_format("the server did not answer in %d s", ANSWER_SECONDS);
	if (!fgets(line, sizeof(line), counter->answers))
		return "psql has ended";
	if (sscanf(line, "%lf|%lf", &reading->count, &reading->time) == 2)
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	return text_printable(line);
}

const char *counter_read(const struct counter *counter, struct reading *reading)
{
	if (counter->command)
		return ask_command(counter->command, reading);
	return ask_server(counter, reading);
}

/* Keep @candidate if it can be read. */
static const char *adopt(struct counter *counter, const struct counter *candidate)
{
	struct reading reading;
	const char *failure = counter_read(candidate, &reading);

	if (!failure)
		*counter = *candidate;
	return failure;
}

const char *counter_from_command(struct counter *counter, const char *command)
{
	return adopt(counter, &(struct counter){ .unit = "work", .command = command });
}

/* In a session of its own, since the server's user must not reach root's terminal. */
static void become_psql(const struct server_facts *server, const struct passwd *owner)
{
	const char *host = server_host(server);

	if (server->in_container && *host == '/')
		host = text_format("/proc/%d/root%s", server->pid, host);
	setenv("PGHOST", host, 1);
	setenv("PGPORT", text_format("%d", server->port), 1);
	setenv("PGDATABASE", "postgres", 0);
	setenv("PGAPPNAME", "shieldctl trial", 1);
	setenv("HOME", owner->pw_dir, 1);
	setenv("LC_ALL", "C", 1);
	if (setsid() > 0 && !chdir("/") && !initgroups(owner->pw_name, owner->pw_gid) &&
	    !setgid(owner->pw_gid) && !setuid(owner->pw_uid))
		execlp(server_psql(server), "psql", "-XAtqw", NULL);
	dprintf(STDOUT_FILENO, "cannot run psql: %m\n");
	_exit(127);
}

const char *counter_from_server(struct counter *counter, const struct server_facts *server)
{
	const struct passwd *owner = server->user ? getpwnam(server->user) : NULL;
	struct counter session = { .unit = "transactions", .lag = POSTGRESQL_LAG };
	int in[2], out[2];
	pid_t psql;

	if (!owner)
		return "the server's user has no name on this host";
	psql = pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC) ? -1 : fork();
	if (psql < 0)
		err(1, "cannot start psql");
	if (!psql) {
		dup2(in[0], STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		dup2(out[1], STDERR_FILENO);
		become_psql(server, owner);
	}
	close(in[0]);
	close(out[1]);
	session.queries = fdopen(in[1], "w");
	session.answers = fdopen(out[0], "r");
	if (!session.queries || !session.answers)
		err(1, "cannot talk to psql");
	setbuf(session.queries, NULL);
	tell_server(&session, PREPARE);
	return adopt(counter, &session);
}
