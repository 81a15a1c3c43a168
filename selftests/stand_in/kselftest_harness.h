/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stand-in for the kernel's kselftest harness, for machines that have no
 * kernel source. It offers the macros that our tests use, and no others.
 */
#ifndef STAND_IN_KSELFTEST_HARNESS_H
#define STAND_IN_KSELFTEST_HARNESS_H

/* The tests get these from the kernel's harness too. */
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

#define USUAL_TIMEOUT 30

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

#define AT_STARTUP(name) __attribute__((constructor)) static void name(void)

/* Defining tests. */

#define FIXTURE(fixture) struct fixture##_variant; struct fixture##_data
#define FIXTURE_VARIANT(fixture) struct fixture##_variant

#define FIXTURE_VARIANT_ADD(fixture, name) \
	static const struct fixture##_variant fixture##_##name##_values; \
	AT_STARTUP(fixture##_##name##_add) \
	{ \
		harness_add_variant(#fixture, #name, &fixture##_##name##_values); \
	} \
	static const struct fixture##_variant fixture##_##name##_values =

/* A step takes the fixture's own types, and the harness calls it through name_step(). */
#define FIXTURE_STEP(fixture, name) \
	static void name(struct __test_metadata *_metadata, struct fixture##_data *self, \
			 const struct fixture##_variant *variant); \
	static inline void name##_step(struct __test_metadata *test, void *self, \
				       const void *variant) \
	{ \
		name(test, self, variant); \
	} \
	static void name(struct __test_metadata *_metadata, struct fixture##_data *self, \
			 const struct fixture##_variant *variant)

#define FIXTURE_SETUP(fixture) FIXTURE_STEP(fixture, fixture##_setup)
#define FIXTURE_TEARDOWN(fixture) FIXTURE_STEP(fixture, fixture##_teardown)

#define TEST_F_TIMEOUT(fixture, name, seconds) \
	static inline harness_step fixture##_##name##_step; \
	AT_STARTUP(fixture##_##name##_add) \
	{ \
		harness_add_test((struct harness_test){ \
			#fixture, #name, seconds, sizeof(struct fixture##_data), \
			fixture##_setup_step, fixture##_##name##_step, fixture##_teardown_step }); \
	} \
	FIXTURE_STEP(fixture, fixture##_##name)

#define TEST_F(fixture, name) TEST_F_TIMEOUT(fixture, name, USUAL_TIMEOUT)

#define TEST(name) \
	static inline harness_step global_##name##_step; \
	struct global_data; \
	struct global_variant; \
	AT_STARTUP(global_##name##_add) \
	{ \
		harness_add_test((struct harness_test){ \
			"global", #name, USUAL_TIMEOUT, .body = global_##name##_step }); \
	} \
	FIXTURE_STEP(global, global_##name)

#define TEST_HARNESS_MAIN \
	int main(int argc, char **argv) \
	{ \
		return test_harness_run(argc, argv); \
	}

/* Inside a test. */

#define TH_LOG(...) harness_log(_metadata, __FILE__, __LINE__, __VA_ARGS__)

#define SKIP(leave, ...) \
	do { \
		harness_skip(_metadata, __VA_ARGS__); \
		leave; \
	} while (0)

/* The loop's body is the statement after the check, which runs only on a failure. */
#define UNLESS(held, fatal) \
	for (bool __failing = !(held); __failing; \
	     __failing = false, harness_fail(_metadata, fatal))

#define COMPARE(left, relation, right, fatal) UNLESS(({ \
	__auto_type __left = (left); \
	__auto_type __right = (right); \
	bool __held = __left relation __right; \
	if (!__held) \
		TH_LOG("Expected %s (%lld) %s %s (%lld)", #left, (long long)__left, #relation, \
		       #right, (long long)__right); \
	__held; }), fatal)

#define SAME_TEXT(left, right, fatal) UNLESS(({ \
	const char *__left = (left), *__right = (right); \
	bool __held = !strcmp(__left, __right); \
	if (!__held) \
		TH_LOG("Expected '%s' == '%s'", __left, __right); \
	__held; }), fatal)

#define ASSERT_EQ(left, right) COMPARE(left, ==, right, true)
#define ASSERT_NE(left, right) COMPARE(left, !=, right, true)
#define ASSERT_LT(left, right) COMPARE(left, <, right, true)
#define ASSERT_LE(left, right) COMPARE(left, <=, right, true)
#define ASSERT_GT(left, right) COMPARE(left, >, right, true)
#define ASSERT_GE(left, right) COMPARE(left, >=, right, true)
#define ASSERT_TRUE(value) COMPARE(!!(value), ==, true, true)
#define ASSERT_FALSE(value) COMPARE(!!(value), ==, false, true)
#define ASSERT_STREQ(left, right) SAME_TEXT(left, right, true)

#define EXPECT_EQ(left, right) COMPARE(left, ==, right, false)
#define EXPECT_NE(left, right) COMPARE(left, !=, right, false)
#define EXPECT_LT(left, right) COMPARE(left, <, right, false)
#define EXPECT_LE(left, right) COMPARE(left, <=, right, false)
#define EXPECT_GT(left, right) COMPARE(left, >, right, false)
#define EXPECT_GE(left, right) COMPARE(left, >=, right, false)
#define EXPECT_TRUE(value) COMPARE(!!(value), ==, true, false)
#define EXPECT_FALSE(value) COMPARE(!!(value), ==, false, false)
#define EXPECT_STREQ(left, right) SAME_TEXT(left, right, false)

#endif
