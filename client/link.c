// SPDX-License-Identifier: GPL-2.0
/*
 * A link is first an attempt, which its transport may drop without waiting for it. Once
 * adopted it carries RPCs, and the transport waits for its teardown before making another.
 * Either way it is silenced first, so it can never disturb its successor.
 */
#include <linux/module.h>

#include "client.h"

static void link_established(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	spin_lock(&link->lock);
	link->ready = true;
	if (link->listener)
		wake_up(&link->listener->attempt_settled);
	if (link->suspect)
		stale_confirm(link->suspect);
	spin_unlock(&link->lock);
}

static void link_failed(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	stale_stop(link);
	spin_lock(&link->lock);
	if (link->listener && link->transport)
		xprt_force_disconnect(&link->listener->xprt);
	else if (link->listener)
		wake_up(&link->listener->attempt_settled);
	spin_unlock(&link->lock);
}

static void link_look(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	if (!READ_ONCE(link->transport))
		return;
	timeout_look(link);
	stale_look(link);
}

static void link_release(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	cancel_delayed_work_sync(&link->timer);
	exchange_end_all(link);
}

static void link_free(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	kfree(link->incoming);
	kfree(link->outgoing);
	kfree(link);
}

static const struct nfsrdma_conn_ops link_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_CLIENT,
	.host_size = sizeof(struct nfsrdma_host),
	.established = link_established,
	.failed = link_failed,
	.receive = reply_receive,
	.look = link_look,
	.release = link_release,
	.free = link_free,
};

/* The caller must go on to nfsrdma_conn_connect(). */
static struct link *link_create(struct transport *transport)
{
	struct rpc_xprt *xprt = &transport->xprt;
	gfp_t gfp = GFP_NOIO | __GFP_NOWARN;
	struct link *link;

	if (atomic_read(&xprt->swapper))
		gfp |= __GFP_MEMALLOC;
	link = kzalloc(sizeof(*link), gfp);
	if (!link)
		return NULL;
	link->outgoing = kmalloc(sizeof(*link->outgoing), gfp);
	link->incoming = kmalloc(sizeof(*link->incoming), gfp);
	if (!link->outgoing || !link->incoming) {
		link_free(&link->conn);
		return NULL;
	}

	spin_lock_init(&link->lock);
	timeout_init(link);
	nfsrdma_conn_init(&link->conn, &link_ops, xprt->xprt_net, &transport->tunables);
	nfsrdma_pool_init(&link->exchange_pool, &link->conn, &exchange_type);
	nfsrdma_pool_init(&link->bounce_pool, &link->conn, &bounce_type);
	link->conn.completions = READ_ONCE(client_pin_completions) ? NULL : client_workqueue;
	link->conn.xprt_id = xprt->id;
	link->conn.for_swap = gfp & __GFP_MEMALLOC;
	link->conn.reconnecting = xprt->stat.connect_count;
	return link;
}

/* Starts an attempt, or returns NULL. Needs the send lock, as sysfs can change the address. */
struct link *link_open(struct transport *transport, u64 quiet_reasons, bool reserved_port)
{
	struct link *link = link_create(transport);

	if (!link)
		return NULL;
	link->listener = transport;
	link->conn.quiet_reasons = quiet_reasons;
	link->conn.wants_reserved_port = reserved_port;
	nfsrdma_conn_connect(&link->conn, &transport->xprt.addr);
	return link;
}

/* Starts an attempt that is never adopted, or returns NULL. Drop it before @suspect closes. */
struct link *link_open_beside(struct link *suspect)
{
	struct link *link = link_create(suspect->transport);

	if (!link)
		return NULL;
	link->suspect = suspect;
	link->conn.quiet_reasons = U64_MAX;
	nfsrdma_conn_connect(&link->conn, &suspect->conn.peer);
	return link;
}

/* Whether it has been established. It may have failed since. */
bool link_is_ready(struct link *link)
{
	bool ready;

	spin_lock(&link->lock);
	ready = link->ready;
	spin_unlock(&link->lock);
	return ready;
}

/* With the send lock. From here on, the link's failure disconnects the transport. */
void link_adopt(struct link *link, struct transport *transport)
{
	spin_lock(&transport->xprt.queue_lock);
	transport->link = link;
	spin_unlock(&transport->xprt.queue_lock);

	spin_lock(&link->lock);
	WRITE_ONCE(link->transport, transport);
	spin_unlock(&link->lock);
	if (nfsrdma_conn_failed(&link->conn))
		xprt_force_disconnect(&transport->xprt);
}

static void silence_and_end(struct link *link)
{
	spin_lock(&link->lock);
	link->listener = NULL;
	link->suspect = NULL;
	spin_unlock(&link->lock);
	nfsrdma_conn_fail(&link->conn, NFSRDMA_CLOSED);
}

/* Gives up an attempt, which may be NULL, and the reference to it. */
void link_drop(struct link *link)
{
	if (link) {
		silence_and_end(link);
		nfsrdma_conn_put(&link->conn);
	}
}

/* With the send lock. Afterwards no RPC's memory is exposed, and the caller has the reference. */
void link_close(struct link *link)
{
	struct transport *transport = link->transport;

	silence_and_end(link);
	nfsrdma_conn_wait_closed(&link->conn);

	spin_lock(&transport->xprt.queue_lock);
	stats_absorb(transport, link);
	transport->link = NULL;
	spin_unlock(&transport->xprt.queue_lock);
}
