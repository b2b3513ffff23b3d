// SPDX-License-Identifier: GPL-2.0
/* Sets a connection's data path up, and takes it down, for conn/. */
#include "io.h"

#define FAULT_LINES	3
/*
 * The wait for a queue pair's flush ends after this long. A working device takes microseconds, and
 * a broken one must not hold up its own removal.
 */
#define FLUSH_TIMEOUT	HZ

void nfsrdma_io_init(struct nfsrdma_conn *conn)
{
	struct nfsrdma_io *io = conn->io;

	io->conn = conn;
	spin_lock_init(&io->lock);
	INIT_LIST_HEAD(&io->sq.parked);
	INIT_LIST_HEAD(&io->buffers);
	INIT_LIST_HEAD(&io->pools);
	INIT_LIST_HEAD(&io->swiotlb.place);
	nfsrdma_pool_init(&io->recvs, conn, &nfsrdma_recv_type);
	nfsrdma_pool_init(&io->sendbufs, conn, &nfsrdma_sendbuf_type);
	nfsrdma_pool_init(&io->sgls, conn, &nfsrdma_sgl_type);
	nfsrdma_mrs_init(conn);
	nfsrdma_shortage_init(conn);
	init_waitqueue_head(&io->flushed);
	ratelimit_state_init(&io->fault_limit, DEFAULT_RATELIMIT_INTERVAL, FAULT_LINES);
	ratelimit_set_flags(&io->fault_limit, RATELIMIT_MSG_ON_RELEASE);
}

/*
 * Posts the first Receives of a new queue pair, and fills the pools' reserves. Teardown undoes a
 * failed start.
 */
int nfsrdma_io_start(struct nfsrdma_conn *conn)
{
	nfsrdma_credits_init(&conn->io->credits, conn->ops->role, &conn->params);
	if (nfsrdma_sq_create(conn))
		return -ENOMEM;
	nfsrdma_recv_refill(conn);
	if (conn->io->srq && !nfsrdma_srq_posted(conn->io->srq))
		return -ENOMEM;
	return nfsrdma_credits_covered(&conn->io->credits) ? nfsrdma_pools_fill(conn) : -ENOMEM;
}

/*
 * Waits for the completions of a queue pair that is in the error state, as one of them may name the
 * true cause. Unlike ib_drain_qp(), this has a deadline. Safety does not rest on the flush, but on
 * the queue pair's destruction, which follows.
 */
void nfsrdma_io_drain(struct nfsrdma_conn *conn)
{
	struct nfsrdma_io *io = conn->io;
	bool told, flushed;

	/*
	 * After the last-WQE event, the drain's completion follows that of the last Receive taken
	 * from the SRQ (IBTA, 10.3.1).
	 */
	told = io->srq && !(conn->quirks & NFSRDMA_QUIRK_SRQ_LOSES_RECEIVES) &&
	       wait_event_timeout(io->flushed, READ_ONCE(io->last_wqe), FLUSH_TIMEOUT);
	flushed = nfsrdma_sq_drain(conn);
	flushed &= !!wait_event_timeout(io->flushed, !READ_ONCE(io->sq.draining) &&
					(io->srq || !READ_ONCE(io->credits.posted)),
					FLUSH_TIMEOUT);
	/*
	 * Without the last-WQE event, one of the SRQ's Receives may be lost, as a queue pair works
	 * on one at a time.
	 */
	if (flushed && !READ_ONCE(io->overflowed))
		io->lost_receives = !told;
}

/*
 * Frees all of a connection's memory at teardown, also that of the client or server module. The
 * queue pair is fenced, and no thread uses the connection any more.
 */
void nfsrdma_io_release(struct nfsrdma_conn *conn)
{
	nfsrdma_swiotlb_leave(conn->io);
	cancel_delayed_work_sync(&conn->io->shortage.work);
	cancel_work_sync(&conn->io->mr_refill.work);
	nfsrdma_sq_destroy(conn);
	conn->ops->release(conn);
	nfsrdma_buffers_release(conn);
	nfsrdma_pools_close(conn);
	WARN_ON_ONCE(atomic_read(&conn->io->mappings));
}
