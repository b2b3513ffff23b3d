/* SPDX-License-Identifier: GPL-2.0 */
/* The histograms of the status file, added up and put into words. */
#ifndef LATENCY_H
#define LATENCY_H

#include <nfsrdma/proto/latency.h>

#include "kernel/health.h"

/* These name each kind of operation and each part, in JSON and in the labels of metrics. */
extern const char *const operation_words[NFSRDMA_OP_COUNT];
extern const char *const part_words[NFSRDMA_PART_COUNT];

void latency_add(struct nfsrdma_latency *sum, const struct record *record,
		 const struct record *before);
struct nfsrdma_histogram latency_of_part(const struct nfsrdma_latency *latency,
					 enum nfsrdma_part part);
u64 histogram_count(const struct nfsrdma_histogram *histogram);
u64 histogram_count_over(const struct nfsrdma_histogram *histogram, u64 us);
double histogram_mean(const struct nfsrdma_histogram *histogram);
double histogram_p99(const struct nfsrdma_histogram *histogram);

const struct mount_health *next_carrier(const struct healths *healths,
					const struct mount_health *previous);

/*
 * Visits each set of transports once, as the first mount that uses it. A data server's transports
 * and those of unlisted mounts come with no mount.
 */
#define for_each_carrier(each, healths) \
	for (const struct mount_health *each = NULL; (each = next_carrier(healths, each));)

#endif /* LATENCY_H */
