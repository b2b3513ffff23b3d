// SPDX-License-Identifier: GPL-2.0
#include "latency.h"

const char *const operation_words[NFSRDMA_OP_COUNT] = { "read", "write", "other" };
const char *const part_words[NFSRDMA_PART_COUNT] = {
	"total", "client", "wire", "thread", "nfsd", "server",
};

static void add_growth(struct nfsrdma_histogram *sum, const struct record *record,
		       const struct record *before, enum key key)
{
	u64 new[1 + NFSRDMA_BUCKETS] = {}, old[1 + NFSRDMA_BUCKETS] = {};

	record_numbers(record, key, new, ARRAY_SIZE(new));
	if (before)
		record_numbers(before, key, old, ARRAY_SIZE(old));
	sum->sum_us += new[0] - min(old[0], new[0]);
	for (u32 i = 1; i <= NFSRDMA_BUCKETS; i++)
		sum->buckets[i - 1] += new[i] - min(old[i], new[i]);
}

/* Adds what an xprt or nfsd record has counted since the reading @before, which may be NULL. */
void latency_add(struct nfsrdma_latency *sum, const struct record *record,
		 const struct record *before)
{
	for (int op = 0; op < NFSRDMA_OP_COUNT; op++)
		for (int part = 0; part < NFSRDMA_PART_COUNT; part++)
			add_growth(&sum->of[op][part], record, before,
				   READ_TOTAL + op * NFSRDMA_PART_COUNT + part);
}

/* Returns one part's histogram for all operations together. */
struct nfsrdma_histogram latency_of_part(const struct nfsrdma_latency *latency,
					 enum nfsrdma_part part)
{
	struct nfsrdma_histogram sum = {};

	for (int op = 0; op < NFSRDMA_OP_COUNT; op++)
		nfsrdma_histogram_add(&sum, &latency->of[op][part]);
	return sum;
}

u64 histogram_count(const struct nfsrdma_histogram *histogram)
{
	u64 count = 0;

	for (u32 i = 0; i < NFSRDMA_BUCKETS; i++)
		count += histogram->buckets[i];
	return count;
}

/* Counts the times that may be over @us: those in its bucket, and in all higher ones. */
u64 histogram_count_over(const struct nfsrdma_histogram *histogram, u64 us)
{
	u64 count = histogram->buckets[NFSRDMA_BUCKETS - 1];

	for (u32 i = 0; i < NFSRDMA_BUCKETS - 1; i++)
		count += nfsrdma_bucket_limit(i) > us ? histogram->buckets[i] : 0;
	return count;
}

/* Returns microseconds, or zero for an empty histogram. So does the next function. */
double histogram_mean(const struct nfsrdma_histogram *histogram)
{
	return (double)histogram->sum_us / (histogram_count(histogram) ?: 1);
}

/* Interpolates within the bucket, as Prometheus does. The last bucket has only its lower limit. */
double histogram_p99(const struct nfsrdma_histogram *histogram)
{
	double left = 0.99 * histogram_count(histogram), low = 0;

	for (u32 i = 0; left && i < NFSRDMA_BUCKETS - 1; low = nfsrdma_bucket_limit(i++)) {
		if (left <= histogram->buckets[i])
			return low + (nfsrdma_bucket_limit(i) - low) * left / histogram->buckets[i];
		left -= histogram->buckets[i];
	}
	return left ? max(low, histogram_mean(histogram)) : 0;
}

static bool is_first_user(const struct healths *healths, const struct mount_health *health)
{
	if (!health->xprt_count)
		return false;
	for (const struct mount_health *other = healths->all; other < health; other++)
		if (other->xprt_count && other->xprts[0] == health->xprts[0])
			return false;
	return true;
}

const struct mount_health *next_carrier(const struct healths *healths,
					const struct mount_health *previous)
{
	bool passed = !previous;

	for (; healths; healths = healths->data_servers) {
		for_each_health(health, healths) {
			if (passed && is_first_user(healths, health))
				return health;
			passed |= health == previous;
		}
	}
	return NULL;
}
