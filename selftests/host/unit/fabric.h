/* SPDX-License-Identifier: GPL-2.0 */
/* A simulated mount, which runs the client's own policy and scheduler over simulated rails. */
#ifndef FABRIC_H
#define FABRIC_H

#include "unit.h"

#define MAX_RAILS	16
#define MAX_OUTAGES	3

/* Times are in milliseconds from the start. */
struct outage {
	u32 from, until;
};

struct rail {
	u32 kib_per_second;
	u32 round_trip;
	/* Unless this is zero, one message in so many is lost, and the adapter repeats it. */
	u32 loses_one_in;
	bool drops_large;
	bool standby;
	bool infiniband;
	struct outage outages[MAX_OUTAGES];
};

/* The first rail is the mounted one. */
struct scenario {
	u32 rail_count;
	struct rail rails[MAX_RAILS];
	u32 transports;
	u32 depth;			/* RPCs that are kept under way; zero for an idle mount */
	u32 rpc_kib;
	u32 duration;
	/* Until this time, the hosts are so busy that each NULL Call takes them 2 ms. */
	u32 busy_until;
};

struct outcome {
	u64 moved_kib;
	u64 moved_on[MAX_RAILS];
	u32 rpcs_sent_on[MAX_RAILS];
	u32 longest_pause;		/* between two Replies */
	u32 longest_wait;		/* of an RPC for a rail, while one was good throughout */
	u32 attempts[MAX_RAILS];
	u32 most_attempts;		/* on rails that were out, within any ten seconds */
	u32 most_connections;
	/* The policy has ended this many connections that had RPCs on them. */
	u32 failovers;
	u32 found_down[MAX_RAILS];	/* when it first counted as down, or zero */
	bool ends_down[MAX_RAILS];
	u32 final_connections;
};

struct outcome simulate(const struct scenario *scenario);

#endif /* FABRIC_H */
