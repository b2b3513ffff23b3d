/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Test data in which every byte is a function of a seed and its offset, so
 * that one host can check what another wrote. It works a word at a time
 * because the tests often run under emulation.
 */
#ifndef NFSRDMA_SELFTESTS_PATTERN_H
#define NFSRDMA_SELFTESTS_PATTERN_H

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL
#define WORD		sizeof(uint64_t)

static inline uint64_t load_word(const uint8_t *from)
{
	uint64_t word;

	memcpy(&word, from, WORD);
	return word;
}

static inline void store_word(uint8_t *to, uint64_t word)
{
	memcpy(to, &word, WORD);
}

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state)
{
	uint64_t x = *state += GOLDEN_RATIO;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

static inline uint64_t pattern_key(uint64_t seed)
{
	return next_random(&seed);
}

/*
 * No two words of a pattern are equal. The fold keeps the low bytes from
 * repeating every few pages, which would hide a misplaced short transfer.
 */
static inline uint64_t pattern_word(uint64_t key, uint64_t index)
{
	uint64_t x = index * GOLDEN_RATIO + key;

	return x ^ x >> 32;
}

static inline uint8_t pattern_byte(uint64_t key, uint64_t offset)
{
	return pattern_word(key, offset / WORD) >> (offset % WORD * 8);
}

static inline void pattern_fill(uint8_t *buf, size_t len, uint64_t key, uint64_t offset)
{
	uint8_t *end = buf + len;
	uint64_t index;

	while (buf < end && offset % WORD)
		*buf++ = pattern_byte(key, offset++);
	for (index = offset / WORD; (size_t)(end - buf) >= WORD; buf += WORD, offset += WORD)
		store_word(buf, htole64(pattern_word(key, index++)));
	while (buf < end)
		*buf++ = pattern_byte(key, offset++);
}

/* Returns the index of the first byte that differs, or @len. */
static inline size_t first_difference(const uint8_t *a, const uint8_t *b, size_t len)
{
	size_t i = 0;

	while (len - i >= WORD && load_word(a + i) == load_word(b + i))
		i += WORD;
	while (i < len && a[i] == b[i])
		i++;
	return i;
}

#endif
