/* SPDX-License-Identifier: GPL-2.0 */
/* An RPC's time in parts: their histograms, and how a server tells a client its own parts. */
#ifndef NFSRDMA_LATENCY_H
#define NFSRDMA_LATENCY_H

#include <nfsrdma/proto/header.h>

/* The two lists below are in the order of the keys in NFSRDMA_HISTOGRAMS. */
enum nfsrdma_operation {
	NFSRDMA_OP_READ,
	NFSRDMA_OP_WRITE,		/* A COMMIT counts as a write. */
	NFSRDMA_OP_OTHER,
	NFSRDMA_OP_COUNT
};

enum nfsrdma_part {
	NFSRDMA_PART_TOTAL,
	NFSRDMA_PART_CLIENT,		/* The RPC has begun, and its Call is not yet sent. */
	NFSRDMA_PART_WIRE,
	NFSRDMA_PART_THREAD,		/* The Call waits for an nfsd thread. */
	NFSRDMA_PART_NFSD,
	/* This stands for the last two, if the server does not tell them. */
	NFSRDMA_PART_SERVER,
	NFSRDMA_PART_COUNT
};

/* Bucket n counts the times of up to 16 << n microseconds, and the last counts all longer ones. */
#define NFSRDMA_BUCKETS		21U
#define NFSRDMA_BUCKET_SHIFT	4

struct nfsrdma_histogram {
	u64 sum_us;
	u64 buckets[NFSRDMA_BUCKETS];
};

/* The owner serialises the updates. */
struct nfsrdma_latency {
	struct nfsrdma_histogram of[NFSRDMA_OP_COUNT][NFSRDMA_PART_COUNT];
};

/* Returns the longest time that a bucket counts, in microseconds, unless it is the last. */
static inline u64 nfsrdma_bucket_limit(u32 bucket)
{
	return 1ULL << (bucket + NFSRDMA_BUCKET_SHIFT);
}

static inline void nfsrdma_histogram_note(struct nfsrdma_histogram *histogram, u64 us)
{
	u32 bucket = 0;

	if (us > nfsrdma_bucket_limit(0))
		bucket = min(64U - __builtin_clzll(us - 1) - NFSRDMA_BUCKET_SHIFT,
			     NFSRDMA_BUCKETS - 1);
	histogram->sum_us += us;
	histogram->buckets[bucket]++;
}

static inline void nfsrdma_histogram_add(struct nfsrdma_histogram *sum,
					 const struct nfsrdma_histogram *more)
{
	sum->sum_us += more->sum_us;
	for (u32 i = 0; i < NFSRDMA_BUCKETS; i++)
		sum->buckets[i] += more->buckets[i];
}

/* How long a Call has spent on the server. */
struct nfsrdma_timing {
	u32 thread_us;
	u32 nfsd_us;
};

/* timing.c */
void nfsrdma_timing_encode(const struct nfsrdma_timing *timing, void *trailer);
bool nfsrdma_timing_decode(struct nfsrdma_timing *timing, struct nfsrdma_body *body,
			   const void *message, u32 length);

#endif /* NFSRDMA_LATENCY_H */
