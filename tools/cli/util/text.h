/* SPDX-License-Identifier: GPL-2.0 */
/* Reading and writing text, numbers and complaints. */
#ifndef TEXT_H
#define TEXT_H

#include <stdarg.h>
#include <stdio.h>

#include <nfsrdma/proto/portable.h>

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* A string that can be returned by value, and lasts until the end of the expression. */
struct strbuf {
	char text[80];
};

static inline bool streq(const char *a, const char *b)
{
	return !strcmp(a, b);
}

/*
 * If this is set, it is called before an error message, to restore the terminal so that the message
 * stays in view.
 */
extern void (*before_complaint)(void);

PRINTF(1, 2) void complain(const char *format, ...);
PRINTF(2, 3) _Noreturn void die(int code, const char *format, ...);
void *need(void *allocation);

PRINTF(1, 2) struct strbuf strf(const char *format, ...);
PRINTF(1, 2) struct strbuf read_first_line(const char *path_format, ...);
struct strbuf format_ip(const char *address);
struct strbuf format_count(u64 count, const char *noun);
struct strbuf format_bytes(double bytes);
struct strbuf format_time(u64 seconds_since_1970);
struct strbuf format_duration(u64 seconds);
struct strbuf format_latency(double microseconds);

bool parse_number(const char *text, u64 *number);
size_t printable_length(const char *text);
void put_text(FILE *out, const char *text);

#endif /* TEXT_H */
