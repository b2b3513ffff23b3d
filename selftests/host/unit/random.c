// SPDX-License-Identifier: GPL-2.0
/* Seeded choices. POSIX fixes the generator, so a seed means the same everywhere. */
#include "unit.h"

void seed_random(u64 seed)
{
	srand48(seed);
}

u64 random_bits(void)
{
	u64 high = (u32)mrand48();

	return high << 32 | (u32)mrand48();
}

u32 between(u32 low, u32 high)
{
	return low + ((u64)(u32)mrand48() * ((u64)high - low + 1) >> 32);
}

bool one_in(u32 count)
{
	return between(1, count) == 1;
}

/* Favours both ends of the range, and gives each order of magnitude its turn. */
u32 edgy(u32 low, u32 high)
{
	u32 span = high - low;
	u32 scale = U32_MAX >> between(0, 31);

	switch (between(0, 4)) {
	case 0:
		return low + between(0, min(span, 2U));
	case 1:
		return high - between(0, min(span, 2U));
	case 2:
		return between(low, high);
	default:
		return low + between(0, min(span, scale));
	}
}
