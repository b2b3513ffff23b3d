// SPDX-License-Identifier: GPL-2.0
/*
 * The watch: keeps a connection's deadlines, tells its role what became of it, and
 * trims its memory.
 */
#include "core.h"

/* Returns the time until the next look. */
static unsigned long look(struct nfsrdma_conn *conn)
{
	unsigned long period = nfsrdma_keepalive_period(conn), delay;

	if (!conn->announced) {
		conn->announced = nfsrdma_settle_terms(conn);
		if (!conn->announced)
			return period;
		conn->trim_due = jiffies + period;
		conn->ops->established(conn);
		/* The first Calls are about to come. */
		WRITE_ONCE(conn->heard, true);
	}

	delay = nfsrdma_keepalive_tick(conn);
	if (conn->ops->look)
		conn->ops->look(conn);
	if (time_before(jiffies, conn->trim_due))
		return delay;

	conn->trim_due = jiffies + period;
	/* This makes up for Receives that there was no memory for. */
	nfsrdma_recv_refill(conn);
	nfsrdma_pools_trim(conn);
	if (conn->ops->trim)
		conn->ops->trim(conn);
	return delay;
}

/* A handshake waits in the same queues as the data of the host's other connections. */
static void handshake_is_late(struct nfsrdma_conn *conn)
{
	unsigned long timeout = conn->tunables.connect_timeout * HZ;

	if (nfsrdma_delay_explains(&conn->host->acks, (jiffies - conn->born) / 2, timeout))
		queue_delayed_work(nfsrdma_workqueue, &conn->watch_work, HZ);
	else
		nfsrdma_conn_fail(conn, NFSRDMA_NO_ANSWER);
}

/* Queueing it anew does not postpone a run that a move has asked for meanwhile. */
void nfsrdma_watch_work(struct work_struct *work)
{
	struct nfsrdma_conn *conn = container_of(work, struct nfsrdma_conn, watch_work.work);

	switch (nfsrdma_conn_state(conn)) {
	case NFSRDMA_STATE_RESOLVING:
		nfsrdma_conn_fail(conn, NFSRDMA_NO_HOST);
		break;
	case NFSRDMA_STATE_ROUTING:
		nfsrdma_conn_fail(conn, NFSRDMA_NO_ROUTE);
		break;
	case NFSRDMA_STATE_CONNECTING:
	case NFSRDMA_STATE_ACCEPTING:
		handshake_is_late(conn);
		break;
	case NFSRDMA_STATE_ESTABLISHED:
		queue_delayed_work(nfsrdma_workqueue, &conn->watch_work, look(conn));
		break;
	default:
		if (conn->dismissed)
			break;
		conn->dismissed = true;
		conn->ops->failed(conn);
		queue_work(conn->was_established ? nfsrdma_workqueue : nfsrdma_handshake_workqueue,
			   &conn->close_work);
	}
}
