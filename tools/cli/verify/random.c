// SPDX-License-Identifier: GPL-2.0
/* Seeded data and sizes, from SplitMix64. */
#include "worker.h"

static u64 state;

static u64 next(void)
{
	u64 bits = state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

void random_seed(u64 seed)
{
	state = seed;
	state = next();
}

/* Returns a number from @low to @high, both included. */
u32 random_in(u32 low, u32 high)
{
	return low + next() % (high - low + 1ULL);
}

/* Returns a size from @low to @high, where each power of two is about as likely as the next. */
u32 random_size(u32 low, u32 high)
{
	u32 top = high >> random_in(0, __builtin_clz(low) - __builtin_clz(high));

	return random_in(max(top / 2, low), max(top, low));
}

void random_fill(u8 *bytes, size_t length)
{
	u64 word;

	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		word = next();
		memcpy(bytes, &word, sizeof(word));
	}
	word = next();
	memcpy(bytes, &word, length);
}
