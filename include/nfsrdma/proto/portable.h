/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the files without verbs need from their surroundings, so that the
 * kernel, the nfsrdma command, the unit tests and the fuzzers run the same code.
 */
#ifndef NFSRDMA_PORTABLE_H
#define NFSRDMA_PORTABLE_H

#include <linux/types.h>

#ifdef __KERNEL__

#include <linux/errno.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <asm/byteorder.h>
#include <asm/page.h>

#else

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define u8	uint8_t
#define u16	uint16_t
#define u32	uint32_t
#define u64	uint64_t

#ifndef PAGE_SIZE
#define PAGE_SIZE		4096UL
#endif

#define U32_MAX			UINT32_MAX
#define U64_MAX			UINT64_MAX
#define NSEC_PER_MSEC		1000000UL
#define DECLARE_AGAIN(name)	extern typeof(name) name
#define EXPORT_SYMBOL_GPL	DECLARE_AGAIN
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define DIV_ROUND_UP(n, unit)	(((n) + (unit) - 1) / (unit))
#define min(a, b)		((a) < (b) ? (a) : (b))
#define max(a, b)		((a) > (b) ? (a) : (b))
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define clamp(n, low, high)	min(max(n, low), high)
#define READ_ONCE(place)	(place)
#define WRITE_ONCE(place, n)	((place) = (n))
#define cpu_to_be32(word)	htobe32(word)
#define be32_to_cpu(word)	be32toh(word)

#endif /* __KERNEL__ */

/* @a - @b, or zero where that would wrap. */
static inline u32 nfsrdma_excess(u32 a, u32 b)
{
	return a > b ? a - b : 0;
}

/* The zero bytes that XDR puts after @length bytes. */
static inline u32 nfsrdma_pad(u32 length)
{
	return -length & 3;
}

#endif /* NFSRDMA_PORTABLE_H */
