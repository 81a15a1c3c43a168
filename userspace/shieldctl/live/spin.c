// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <fnmatch.h>
#include <json-c/json.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../spin_functions.h"
#include "lib/text.h"
#include "spin.h"

/* How far from a pause instruction a sleep, and a sample, still belong to its loop. */
#define SLEEP_REACH	256
#define SAMPLE_REACH	48
/* A waiter may sleep through one helper of its own. */
#define CALLERS		2
/* The frames of a sleep in the C library, which only a static program cannot tell from its own. */
#define LIBRARY_FRAMES	5

/* The instructions that mark a spin loop, as little-endian words. */
static const struct mark {
	uint32_t mask, bits;
	int reach;	/* 0: whatever the caller allows */
} marks[] = {
#ifdef __aarch64__
#define ALIGNMENT 4
	{ 0xffffffff, 0xd5033fdf, 0 },	/* isb */
	{ 0xffffffff, 0xd503203f, 0 },	/* yield */
	/* swp, which in a stripped program is all that shows of __aarch64_swp*(). */
	{ 0x3f20fc00, 0x38208000, 24 },
#else
#define ALIGNMENT 1
	{ 0xffff, 0x90f3, 0 },		/* pause */
#endif
};

static const struct {
	const char *function, *lock;
} locks[] = {
	{ "StrategyGetBuffer", "buffer_strategy_lock" },
	{ "StrategyFreeBuffer", "buffer_strategy_lock" },
	{ "StrategySyncStart", "buffer_strategy_lock" },
	{ "get_hash_entry", "a shared hash table's free list" },
	{ "hash_search_with_hash_value", "a shared hash table's free list" },
	{ "LockBufHdr", "a buffer's header" },
	{ "WaitBufHdrUnlocked", "a buffer's header" },
	{ "LWLock", "an LWLock's list of waiters" },
	{ "XLogInsertRecord", "insertpos_lck" },
	{ "ReserveXLogInsertLocation", "insertpos_lck" },
	{ "XLog", "info_lck" },
	{ "ConditionVariable", "a condition variable" },
	{ "InitProcess", "ProcStructLock" },
	{ "ProcKill", "ProcStructLock" },
};

const char *spin_lock_name(const char *function)
{
	for (size_t i = 0; i < sizeof(locks) / sizeof(*locks); i++) {
		if (text_starts(function, locks[i].function))
			return locks[i].lock;
	}
	return NULL;
}

static bool matches_any(const char *function, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, function, 0))
		patterns++;
	return *patterns;
}

static bool named_as_spinning(const char *function)
{
	static const char *const patterns[] = {
		SPIN_FUNCTIONS, "*spinlock_acquire*", "*spinlock_wait*", "*spin_lock*",
		"*spin_delay*", "*spin_wait*", NULL
	};

	return matches_any(function, patterns);
}

/* The process may be in a container, or gone. It chose the name, so open only a plain file. */
static int open_code(pid_t pid, const char *file)
{
	char *inside = text_format("/proc/%d/root%s", pid, file);
	const char *path = access(inside, F_OK) ? file : inside;
	struct stat info;
	int fd = -1;

	if (!stat(path, &info) && S_ISREG(info.st_mode))
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	free(inside);
	return fd;
}

static bool code_pauses(pid_t pid, const struct frame *frame, int reach)
{
	off_t start = frame->offset > reach ? (frame->offset - reach) / ALIGNMENT * ALIGNMENT : 0;
	int fd = open_code(pid, frame->file);
	char code[2 * SLEEP_REACH];
	uint32_t word;
	ssize_t len;

	if (fd < 0)
		return false;
	len = pread(fd, code, 2 * reach, start);
	close(fd);
	for (ssize_t at = 0; at + (ssize_t)sizeof(word) <= len; at += ALIGNMENT) {
		memcpy(&word, code + at, sizeof(word));
		for (size_t i = 0; i < sizeof(marks) / sizeof(*marks); i++) {
			if ((word & marks[i].mask) == marks[i].bits &&
			    llabs(start + at - frame->offset) <= (marks[i].reach ?: reach))
				return true;
		}
	}
	return false;
}

/* A spin loop is known by its name or, with no symbols at all, by its pause instruction. */
static bool is_spin_loop(pid_t pid, const struct frame *frame, int reach)
{
	static struct json_object *known;
	struct json_object *answer;
	char *place;

	if (named_as_spinning(frame->function))
		return true;
	if (*frame->file != '/')
		return false;

	known = known ?: json_object_new_object();
	place = text_format("%d %lld %s", reach, (long long)frame->offset, frame->file);
	if (!json_object_object_get_ex(known, place, &answer)) {
		answer = json_object_new_boolean(code_pauses(pid, frame, reach));
		json_object_object_add(known, place, answer);
	}
	free(place);
	return json_object_get_boolean(answer);
}

static bool is_system_code(const struct frame *frame)
{
	static const char *const in_static_libc[] = {
		"*syscall_cancel*", "*nanosleep*", "usleep", "sleep", "select", "_*select",
		"pselect", "*sched_yield", NULL
	};

	return *frame->file != '/' || strstr(frame->file, "/libc.so") ||
	       strstr(frame->file, "/ld-musl") || matches_any(frame->function, in_static_libc);
}

enum pause_kind spin_classify(const struct event *event, const struct frame **waiter)
{
	const struct frame *frame = event->frames, *end = frame + event->nr_frames;
	bool backoff = event->kind == EVENT_YIELD;
	int callers = CALLERS;

	while (frame < end && is_system_code(frame))
		frame++;
	if (frame < end && text_is(frame->function, "pg_usleep")) {
		/* Vacuum's cost delay and commit_delay come here too, from other callers. */
		if (++frame == end)
			return PAUSE_UNKNOWN;
		if (!text_is(frame->function, "perform_spin_delay"))
			return PAUSE_OTHER;
		backoff = true;
	}
	if (frame == event->frames && frame < end && !*frame->function)
		callers += LIBRARY_FRAMES;
	for (int i = 0; i < callers && frame + i < end && !backoff; i++)
		backoff = is_spin_loop(event->pid, frame + i, SLEEP_REACH);
	if (!backoff)
		return frame < end && event->nr_frames > 1 ? PAUSE_UNPLACED : PAUSE_UNKNOWN;

	while (frame < end && named_as_spinning(frame->function))
		frame++;
	*waiter = frame < end ? frame : NULL;
	return PAUSE_BACKOFF;
}

bool spin_is_spinning(const struct event *event)
{
	return event->nr_frames && is_spin_loop(event->pid, event->frames, SAMPLE_REACH);
}
