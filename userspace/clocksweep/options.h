/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLOCKSWEEP_OPTIONS_H
#define CLOCKSWEEP_OPTIONS_H

#include <sched.h>
#include <stdbool.h>

enum path { PATH_FREELIST, PATH_LOCKED_SWEEP, PATH_SWEEP };
enum pages { PAGES_SMALL, PAGES_THP, PAGES_2M, PAGES_1G };
enum spin { SPIN_SWAP, SPIN_READ_FIRST };

struct options {
	enum path path;
	enum pages pages;
	enum spin spin;
	unsigned long backends;
	unsigned long clients;
	unsigned long buffers;
	unsigned long stride;
	unsigned long work;
	unsigned long seed;
	unsigned long slice_us;
	double duration;
	cpu_set_t backend_cpus;
	cpu_set_t client_cpus;
	const char *cgroup;
	const char *log;
	bool refault;
	bool prefault;
	bool batch;
	bool rseq_slice;
	bool no_lock;
	bool json;
	bool dry_run;
};

extern struct options opt;
extern const char *const path_names[];
extern const char *const pages_names[];
extern const char *const spin_names[];

void options_parse(int argc, char **argv);

#endif
