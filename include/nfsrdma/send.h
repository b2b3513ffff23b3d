/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue. Nobody waits for room in it: a chain that does not fit is parked. */
#ifndef NFSRDMA_SEND_H
#define NFSRDMA_SEND_H

#include <nfsrdma/conn.h>

/* At most params.burst linked work requests, which enter the send queue together. */
struct nfsrdma_wr_chain {
	struct list_head node;
	struct ib_send_wr *first;
	u32 count;
	/* The chain asks for a completion. Otherwise ->done waits for that of a later chain. */
	bool signaled;
	bool registers;		/* The chain is a REG_MR. */
	/* The chain ends the RDMA Reads or Writes of an RPC. It must have a ->done. */
	bool ends_transfer;

	/*
	 * This optional callback runs under the io lock, as the chain takes its place in the queue.
	 */
	void (*posting)(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain);
	/*
	 * This optional callback runs once the device is done with this chain and all before it. It
	 * runs from the completion handler, or from teardown with @ok false. Without it, the queue
	 * forgets the chain as soon as it is posted.
	 */
	void (*done)(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain, bool ok);
	void *owner;
};

void nfsrdma_submit(struct nfsrdma_conn *conn, struct list_head *chains);

#endif /* NFSRDMA_SEND_H */
