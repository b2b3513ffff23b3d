// SPDX-License-Identifier: GPL-2.0
/*
 * A connection is first an attempt, which its transport may drop without waiting for it. Once
 * adopted it carries RPCs, and stays the transport's until its teardown has fenced them all.
 * Either way it is disowned in the end, so it can never disturb its successor.
 */
#include "xprtrdma.h"

/* Parallel connect attempts on this host, which a crowded server would feel. A soft limit. */
#define MAX_PARALLEL	32
static atomic_t parallel_attempts;

void xprtrdma_conn_free(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	kfree(conn->incoming);
	kfree(conn->outgoing);
	kfree_sensitive(conn);
}

/*
 * The caller must go on to nfsrdma_connect(). Returns NULL without memory, or if it is to run
 * @in_parallel with another connection and the host has too many of those.
 */
struct xprtrdma_conn *xprtrdma_conn_create(struct xprtrdma_xprt *transport, const struct nfsrdma_conn_ops *ops,
					   u32 timeout, bool in_parallel)
{
	struct nfsrdma_conn_attr attr = {
		.net = transport->xprt.xprt_net,
		.tunables = transport->tunables,
		.completions = READ_ONCE(xprtrdma_pin_completions) ? NULL : xprtrdma_completion_workqueue,
		.xprt_id = transport->xprt.id,
		.for_swap = atomic_read(&transport->xprt.swapper),
		.traffic_class = transport->has_class ? transport->traffic_class :
							READ_ONCE(xprtrdma_traffic_class),
	};
	struct xprtrdma_conn *conn;

	attr.tunables.connect_timeout = timeout;
	if (in_parallel && atomic_read(&parallel_attempts) >= MAX_PARALLEL)
		return NULL;
	conn = kzalloc(sizeof(*conn), nfsrdma_setup_gfp(&attr));
	if (!conn)
		return NULL;
	conn->outgoing = kmalloc(sizeof(*conn->outgoing), nfsrdma_setup_gfp(&attr));
	conn->incoming = kmalloc(sizeof(*conn->incoming), nfsrdma_setup_gfp(&attr));
	if (!conn->outgoing || !conn->incoming || nfsrdma_conn_init(&conn->core, ops, &attr)) {
		xprtrdma_conn_free(&conn->core);
		return NULL;
	}

	atomic_add(in_parallel, &parallel_attempts);
	conn->in_parallel = in_parallel;
	conn->born = jiffies;
	conn->timeout = timeout;
	conn->reconnecting = transport->xprt.stat.connect_count;
	conn->quiet_reasons = U64_MAX;
	spin_lock_init(&conn->lock);
	init_completion(&conn->released);
	INIT_LIST_HEAD(&conn->unverified);
	xprtrdma_deadline_init(conn);
	nfsrdma_pool_init(&conn->request_pool, &conn->core, &xprtrdma_request_type);
	nfsrdma_pool_init(&conn->bounce_pool, &conn->core, &xprtrdma_bounce_type);
	nfsrdma_pool_init(&conn->callback_pool, &conn->core, &xprtrdma_callback_type);
	return conn;
}

/* With transport->lock. */
void xprtrdma_conn_adopt(struct xprtrdma_conn *conn, struct xprtrdma_xprt *transport)
{
	atomic_sub(conn->in_parallel, &parallel_attempts);
	WRITE_ONCE(conn->transport, transport);
	spin_lock(&transport->xprt.queue_lock);
	list_add_tail(&conn->node, &transport->conns);
	nfsrdma_conn_set_swap(&conn->core, atomic_read(&transport->xprt.swapper));
	spin_unlock(&transport->xprt.queue_lock);
}

static void disown(struct xprtrdma_conn *conn)
{
	spin_lock(&conn->lock);
	conn->owner = NULL;
	conn->suspect = NULL;
	spin_unlock(&conn->lock);
}

/* Gives up an attempt, which may be NULL, and the reference to it. */
void xprtrdma_conn_drop(struct xprtrdma_conn *conn)
{
	if (conn) {
		atomic_sub(conn->in_parallel, &parallel_attempts);
		disown(conn);
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CLOSED);
		nfsrdma_conn_put(&conn->core);
	}
}

/* With transport->lock: lets go of a connection that was adopted, once it is released. */
void xprtrdma_conn_remove(struct xprtrdma_conn *conn)
{
	struct xprtrdma_xprt *transport = conn->transport;

	disown(conn);
	if (transport->main == conn)
		transport->main = NULL;
	if (transport->control == conn)
		transport->control = NULL;

	spin_lock(&transport->xprt.queue_lock);
	xprtrdma_stats_absorb(transport, conn);
	for (int i = 0; i < PATH_COUNTERS; i++)
		conn->path->counts[i] += atomic64_read(&conn->core.counters[xprtrdma_path_counters[i]]);
	list_del(&conn->node);
	spin_unlock(&transport->xprt.queue_lock);
	nfsrdma_conn_put(&conn->core);
}
