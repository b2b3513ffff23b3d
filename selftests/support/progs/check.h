/* SPDX-License-Identifier: GPL-2.0 */
/* Exit codes and argument parsing for the programs that check NFS traffic. */
#ifndef NFSRDMA_SELFTESTS_CHECK_H
#define NFSRDMA_SELFTESTS_CHECK_H

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define KIB		1024UL
#define MIB		(1024 * KIB)
#define HEADER_ROOM	600	/* more than the transport, RPC and NFS headers together */

/* A test that provokes I/O errors must still be able to fail on wrong data. */
enum {
	EXIT_WRONG_DATA	= 1,
	EXIT_USAGE	= 2,
	EXIT_IO_ERROR	= 3,
};

/* Parses a decimal number with an optional K, M or G, or exits. */
static inline uint64_t parse_number(const char *what, const char *text, uint64_t min, uint64_t max)
{
	static const char units[] = "KMG";
	unsigned int shift = 0;
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	if (*end && strchr(units, *end))
		shift = 10 * (strchr(units, *end++) - units + 1);
	if (!isdigit((unsigned char)*text) || *end || errno ||
	    value > max >> shift || value << shift < min)
		errx(EXIT_USAGE, "%s must be a number from %ju to %ju, not '%s'",
		     what, (uintmax_t)min, (uintmax_t)max, text);
	return value << shift;
}

static inline void *zalloc(size_t len)
{
	void *memory = calloc(1, len ?: 1);

	if (!memory)
		err(EXIT_IO_ERROR, "cannot allocate %zu bytes", len);
	return memory;
}

#endif
