/* SPDX-License-Identifier: GPL-2.0 */
/* Run clocksweep, as a user would. */
#ifndef SELFTESTS_SWEEP_H
#define SELFTESTS_SWEEP_H

#include <sys/types.h>

struct sweep {
	pid_t pid;
	int fd;
	int status;	/* its exit status, or 128 plus a signal */
	char output[8192];
};

/* Holder preemptions, added up over several runs. */
struct tally {
	double preemptions;
	double acquisitions;
};

/* @options are separated by spaces. */
void sweep_start(struct sweep *sweep, const char *options);
int sweep_finish(struct sweep *sweep);
int sweep_run(struct sweep *sweep, const char *options);

/* One run, with the client and the backends on one CPU each. */
void tally_run(struct tally *tally, const char *path, const char *options);
double tally_per_10k(const struct tally *tally);

#endif
