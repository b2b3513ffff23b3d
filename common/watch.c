// SPDX-License-Identifier: GPL-2.0
/*
 * The watch: keeps a connection's deadlines, tells its role what became of it, and
 * trims its memory.
 *
 * One rule finds dead and stuck peers alike: the send queue must make progress. When
 * nothing has been heard, a probe gives it something to make progress on.
 */
#include "core.h"

#define LOOKS_PER_TIMEOUT	5

/*
 * An RDMA Write of no bytes needs no key, takes no credit, and wakes nobody. Soft-iWARP
 * completes it unacknowledged, and leaves finding a dead peer to TCP. A Read would do
 * better, but soft-iWARP ends the connection if an empty one finds it busy sending.
 */
struct nfsrdma_probe {
	struct nfsrdma_work work;
	struct ib_rdma_wr wr;
	atomic_t busy;
};

int nfsrdma_probe_create(struct nfsrdma_conn *conn)
{
	conn->probe = kzalloc(sizeof(*conn->probe), nfsrdma_gfp(conn));
	return conn->probe ? 0 : -ENOMEM;
}

static void probe_done(struct nfsrdma_conn *conn, struct nfsrdma_work *work, bool ok)
{
	atomic_set_release(&conn->probe->busy, false);
}

/*
 * Its completion also frees the buffers of all the unsignalled Sends before it. It must
 * never follow an unfinished Read: asked for a Read again after an empty request,
 * Soft-RoCE warns and fails the queue pair.
 */
void nfsrdma_probe(struct nfsrdma_conn *conn)
{
	struct nfsrdma_probe *probe = conn->probe;

	if (atomic_xchg(&probe->busy, true))
		return;

	probe->wr = (struct ib_rdma_wr){ .wr.opcode = IB_WR_RDMA_WRITE };
	probe->work = (struct nfsrdma_work){
		.first = &probe->wr.wr,
		.count = 1,
		.urgent = true,
		.done = probe_done,
	};
	if (!nfsrdma_submit_if_idle(conn, &probe->work))
		atomic_set_release(&probe->busy, false);
}

/* On iWARP, the end that connected must be the first to send (RFC 5044, section 7.1.2). */
static bool may_probe(const struct nfsrdma_conn *conn)
{
	return !conn->limits.iwarp || conn->ops->role == NFSRDMA_CLIENT ||
	       READ_ONCE(conn->ever_heard);
}

static void check_peer(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;
	bool waiting, stalled;

	spin_lock(&conn->lock);
	waiting = queue->signalled;
	stalled = waiting && !queue->progressed;
	queue->progressed = false;
	spin_unlock(&conn->lock);

	conn->stalled_looks = stalled ? conn->stalled_looks + 1 : 0;
	if (conn->stalled_looks == LOOKS_PER_TIMEOUT - 1)
		nfsrdma_conn_fail(conn, NFSRDMA_PEER_SILENT);
	else if (!READ_ONCE(conn->heard) && may_probe(conn))
		nfsrdma_probe(conn);
	WRITE_ONCE(conn->heard, false);
}

static void look(struct nfsrdma_conn *conn)
{
	if (!conn->announced) {
		conn->announced = nfsrdma_settle_terms(conn);
		if (conn->announced)
			conn->ops->established(conn);
		return;
	}

	check_peer(conn);
	/* This makes up for Receives that there was no memory for. */
	nfsrdma_recv_refill(conn);
	nfsrdma_pools_trim(conn);
	conn->ops->look(conn);
}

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
		nfsrdma_conn_fail(conn, NFSRDMA_NO_ANSWER);
		break;
	case NFSRDMA_STATE_ESTABLISHED:
		look(conn);
		/* This does not postpone a run that a failure has asked for meanwhile. */
		queue_delayed_work(nfsrdma_workqueue, &conn->watch_work,
				   conn->tunables.peer_timeout * HZ / LOOKS_PER_TIMEOUT);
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
