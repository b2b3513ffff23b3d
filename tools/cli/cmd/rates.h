/* SPDX-License-Identifier: GPL-2.0 */
/* What changed between two readings of the status file, by host or by connection. */
#ifndef RATES_H
#define RATES_H

#include "kernel/records.h"
#include "speed/latency.h"

struct rate {
	struct strbuf host;		/* The server as mounted, or the client as nfsd sees it. */
	/* This is the first of the connections whose rates are added up in this entry. */
	const struct record *conn;
	u64 connections, in_flight, granted;
	/*
	 * These are rates for each second. @latency_us is the sum of the latencies of one second's
	 * RPCs.
	 */
	double rpcs, latency_us, sent, received, credit_stalls, send_queue_stalls;
	/* These are sums for one second too. A connection knows only the server's two. */
	double parts_us[NFSRDMA_PART_COUNT];
	/* It is zero unless this entry is a server's, as a whole. */
	double p99_us;
};

/* A list of rates, with the busiest first. Its entries point into the later snapshot. */
struct rates {
	struct rate *all;
	size_t count;
};

#define for_each_rate(each, rates) \
	for (const struct rate *each = (rates)->all; each < (rates)->all + (rates)->count; each++)

void rates_measure(struct rates *rates, const struct snapshot *snapshot,
		   const struct snapshot *before, double seconds, bool by_host);
void rate_add(struct rate *sum, const struct rate *rate);
void rates_free(struct rates *rates);

#endif /* RATES_H */
