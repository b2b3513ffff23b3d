// SPDX-License-Identifier: GPL-2.0
/* Teardown: the one path by which every connection ends, however far it got. */
#include "cm.h"

#define HELD_PERIOD	(HZ / 4)

static void report(struct nfsrdma_conn *conn)
{
	struct nfsrdma_ending ending = {
		.cause = nfsrdma_conn_cause(conn),
		.established = conn->cm->told_established,
		.unanswered = READ_ONCE(conn->io->credits.held),
	};

	/*
	 * On iWARP, the first sign that the peer has closed the connection is a flushed work
	 * request.
	 */
	if (ending.cause.reason == NFSRDMA_FLUSHED && conn->iwarp)
		ending.cause.reason = NFSRDMA_PEER_CLOSED;
	conn->ops->report(conn, &ending);
	nfsrdma_status_closed(conn->net, conn, &ending);
}

/*
 * The last step of teardown destroys the verbs objects, which may block in a driver. Only the
 * device's removal waits for it.
 */
void nfsrdma_dispose_work(struct work_struct *work)
{
	struct nfsrdma_cm *cm = container_of(work, struct nfsrdma_cm, dispose_work.work);
	struct nfsrdma_conn *conn = cm->conn;
	struct nfsrdma_reclaim_scope scope;

	if (nfsrdma_queues_are_held(conn)) {
		queue_delayed_work(nfsrdma_dispose_workqueue, &cm->dispose_work, HELD_PERIOD);
		return;
	}

	scope = nfsrdma_conn_reclaim_enter(conn);
	nfsrdma_queues_destroy(conn);
	if (conn->io->srq)
		nfsrdma_srq_leave(conn, conn->io->lost_receives);
	if (cm->pd)
		ib_dealloc_pd(cm->pd);
	if (cm->id)
		rdma_destroy_id(cm->id);
	nfsrdma_end_lingering(conn);
	nfsrdma_device_detach(&cm->device_user);
	put_net(conn->net);
	nfsrdma_reclaim_leave(scope);
	nfsrdma_conn_put(conn);
}

/*
 * Stops the connection, fences its memory, and gives that back. For a connection that was
 * established, this waits only for the local device, and never for the peer.
 */
void nfsrdma_close_work(struct work_struct *work)
{
	struct nfsrdma_cm *cm = container_of(work, struct nfsrdma_cm, close_work);
	struct nfsrdma_conn *conn = cm->conn;
	struct nfsrdma_reclaim_scope scope = nfsrdma_conn_reclaim_enter(conn);
	bool attempt;

	/*
	 * The move to CLOSING scheduled the notify work for the last time, under this lock. So once
	 * we have had the lock, the work can be cancelled for good.
	 */
	spin_lock_irq(&cm->lock);
	attempt = !cm->was_established;
	spin_unlock_irq(&cm->lock);
	cancel_delayed_work_sync(&cm->notify_work);

	/*
	 * The cause of a failed attempt is final, so it is reported before waiting for a setup step
	 * that a driver may block.
	 */
	if (attempt)
		report(conn);
	cancel_work_sync(&cm->setup_work);
	nfsrdma_queues_stop(conn);
	if (!attempt)
		report(conn);

	/*
	 * Threads that have entered the connection may still be mapping memory and submitting
	 * chains, so wait for them.
	 */
	nfsrdma_conn_leave(conn);
	wait_for_completion(&cm->unused);

	nfsrdma_queues_fence(conn);
	nfsrdma_io_release(conn);
	nfsrdma_conn_move(conn, NFSRDMA_ON_RELEASED, NULL);
	nfsrdma_reclaim_leave(scope);
	/* The rest may block in a driver, and writeback depends on this workqueue. */
	queue_delayed_work(nfsrdma_dispose_workqueue, &cm->dispose_work, 0);
}
