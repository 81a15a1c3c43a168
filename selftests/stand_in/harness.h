/* SPDX-License-Identifier: GPL-2.0 */
/* What the stand-in's macros call. */
#ifndef STAND_IN_HARNESS_H
#define STAND_IN_HARNESS_H

#include <stdbool.h>
#include <stddef.h>

/* The test that is running. Its name is the one that the kernel's harness uses. */
struct __test_metadata;

typedef void harness_step(struct __test_metadata *running, void *self, const void *variant);

struct harness_test {
	const char *fixture, *name;
	unsigned int timeout;
	size_t data_size;
	harness_step *setup, *body, *teardown;
};

void harness_add_test(struct harness_test test);
void harness_add_variant(const char *fixture, const char *name, const void *values);

[[gnu::format(printf, 4, 5)]]
void harness_log(struct __test_metadata *running, const char *file, int line,
		 const char *format, ...);
[[gnu::format(printf, 2, 3)]]
void harness_skip(struct __test_metadata *running, const char *format, ...);
/* If @fatal, this tears the fixture down and does not return. */
void harness_fail(struct __test_metadata *running, bool fatal);

int test_harness_run(int argc, char **argv);

#endif
