/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How fast a connection moves file data, and which connection would finish an RPC soonest.
 * This uses no verbs and reads no clock, so the unit tests run it too. Times are in nanoseconds.
 */
#ifndef XPRTRDMA_RATE_H
#define XPRTRDMA_RATE_H

#include <nfsrdma/proto/portable.h>

/*
 * What a probe has measured of a path. It understates a fast path, where the hosts limit a probe
 * before the wire does.
 */
struct xprtrdma_measure {
	u64 round_trip;
	/* The probe took this long for each KiB. It is zero if there has been no probe. */
	u64 ns_per_kib;
};

struct xprtrdma_rate {
	u64 queued_kib;			/* The RPCs in flight have this much file data. */
	/* This is the time of the latest Reply, or of the Call that ended an idle time. */
	u64 progress;
	u64 answered;			/* This is the time of the latest Reply. */
	/* The connection has lately moved @moved_kib in this time. */
	u64 busy_ns;
	u32 moved_kib;
	/* The probe's result is used until an RPC has been measured. */
	struct xprtrdma_measure probe;
};

struct xprtrdma_candidate {
	const struct xprtrdma_rate *rate;
	/* Its times count this many times over, for its distance from the RPC's memory. */
	u32 handicap;
};

/* The connections of one transport that may carry an RPC's file data. */
struct xprtrdma_choice {
	/* Small RPCs have only the main connection, so file data should spare it. */
	bool spare_main;
	u32 count;
	/* The first of these is the main connection, or stands in for it. */
	const struct xprtrdma_candidate *candidates;
};

void xprtrdma_rate_seed(struct xprtrdma_rate *rate, struct xprtrdma_measure probe, u64 now);
void xprtrdma_rate_note_call(struct xprtrdma_rate *rate, u32 kib, u64 now);
void xprtrdma_rate_note_reply(struct xprtrdma_rate *rate, u32 kib, u64 sent, u64 now);
u64 xprtrdma_rate_time_for(const struct xprtrdma_rate *rate, u64 kib);
u64 xprtrdma_rate_per_second(const struct xprtrdma_rate *rate, u64 now);
const struct xprtrdma_rate *xprtrdma_rate_choose(const struct xprtrdma_choice *choice, u32 kib,
						 u64 now);

#endif /* XPRTRDMA_RATE_H */
