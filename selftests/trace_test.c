// SPDX-License-Identifier: GPL-2.0
/* The tracepoints, read through perf_event_open() as perf reads them. */
#include <err.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "fixture.h"
#include "lib/segment.h"

#define RING_PAGES 256

struct tap {
	char format[4096];
	struct perf_event_mmap_page *ring;
	size_t at;
	const char *record;
};

static void tap_open(struct tap *tap, const char *event, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
	};
	char path[128];
	int fd;

	sprintf(path, "/sys/kernel/tracing/events/preempt_shield/%s/format", event);
	if (file_read(path, tap->format, sizeof(tap->format)))
		err(1, "%s", path);
	attr.config = text_number(tap->format, "ID:");
	fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	tap->ring = mmap(NULL, (RING_PAGES + 1) * getpagesize(), PROT_READ | PROT_WRITE,
			 MAP_SHARED, fd, 0);
	if (tap->ring == MAP_FAILED)
		err(1, "mmap");
	tap->at = 0;
}

/* The ring is never consumed, so it does not wrap. */
static bool tap_next(struct tap *tap)
{
	while (tap->at < __atomic_load_n(&tap->ring->data_head, __ATOMIC_ACQUIRE)) {
		const char *start = (char *)tap->ring + tap->ring->data_offset + tap->at;
		const struct perf_event_header *header = (const void *)start;

		tap->at += header->size;
		tap->record = start + sizeof(*header) + sizeof(uint32_t);
		if (header->type == PERF_RECORD_SAMPLE)
			return true;
	}
	return false;
}

static unsigned long tap_field(const struct tap *tap, const char *name)
{
	unsigned long value = 0;
	char pattern[32];
	int offset, size;
	const char *at;

	sprintf(pattern, " %s;", name);
	at = strstr(tap->format, pattern);
	if (!at || sscanf(at + strlen(pattern), " offset:%d; size:%d", &offset, &size) != 2)
		errx(1, "no field %s in %s", name, tap->format);
	memcpy(&value, tap->record + offset, size);
	return value;
}

static const char *tap_string(const struct tap *tap, const char *name)
{
	return tap->record + (tap_field(tap, name) & 0xffff);
}

TEST_F(shield, episode_events_match_the_counters)
{
	static const char *const events[][2] = {
		{ "shield_expose", "exposed" },
		{ "shield_grant", "granted" },
		{ "shield_end", "episodes" },
	};
	struct tap taps[ARRAY_SIZE(events)], denials;
	long before[ARRAY_SIZE(events)], capped = shield_stat("denied_cap"), in_hog = 0;
	pid_t hog;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		tap_open(&taps[i], events[i][0], self->cpu);
		before[i] = shield_stat(events[i][1]);
	}
	tap_open(&denials, "shield_deny", self->cpu);
	/* Every grant runs to the cap, so some faults are denied however fast they are. */
	ASSERT_EQ(0, shield_write("grace_us", "1000"));
	ASSERT_EQ(0, shield_write("max_us", "1000"));
	pin_to(self->cpu);
	hog = start_load(self->cpu);
	ASSERT_EQ(0, shield_write("pids", "%d", hog));
	ASSERT_TRUE(shield_stat_grows("denied_cap", 10));
	ASSERT_EQ(0, shield_write("pids", "clear"));

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		long seen = 0;

		for (; tap_next(&taps[i]); seen++)
			ASSERT_EQ(hog, (pid_t)tap_field(&taps[i], "pid"));
		EXPECT_EQ(shield_stat(events[i][1]) - before[i], seen);
	}
	while (tap_next(&denials))
		capped += !strcmp(tap_string(&denials, "reason"), "cap");
	EXPECT_EQ(shield_stat("denied_cap"), capped);

	for (taps[1].at = 0; tap_next(&taps[1]);) {
		const char *ip = (const char *)tap_field(&taps[1], "ip");

		in_hog += ip >= __start_hog_text && ip < __stop_hog_text;
		ASSERT_LE(tap_field(&taps[1], "length_ns"), 1000000UL);
	}
	EXPECT_GT(2 * in_hog, shield_stat("granted") - before[1]);
}

TEST_F(shield, kick_names_its_target)
{
	struct tap tap;
	pid_t hog;

	if (self->other_cpu < 0)
		SKIP(return, ONE_CPU);
	tap_open(&tap, "shield_kick", self->other_cpu);
	pin_to(self->cpu);
	hog = start_hog(self->cpu);
	start_remote_waker(self->other_cpu, self->cpu);
	ASSERT_EQ(0, shield_write("mode", "eager"));
	ASSERT_EQ(0, shield_write("pids", "%d", hog));
	ASSERT_TRUE(shield_stat_grows("kicked", 10));

	ASSERT_TRUE(tap_next(&tap));
	EXPECT_EQ(hog, (pid_t)tap_field(&tap, "pid"));
	EXPECT_EQ(self->cpu, (int)tap_field(&tap, "target_cpu"));
}

TEST_F_TIMEOUT(shield, ahead_events_match_the_counters, SLOW)
{
	struct segment segment = segment_filled(SHM_MEMFD, 4 * MB);
	long pages = shield_stat("ahead_pages"), events = 0;
	struct tap tap;

	pin_to(self->cpu);
	tap_open(&tap, "shield_ahead", self->cpu);
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
	sweep_slowly(segment.base, segment.size, STEP);

	for (; tap_next(&tap); events++) {
		const char *ip = (const char *)tap_field(&tap, "ip");
		const char *address = (const char *)tap_field(&tap, "address");

		EXPECT_EQ(getpid(), (pid_t)tap_field(&tap, "pid"));
		EXPECT_TRUE(ip >= __start_touch_text && ip < __stop_touch_text);
		EXPECT_TRUE(address >= segment.base && address < segment.base + segment.size);
		pages += tap_field(&tap, "pages");
	}
	EXPECT_GT(events, 1);
	EXPECT_EQ(shield_stat("ahead_pages"), pages);
}

TEST_F(shield, membership_changes_are_traced)
{
	char seen[256] = "", wanted[256];
	struct tap tap;
	pid_t child;

	pin_to(self->cpu);
	tap_open(&tap, "shield_member", self->cpu);
	ASSERT_EQ(0, shield_write("pids", "%d", getpid()));
	child = start_sleeper();
	actor_stop(child);
	ASSERT_EQ(0, shield_write("pids", "clear"));
	ASSERT_EQ(0, shield_write("cgroups", "/"));

	for (int n = 0; n < 8 && tap_next(&tap); n++)
		sprintf(seen + strlen(seen), "%s %s %lu,", tap_string(&tap, "change"),
			tap_string(&tap, "kind"), tap_field(&tap, "id"));
	sprintf(wanted, "add process %d,inherit process %d,exit process %d,remove process %d,%s",
		getpid(), child, child, getpid(), "add cgroup 1,");
	EXPECT_STREQ(wanted, seen);
}
