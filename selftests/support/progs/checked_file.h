/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a file must hold, and buffers that notice a transfer gone astray.
 *
 * A byte of the file is its pattern byte XOR its generation, which is the
 * number of times it has been overwritten, modulo 256. So each write changes
 * every byte that it covers, and a stale byte is a wrong byte.
 */
#ifndef NFSRDMA_SELFTESTS_CHECKED_FILE_H
#define NFSRDMA_SELFTESTS_CHECKED_FILE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"
#include "pattern.h"

#define PAGE		((size_t)getpagesize())
#define MAX_FILE_SIZE	(4096ULL * MIB)
#define GUARD_LEN	64
#define GUARD_BYTE	0xa5
#define EACH_BYTE(x)	((x) * 0x0101010101010101ULL)

struct contents {
	uint64_t seed;
	uint64_t size;
	uint8_t *generations;	/* one for each byte of the file */
};

struct transfer {
	const char *kind;	/* for messages */
	bool write;
	uint64_t offset;
	size_t len;
	uint8_t *data;		/* has GUARD_LEN spare bytes on each side */
};

static inline void contents_init(struct contents *file, uint64_t seed, uint64_t size)
{
	file->seed = seed;
	file->size = size;
	file->generations = zalloc(size);
}

static inline void next_generation(struct contents *file, uint64_t offset, size_t len)
{
	uint8_t *gen = file->generations + offset;

	for (; len >= WORD; len -= WORD, gen += WORD) {
		uint64_t x = load_word(gen);

		store_word(gen, ((x & EACH_BYTE(0x7f)) + EACH_BYTE(1)) ^ (x & EACH_BYTE(0x80)));
	}
	while (len--)
		++*gen++;
}

/* Stores the file's bytes in @buf, each XORed with @flip. */
static inline void contents_copy(const struct contents *file, uint8_t *buf, uint64_t offset,
				 size_t len, uint8_t flip)
{
	const uint8_t *gen = file->generations + offset;
	size_t i;

	pattern_fill(buf, len, pattern_key(file->seed), offset);
	for (i = 0; len - i >= WORD; i += WORD)
		store_word(buf + i, load_word(buf + i) ^ load_word(gen + i) ^ EACH_BYTE(flip));
	for (; i < len; i++)
		buf[i] ^= gen[i] ^ flip;
}

/* The map is a heading, then "length generation" for each run of bytes. */
static inline void contents_save(const struct contents *file, const char *path)
{
	const uint8_t *gen = file->generations;
	FILE *map = fopen(path, "w");
	uint64_t at, run;

	if (!map)
		err(EXIT_IO_ERROR, "%s", path);
	fprintf(map, "seed=%" PRIu64 " size=%" PRIu64 "\n", file->seed, file->size);
	for (at = 0; at < file->size; at += run) {
		run = 1 + first_difference(gen + at, gen + at + 1, file->size - at - 1);
		fprintf(map, "%" PRIu64 " %u\n", run, gen[at]);
	}
	if (ferror(map) || fclose(map))
		err(EXIT_IO_ERROR, "%s", path);
}

static inline void contents_load(struct contents *file, const char *path)
{
	FILE *map = fopen(path, "r");
	uint64_t seed, size, at, run;
	uint8_t gen;

	if (!map)
		err(EXIT_IO_ERROR, "%s", path);
	if (fscanf(map, "seed=%" SCNu64 " size=%" SCNu64, &seed, &size) != 2 ||
	    size > MAX_FILE_SIZE)
		errx(EXIT_WRONG_DATA, "%s is not a map of generations", path);
	contents_init(file, seed, size);
	for (at = 0; at < size; at += run) {
		if (fscanf(map, "%" SCNu64 " %" SCNu8, &run, &gen) != 2 || !run || run > size - at)
			errx(EXIT_WRONG_DATA, "%s is damaged at file offset %" PRIu64, path, at);
		if (gen)
			memset(file->generations + at, gen, run);
	}
	fclose(map);
}

/* Returns a page boundary, with room for @len bytes at any offset in that page. */
static inline uint8_t *alloc_transfer_buffer(size_t len)
{
	uint8_t *memory = zalloc(len + 4 * PAGE);

	return memory + 2 * PAGE - (uintptr_t)memory % PAGE;
}

/* A read starts with every byte wrong, so that it cannot pass by doing nothing. */
static inline void transfer_prepare(struct contents *file, const struct transfer *io)
{
	if (io->write)
		next_generation(file, io->offset, io->len);
	contents_copy(file, io->data, io->offset, io->len, io->write ? 0 : 0xff);
	memset(io->data - GUARD_LEN, GUARD_BYTE, GUARD_LEN);
	memset(io->data + io->len, GUARD_BYTE, GUARD_LEN);
}

static inline void transfer_describe(const struct transfer *io)
{
	warnx("%s %s of %zu bytes at offset %" PRIu64 ", buffer at page offset %lu:",
	      io->kind, io->write ? "write" : "read", io->len, io->offset,
	      (uintptr_t)io->data % PAGE);
}

/* Says whether the wrong bytes from index @bad on are stale, unwritten or misplaced. */
static inline void explain_wrong_data(const struct contents *file, const struct transfer *io,
				      size_t bad)
{
	uint64_t key = pattern_key(file->seed), offset = io->offset + bad, source;
	const uint8_t *got = io->data + bad;
	uint8_t gen = got[0] ^ pattern_byte(key, offset);
	size_t i;

	if (io->len - bad < WORD)
		return;
	for (source = 0; source + WORD <= file->size; source++) {
		uint8_t its_gen = got[0] ^ pattern_byte(key, source);

		for (i = 1; i < WORD && (got[i] ^ its_gen) == pattern_byte(key, source + i); i++)
			;
		if (i == WORD)
			break;
	}
	if (source + WORD > file->size)
		warnx("the data there matches no part of the file");
	else if (source != offset)
		warnx("the data there belongs at offset %" PRIu64, source);
	else if ((gen ^ file->generations[offset]) == 0xff)
		warnx("the read left the buffer untouched there");
	else
		warnx("the data there is of generation %u, not %u", gen, file->generations[offset]);
}

static inline void check_data(const struct contents *file, const struct transfer *io)
{
	uint8_t want[4 * KIB];
	size_t done, len, same;

	for (done = 0; done < io->len; done += len) {
		len = io->len - done < sizeof(want) ? io->len - done : sizeof(want);
		contents_copy(file, want, io->offset + done, len, 0);
		same = first_difference(want, io->data + done, len);
		if (same == len)
			continue;
		transfer_describe(io);
		warnx("wrong byte at offset %" PRIu64 ": 0x%02x, expected 0x%02x",
		      io->offset + done + same, io->data[done + same], want[same]);
		explain_wrong_data(file, io, done + same);
		exit(EXIT_WRONG_DATA);
	}
}

static inline void check_guard(const struct transfer *io, const uint8_t *guard)
{
	int i;

	for (i = 0; i < GUARD_LEN; i++) {
		if (guard[i] == GUARD_BYTE)
			continue;
		transfer_describe(io);
		errx(EXIT_WRONG_DATA, "overwrote byte %td, outside the buffer",
		     guard + i - io->data);
	}
}

/*
 * Exits unless the transfer moved exactly the right bytes. @result is a count
 * or a negative errno. @asked exceeds the length for a read past the end of the file.
 */
static inline void transfer_check(const struct contents *file, const struct transfer *io,
				  size_t asked, int64_t result)
{
	if (result < 0) {
		transfer_describe(io);
		errx(EXIT_IO_ERROR, "%s", strerror(-result));
	}
	if ((size_t)result != io->len) {
		transfer_describe(io);
		errx(EXIT_IO_ERROR, "moved %" PRId64 " bytes", result);
	}
	check_guard(io, io->data - GUARD_LEN);
	check_guard(io, io->data + asked);
	if (!io->write)
		check_data(file, io);
}

#endif
