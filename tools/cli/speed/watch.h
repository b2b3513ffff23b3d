/* SPDX-License-Identifier: GPL-2.0 */
/* A few seconds of this host's traffic, for nfsrdma doctor to judge. */
#ifndef WATCH_H
#define WATCH_H

#include "holders.h"
#include "host/rdma_ports.h"
#include "slow_paths.h"

/*
 * A part of an RPC's time can be a fault once its mean is this many microseconds. No disk or
 * network in good order takes that long, though a queue for either may.
 */
#define SLOW_US	100000

struct watch {
	struct snapshot before, after;
	double seconds;
	struct holders holders;
	struct slow_paths slow_paths;
	struct rdma_ports ports;	/* Their counters hold only the growth during the watch. */
};

void watch_traffic(struct watch *watch, double timeout);
void watch_free(struct watch *watch);

#endif /* WATCH_H */
