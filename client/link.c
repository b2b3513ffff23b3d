// SPDX-License-Identifier: GPL-2.0
/*
 * A link is first an attempt, which its transport may drop without waiting for it. Once
 * adopted it carries RPCs, and stays the transport's until its teardown has fenced them all.
 * Either way it is disowned in the end, so it can never disturb its successor.
 */
#include "client.h"

/* Parallel connect attempts on this host, which a crowded server would feel. A soft limit. */
#define MAX_PARALLEL	32
static atomic_t parallel_attempts;

void link_free(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	kfree(link->incoming);
	kfree(link->outgoing);
	kfree_sensitive(link);
}

/*
 * The caller must go on to nfsrdma_connect(). Returns NULL without memory, or if it is to run
 * @in_parallel with another connection and the host has too many of those.
 */
struct link *link_create(struct transport *transport, const struct nfsrdma_conn_ops *ops,
			 u32 timeout, bool in_parallel)
{
	struct nfsrdma_conn_attr attr = {
		.net = transport->xprt.xprt_net,
		.tunables = transport->tunables,
		.completions = READ_ONCE(client_pin_completions) ? NULL : client_completion_workqueue,
		.xprt_id = transport->xprt.id,
		.for_swap = atomic_read(&transport->xprt.swapper),
		.traffic_class = transport->has_class ? transport->traffic_class :
							READ_ONCE(client_traffic_class),
	};
	struct link *link;

	attr.tunables.connect_timeout = timeout;
	if (in_parallel && atomic_read(&parallel_attempts) >= MAX_PARALLEL)
		return NULL;
	link = kzalloc(sizeof(*link), nfsrdma_setup_gfp(&attr));
	if (!link)
		return NULL;
	link->outgoing = kmalloc(sizeof(*link->outgoing), nfsrdma_setup_gfp(&attr));
	link->incoming = kmalloc(sizeof(*link->incoming), nfsrdma_setup_gfp(&attr));
	if (!link->outgoing || !link->incoming || nfsrdma_conn_init(&link->conn, ops, &attr)) {
		link_free(&link->conn);
		return NULL;
	}

	atomic_add(in_parallel, &parallel_attempts);
	link->in_parallel = in_parallel;
	link->born = jiffies;
	link->timeout = timeout;
	link->reconnecting = transport->xprt.stat.connect_count;
	link->quiet_reasons = U64_MAX;
	spin_lock_init(&link->lock);
	init_completion(&link->released);
	INIT_LIST_HEAD(&link->unverified);
	timeout_init(link);
	nfsrdma_pool_init(&link->request_pool, &link->conn, &request_type);
	nfsrdma_pool_init(&link->bounce_pool, &link->conn, &bounce_type);
	nfsrdma_pool_init(&link->callback_pool, &link->conn, &callback_type);
	return link;
}

/* With transport->lock. */
void link_adopt(struct link *link, struct transport *transport)
{
	atomic_sub(link->in_parallel, &parallel_attempts);
	WRITE_ONCE(link->transport, transport);
	spin_lock(&transport->xprt.queue_lock);
	list_add_tail(&link->node, &transport->links);
	nfsrdma_conn_set_swap(&link->conn, atomic_read(&transport->xprt.swapper));
	spin_unlock(&transport->xprt.queue_lock);
}

static void disown(struct link *link)
{
	spin_lock(&link->lock);
	link->owner = NULL;
	link->suspect = NULL;
	spin_unlock(&link->lock);
}

/* Gives up an attempt, which may be NULL, and the reference to it. */
void link_drop(struct link *link)
{
	if (link) {
		atomic_sub(link->in_parallel, &parallel_attempts);
		disown(link);
		nfsrdma_conn_fail(&link->conn, NFSRDMA_CLOSED);
		nfsrdma_conn_put(&link->conn);
	}
}

/* With transport->lock: lets go of a link that was adopted, once it is released. */
void link_remove(struct link *link)
{
	struct transport *transport = link->transport;

	disown(link);
	if (transport->main == link)
		transport->main = NULL;
	if (transport->control == link)
		transport->control = NULL;

	spin_lock(&transport->xprt.queue_lock);
	stats_absorb(transport, link);
	for (int i = 0; i < PATH_COUNTERS; i++)
		link->path->counts[i] += atomic64_read(&link->conn.counters[path_counters[i]]);
	list_del(&link->node);
	spin_unlock(&transport->xprt.queue_lock);
	nfsrdma_conn_put(&link->conn);
}
