/* SPDX-License-Identifier: GPL-2.0 */
/* The state of round_trip.c, which times a work request now and then. io->lock guards it. */
#ifndef NFSRDMA_IO_ROUND_TRIP_H
#define NFSRDMA_IO_ROUND_TRIP_H

#include <nfsrdma/conn.h>

struct nfsrdma_round_trip {
	/* This slot's request is being timed, or it is NULL. */
	const struct nfsrdma_slot *slot;
	ktime_t posted;
	unsigned long sampled;
	u32 samples_us[4], next;
};

bool nfsrdma_round_trip_begin(struct nfsrdma_conn *conn, const struct nfsrdma_slot *slot);
void nfsrdma_round_trip_end(struct nfsrdma_conn *conn);

#endif /* NFSRDMA_IO_ROUND_TRIP_H */
