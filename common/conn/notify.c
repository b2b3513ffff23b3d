// SPDX-License-Identifier: GPL-2.0
/*
 * The notify work tells the role what became of its connection. It is also the timer for the
 * handshake and for the ticks, so none of those calls into the role overlap.
 */
#include "cm.h"

/* Does a connection's periodic work, and returns the jiffies until that is next due. */
static unsigned long tick(struct nfsrdma_conn *conn)
{
	unsigned long delay = nfsrdma_keepalive_tick(conn);

	conn->ops->tick(conn);
	if (time_before(jiffies, conn->cm->trim_due))
		return delay;

	conn->cm->trim_due = jiffies + nfsrdma_keepalive_period(conn);
	/* Posts the Receives that there was no memory for earlier. */
	nfsrdma_recv_refill(conn);
	nfsrdma_pools_trim(conn);
	nfsrdma_mrs_tick(conn);
	atomic_set(&conn->io->recent_faults, 0);
	if (conn->io->srq)
		nfsrdma_srq_tick(conn, nfsrdma_keepalive_period(conn));
	if (conn->ops->trim)
		conn->ops->trim(conn);
	return delay;
}

void nfsrdma_notify_work(struct work_struct *work)
{
	struct nfsrdma_cm *cm = container_of(work, struct nfsrdma_cm, notify_work.work);
	struct nfsrdma_conn *conn = cm->conn;
	enum nfsrdma_state state = nfsrdma_conn_state(conn);
	struct nfsrdma_reclaim_scope scope = nfsrdma_conn_reclaim_enter(conn);

	if (state < NFSRDMA_STATE_ESTABLISHED) {
		nfsrdma_handshake_timeout(conn, state);
	} else if (state == NFSRDMA_STATE_ESTABLISHED) {
		if (!cm->told_established) {
			cm->told_established = true;
			cm->trim_due = jiffies + nfsrdma_keepalive_period(conn);
			nfsrdma_keepalive_start(conn);
			conn->ops->established(conn);
		}
		/* If a failure has queued the work meanwhile, this does not postpone it. */
		queue_delayed_work(nfsrdma_workqueue, &cm->notify_work, tick(conn));
	} else if (!cm->told_failed) {
		cm->told_failed = true;
		conn->ops->failed(conn);
		queue_work(cm->was_established ? nfsrdma_workqueue : nfsrdma_dispose_workqueue,
			   &cm->close_work);
	}
	nfsrdma_reclaim_leave(scope);
}
