/* SPDX-License-Identifier: GPL-2.0 */
/* The machine's own settings, changed so that they can be put back. */
#ifndef SELFTESTS_MACHINE_H
#define SELFTESTS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

#define SCHED_DEBUGFS "/sys/kernel/debug/sched/"
#define CPU_SYSFS "/sys/devices/system/cpu/"

/* Both return a negative errno. file_read() leaves the text in @buf. */
int file_read(const char *path, char *buf, size_t size);
int file_write(const char *path, const char *text, size_t len);

/* The number after "@name " at the start of a line. Its absence is fatal. */
double text_number(const char *text, const char *name);

int knob_set(const char *path, const char *value);
bool sched_feature_on(const char *name);
int sched_feature_set(const char *name, bool on);
void knobs_restore(void);
/* Record changes in this file, so that a later process can restore them. */
void knobs_keep_journal_in(const char *path);

/* The @n-th CPU that we may use, or -1. */
int allowed_cpu(int n);
int allowed_cpu_count(void);
bool cpu_list_has(const char *list, int cpu);
/* A CPU that shares its last cache with allowed_cpu(0), or -1. */
int cpu_sharing_cache(void);
double seconds_now(void);

/* Whether a variable of the environment says yes. Empty and 0 say no. */
bool asked_for(const char *variable);

/* Its page faults are some ten times slower. */
bool debug_kernel(void);
/* Every CPU runs one instruction a nanosecond, whatever the host does. */
bool simulated(void);

#endif
