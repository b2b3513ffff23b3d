// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../progs/pattern.h"
#include "case.h"

struct target target;

const struct addrinfo *target_address(const char *port)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int error = getaddrinfo(target.address, port, &hints, &found);

	require(!error, "the address and the port must be numeric: %s", gai_strerror(error));
	return found;
}

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("# ", stdout);
	vprintf(format, arguments);
	putchar('\n');
	va_end(arguments);
	exit(EXIT_FAILURE);
}

void require_same(const char *what, const void *found, const void *expected, size_t length)
{
	const uint8_t *left = found, *right = expected;
	size_t at = first_difference(left, right, length);

	require(at == length, "%s: byte %zu of %zu is %#x, not %#x", what, at, length, left[at],
		right[at]);
}

void require_filler(const char *what, const void *found, size_t length)
{
	void *filler = memset(zalloc(length), FILLER, length);

	require_same(what, found, filler, length);
	free(filler);
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void sleep_ms(int duration)
{
	usleep(duration * 1000);
}

uint8_t *pattern(size_t offset, size_t length)
{
	uint8_t *bytes = zalloc(length);

	pattern_fill(bytes, length, pattern_key(1), offset);
	for (size_t i = 0; i < length; i++)
		bytes[i] |= 0x40;
	return bytes;
}
