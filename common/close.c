// SPDX-License-Identifier: GPL-2.0
/* Teardown: the one path by which every connection ends, however far it got. */
#include <linux/sched/mm.h>

#include "core.h"

static void report(struct nfsrdma_conn *conn)
{
	struct nfsrdma_cause cause = nfsrdma_conn_cause(conn);

	/* On iWARP, a flush is how an orderly close first shows. */
	if (cause.reason == NFSRDMA_FLUSHED && conn->limits.iwarp)
		cause.reason = NFSRDMA_PEER_CLOSED;
	nfsrdma_log_end(conn, &cause);
	nfsrdma_status_closed(conn, &cause);
}

static void release_memory(struct nfsrdma_conn *conn)
{
	nfsrdma_send_queue_destroy(conn);
	conn->ops->release(conn);
	nfsrdma_buffers_release(conn);
	nfsrdma_pools_close(conn);
	kfree(conn->keepalive.probe);
	nfsrdma_dma_check_balance(conn);
}

void nfsrdma_close_work(struct work_struct *work)
{
	struct nfsrdma_conn *conn = container_of(work, struct nfsrdma_conn, close_work);
	unsigned int noio = memalloc_noio_save();
	bool attempt;

	/* The move to CLOSING scheduled the watch under this lock. Nothing follows it. */
	spin_lock_irq(&conn->state_lock);
	attempt = !conn->was_established;
	spin_unlock_irq(&conn->state_lock);
	cancel_delayed_work_sync(&conn->watch_work);

	/* An attempt's cause is final, and must not wait for a step that a driver blocks. */
	if (attempt)
		report(conn);
	cancel_work_sync(&conn->setup_work);
	nfsrdma_queues_stop(conn);
	if (!attempt)
		report(conn);

	/* Those who have entered may still be mapping memory and submitting work. */
	nfsrdma_conn_leave(conn);
	wait_event(conn->closing, !refcount_read(&conn->users));

	nfsrdma_queues_destroy(conn);
	release_memory(conn);
	nfsrdma_conn_move(conn, NFSRDMA_ON_RELEASED);
	wake_up_all(&conn->closing);

	if (conn->pd)
		ib_dealloc_pd(conn->pd);
	if (conn->id)
		rdma_destroy_id(conn->id);
	nfsrdma_device_detach(conn);
	put_net(conn->net);
	memalloc_noio_restore(noio);
	nfsrdma_conn_put(conn);
}

/*
 * Returns after the role's ->release. For a connection that has failed after it was
 * established, that depends on the local device alone, and never on the peer.
 */
void nfsrdma_conn_wait_closed(struct nfsrdma_conn *conn)
{
	wait_event(conn->closing, nfsrdma_conn_state(conn) == NFSRDMA_STATE_CLOSED);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_wait_closed);
