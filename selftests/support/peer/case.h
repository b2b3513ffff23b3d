/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every case shares. Each case runs in a process of its own, so a failed
 * check simply ends that process, and memory that lasts for the case is never
 * freed.
 */
#ifndef PEER_CASE_H
#define PEER_CASE_H

#include <netdb.h>
#include <stdbool.h>

#include "../progs/check.h"

/* For what must happen. Emulated debug kernels are slow, and success does not wait. */
#define PATIENCE_MS		20000
/* For what must not happen. */
#define QUIET_MS		40

/* Fills memory that the other end has no business changing. */
#define FILLER			0xa5

/* Where the cases run, from the command line. */
struct target {
	const char *address;
	const char *port;
	const char *directory;
	const char *mount_point;
	/* The path of the files that the cases use, below @directory. */
	const char *fixture;
};

extern struct target target;

const struct addrinfo *target_address(const char *port);

/* A table of cases. Each row starts with its name. */
struct suite {
	const char *name;
	const void *rows;
	size_t row_size;
	size_t count;
	void (*run)(size_t index);
};

/* For a file with an array cases[] of named rows, and a function run(). */
#define SUITE(title)	{ title, cases, sizeof(cases[0]), ARRAY_SIZE(cases), run }

extern const struct suite legal_calls, broken_calls, old_pages, legal_replies, broken_replies;
extern const struct suite inline_replies;

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define require(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
#define require_success(condition, what) require(condition, "%s: %s", what, strerror(errno))

void require_same(const char *what, const void *found, const void *expected, size_t length);
void require_filler(const char *what, const void *found, size_t length);

int64_t now_ms(void);
void sleep_ms(int duration);

/* Bytes @offset onward of the test data. None is zero, so they also suit a symlink. */
uint8_t *pattern(size_t offset, size_t length);

#endif
