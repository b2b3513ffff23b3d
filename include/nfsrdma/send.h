/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue. Nobody waits for room in it: work that does not fit is parked. */
#ifndef NFSRDMA_SEND_H
#define NFSRDMA_SEND_H

#include <nfsrdma/conn.h>

/* A chain of at most terms.burst work requests that enter the queue together. */
struct nfsrdma_work {
	struct list_head node;
	struct ib_send_wr *first;
	u32 count;
	bool urgent;	/* ask for a completion; else ->done waits for a later one */
	bool registers;	/* it is a registration */
	bool transfer;	/* with ->done: it ends the Reads or Writes of an RPC */

	/* Optional. Runs under conn->lock as the work takes its place in the queue. */
	void (*posting)(struct nfsrdma_conn *conn, struct nfsrdma_work *work);
	/*
	 * Optional. Runs once the device is done with this work and all before it: from
	 * the completion handler, or from teardown with @ok false. Without it, the queue
	 * forgets the work as soon as it is posted.
	 */
	void (*done)(struct nfsrdma_conn *conn, struct nfsrdma_work *work, bool ok);
	void *owner;
};

void nfsrdma_submit(struct nfsrdma_conn *conn, struct list_head *works);

#endif /* NFSRDMA_SEND_H */
