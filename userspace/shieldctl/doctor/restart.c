// SPDX-License-Identifier: GPL-2.0
/*
 * We know two ways: a service of the server's own, and pg_ctl. The latter's
 * "restart" would lose the environment, relative paths and the options' quotes,
 * so the server is started afresh with all that it was given.
 */
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "details.h"
#include "inherited.h"
#include "lib/cgroup.h"
#include "lib/escape.h"
#include "lib/input.h"
#include "lib/process.h"
#include "lib/text.h"
#include "lib/unit.h"
#include "restart.h"

/* After its usual minute, pg_ctl would give up on a server that then does stop. */
#define PATIENTLY "-t 86400"

static bool is_printable(const char *text)
{
	return text_is(text_printable(text), text);
}

/* pg_ctl puts these paths in double quotes, for a shell. */
static bool suits_pg_ctl(const char *path)
{
	return is_printable(path) && !strpbrk(path, "\"$`\\");
}

/* As it was named, which may be a wrapper or a link, and which outlasts an upgrade. */
static const char *program_of(const struct server_facts *server)
{
	const char *named = *inherited_words(server->pid, "cmdline");

	return text_starts(named, "/") ? named : server->program;
}

static const char *options_of(const struct server_facts *server)
{
	const char **word = inherited_words(server->pid, "cmdline"), *options = "";

	while (*word && *++word)
		options = text_format("%s%s%s", options, *options ? " " : "", text_quoted(*word));
	return options;
}

static const char *pg_ctl_of(const struct server_facts *server)
{
	return text_format("%s/pg_ctl", dirname(text_format("%s", program_of(server))));
}

static const char *log_of(const struct server_facts *server)
{
	return server->log ?: text_format("%s/server.log", server->data);
}

static bool has_own_service(const struct server_facts *server)
{
	return server->unit && unit_is_postgresql(server->unit);
}

static bool has_variable(pid_t pid, const char *start)
{
	const char **word = inherited_words(pid, "environ");

	while (*word && !text_starts(*word, start))
		word++;
	return *word;
}

/* A login's cgroup is nothing that anybody chose for the server. */
static bool has_chosen_cgroup(const struct server_facts *server)
{
	const char *cgroup = server->cgroup ?: "/";

	if (server->cpu_quota)
		return true;
	if (text_is(cgroup, "/") || text_is(cgroup, "/init.scope") ||
	    text_is(process_cgroup(getpid()), cgroup))
		return false;
	return !text_starts(cgroup, "/user.slice/") || !text_is(strrchr(cgroup, '.'), ".scope");
}

static bool has_memory_policy(pid_t pid)
{
	const char *policy = strchr(text_read("/proc/%d/numa_maps", pid) ?: "", ' ');

	return policy && !text_starts(policy, " default");
}

static const char *why_no_replay(const struct server_facts *server)
{
	if (!program_of(server) || !server->data || access(program_of(server), X_OK))
		return "its program or its data folder is no longer there";
	if (!is_printable(program_of(server)) || !is_printable(options_of(server)))
		return "its command line cannot be printed as it is";
	return inherited_obstacle(server->pid);
}

static const char *why_no_pg_ctl(const struct server_facts *server)
{
	const char *service = cgroup_service(server->cgroup);

	if (service && !text_starts(service, "user@"))
		return text_format("%s runs it", service);
	if (data_folder_has(server, "patroni.dynamic.json"))
		return "Patroni runs it";
	/* pg_ctl leaves both. */
	if (!has_variable(server->pid, "PG_GRANDPARENT_PID=") ||
	    !has_variable(server->pid, "PGDATA="))
		return "neither pg_ctl nor a service of its own started it";
	if (has_chosen_cgroup(server))
		return "it would leave its cgroup";
	if (has_memory_policy(server->pid))
		return "it would lose its NUMA policy";
	if (why_no_replay(server))
		return why_no_replay(server);
	if (access(pg_ctl_of(server), X_OK))
		return "there is no pg_ctl beside its program";
	if (!suits_pg_ctl(program_of(server)) || !suits_pg_ctl(log_of(server)) ||
	    !is_printable(server->data))
		return "pg_ctl cannot be given its paths as they are";
	return NULL;
}

const char *restart_obstacle(const struct server_facts *server)
{
	if (server->in_container)
		return "it is in a container";
	if (!has_own_service(server))
		return why_no_pg_ctl(server);
	if (!access(text_format("/run/systemd/transient/%s", server->unit), F_OK))
		return text_format("%s is transient, and would be gone once stopped", server->unit);
	return NULL;
}

void restart_prepare(struct script *script, const struct server_facts *server)
{
	if (restart_obstacle(server) || why_no_replay(server))
		return;
	inherited_define(script, server->pid);
	/* This reads the configuration, fails as a start would, and changes nothing. */
	script_add(script, AS_STARTED " %s -C port %s >/dev/null", text_quoted(program_of(server)),
		   options_of(server));
	if (!has_own_service(server))
		script_add(script, AS_STARTED " /bin/sh -c ': >>\"$1\"' - %s",
			   text_quoted(log_of(server)));
}

const char *restart_by_hand(const char *meanwhile)
{
	if (meanwhile)
		return text_format("stop the server in the usual way, run %s, and start it",
				   meanwhile);
	return "restart the server in the usual way";
}

void restart_add(struct script *script, const struct server_facts *server, const char *meanwhile)
{
	const char *pg_ctl, *start;

	if (restart_obstacle(server)) {
		script->by_hand = restart_by_hand(meanwhile);
		return;
	}
	if (has_own_service(server)) {
		if (meanwhile)
			script_add(script, "systemctl stop %s", text_quoted(server->unit));
		start = text_format("systemctl restart %s", text_quoted(server->unit));
	} else {
		pg_ctl = text_format(AS_STARTED " %s " PATIENTLY, text_quoted(pg_ctl_of(server)));
		script_add(script, "%s -D %s stop", pg_ctl, text_quoted(server->data));
		start = text_format("%s -p %s -l %s -o %s start", pg_ctl,
				    text_quoted(program_of(server)), text_quoted(log_of(server)),
				    text_quoted(options_of(server)));
	}
	if (meanwhile)
		script_add(script, "{ %s || true; }", meanwhile);
	script_add(script, "%s", start);
}
