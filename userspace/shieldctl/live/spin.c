// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/text.h"
#include "spin.h"

/* How far from a pause instruction a sleep, and a sample, still belong to its loop. */
#define SLEEP_REACH	256
#define SAMPLE_REACH	48
/* A waiter may sleep through one helper of its own. */
#define CALLERS		2

#ifdef __aarch64__
#define ALIGNMENT 4
static const char *const pauses[] = { "\xdf\x3f\x03\xd5", "\x3f\x20\x03\xd5" };	/* isb, yield */
#else
#define ALIGNMENT 1
static const char *const pauses[] = { "\xf3\x90" };
#endif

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

static bool named_as_spinning(const char *function)
{
	static const char *const parts[] = {
		"spinlock_wait", "spinlock_acquire", "spin_lock", "spin_delay", "spin_wait",
		"__aarch64_swp",
	};

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
		if (strstr(function, parts[i]))
			return true;
	}
	return text_is(function, "s_lock");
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
	ssize_t len;

	if (fd < 0)
		return false;
	len = pread(fd, code, 2 * reach, start);
	close(fd);
	for (size_t i = 0; i < sizeof(pauses) / sizeof(*pauses); i++) {
		ssize_t size = strlen(pauses[i]);

		for (ssize_t at = 0; at + size <= len; at += ALIGNMENT) {
			if (!memcmp(code + at, pauses[i], size))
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
	return *frame->file != '/' || strstr(frame->file, "/libc.so") ||
	       strstr(frame->file, "/ld-musl");
}

enum pause_kind spin_classify(const struct event *event, const struct frame **waiter)
{
	const struct frame *frame = event->frames, *end = frame + event->nr_frames;
	bool backoff = event->kind == EVENT_YIELD;

	while (frame < end && is_system_code(frame))
		frame++;
	if (frame < end && text_is(frame->function, "pg_usleep")) {
		/* Vacuum's cost delay and commit_delay come here too, from other callers. */
		if (++frame == end)
			return PAUSE_UNKNOWN;
		backoff = text_is(frame->function, "perform_spin_delay");
	} else {
		for (int i = 0; i < CALLERS && frame + i < end && !backoff; i++)
			backoff = is_spin_loop(event->pid, frame + i, SLEEP_REACH);
	}
	if (!backoff)
		return frame < end ? PAUSE_OTHER : PAUSE_UNKNOWN;

	while (frame < end && named_as_spinning(frame->function))
		frame++;
	*waiter = frame < end ? frame : NULL;
	return PAUSE_BACKOFF;
}

bool spin_is_spinning(const struct event *event)
{
	return event->nr_frames && is_spin_loop(event->pid, event->frames, SAMPLE_REACH);
}
