// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a Call in flight, and the fence between the server and an RPC's memory.
 *
 * An exchange ends when it is both answered and no longer exposed, or with its link. Only
 * the completion handler and teardown end one, and they never overlap. An RPC that gives
 * up only detaches itself, once its memory is fenced. Its exchange stays behind, so that
 * a late Reply returns the credit and its keys do not come round again before then.
 *
 * No RPC is pinned while anything is awaited, so no error path has a pin to drop.
 */
#include "client.h"

/* A Reply is usually just about to come, and fencing first would cost the connection. */
#define ABANDON_GRACE	(HZ / 4)
/* An invalidation queues behind Sends, which a dead server never acknowledges. */
#define FENCE_TIMEOUT	(2 * HZ)

const struct nfsrdma_pool_type exchange_type = {
	.size = sizeof(struct exchange),
	.reserve = 2,
};

/* sunrpc also repeats a Call on one connection, as when it was being encoded as its Reply came. */
static bool crosses_connections(const struct rpc_rqst *rqst)
{
	return RPC_WAS_SENT(rqst->rq_task) &&
	       rqst->rq_connect_cookie != rqst->rq_xprt->connect_cookie;
}

struct exchange *exchange_get(struct link *link, struct rpc_rqst *rqst)
{
	struct exchange *exchange = nfsrdma_pool_get(&link->exchange_pool);
	bool resent = crosses_connections(rqst);

	if (exchange)
		*exchange = (struct exchange){
			.link = link,
			.xid = rqst->rq_xid,
			.sent = jiffies,
			.patience = timeout_patience(rqst, resent),
			.resent = resent,
			.gss_sequence = *nfsrdma_gss_sequence(rqst),
		};
	return exchange;
}

/* For one that is out of the table, and that is not exposed or was never sent. */
void exchange_put(struct exchange *exchange)
{
	struct link *link = exchange->link;

	nfsrdma_map_put(&link->conn, exchange->call_map);
	nfsrdma_map_put(&link->conn, exchange->reply_map);
	if (exchange->edges.bounce)
		nfsrdma_pool_put(&link->bounce_pool, exchange->edges.bounce);
	if (exchange->outcome.recv)
		nfsrdma_recv_put(&link->conn, exchange->outcome.recv);
	nfsrdma_pool_put(&link->exchange_pool, exchange);
}

struct exchange *exchange_find(struct link *link, __be32 xid)
{
	struct exchange *exchange;

	lockdep_assert_held(link_table_lock(link));
	hash_for_each_possible(link->exchanges, exchange, hash, (__force u32)xid)
		if (exchange->xid == xid)
			return exchange;
	return NULL;
}

/* Just before the Call is submitted, after which the exchange may end at any moment. */
void exchange_begin(struct exchange *exchange)
{
	struct link *link = exchange->link;

	exchange->exposed = exchange->call_map || exchange->reply_map;

	spin_lock(link_table_lock(link));
	hash_add(link->exchanges, &exchange->hash, (__force u32)exchange->xid);
	link->open_resends += exchange->resent;
	timeout_arm(link, exchange->sent + exchange->patience);
	spin_unlock(link_table_lock(link));
}

/* Hands the Reply, if there is one, to the RPC, if there is one, and ends the exchange. */
static void end(struct exchange *exchange)
{
	struct link *link = exchange->link;
	struct rpc_rqst *rqst = NULL;
	u32 length;

	spin_lock(link_table_lock(link));
	/* An RPC that is being encoded again is not found. It will send its Call anew. */
	if (exchange->answered && !exchange->abandoned)
		rqst = xprt_lookup_rqst(&link->transport->xprt, exchange->xid);
	if (rqst) {
		xprt_pin_rqst(rqst);
		spin_unlock(link_table_lock(link));
		length = reply_deliver(exchange, rqst);
		spin_lock(link_table_lock(link));
		xprt_complete_rqst(rqst->rq_task, length);
		xprt_unpin_rqst(rqst);
	}
	hash_del(&exchange->hash);
	spin_unlock(link_table_lock(link));

	exchange_put(exchange);
}

/* No key of the exchange works any more: give the memory back. Returns whether it is answered. */
static bool lower_fence(struct exchange *exchange)
{
	struct link *link = exchange->link;

	if (exchange->call_map)
		nfsrdma_dma_unmap(&link->conn, exchange->call_map);
	if (exchange->reply_map)
		nfsrdma_dma_unmap(&link->conn, exchange->reply_map);

	spin_lock(link_table_lock(link));
	exchange->exposed = false;
	if (exchange->fenced)
		complete(exchange->fenced);
	exchange->fenced = NULL;
	spin_unlock(link_table_lock(link));
	return exchange->answered;
}

static void invalidated(struct nfsrdma_conn *conn, struct nfsrdma_work *work, bool ok)
{
	if (ok && lower_fence(work->owner))
		end(work->owner);
}

/* For whoever has set ->fencing. Returns false if no key was left to invalidate. */
static bool invalidate_keys(struct exchange *exchange)
{
	struct nfsrdma_conn *conn = &exchange->link->conn;
	struct nfsrdma_work *last;
	LIST_HEAD(works);

	nfsrdma_invalidate(conn, exchange->call_map, 0, &works);
	nfsrdma_invalidate(conn, exchange->reply_map, 0, &works);
	if (list_empty(&works))
		return false;

	last = list_last_entry(&works, struct nfsrdma_work, node);
	last->urgent = true;
	last->done = invalidated;
	last->owner = exchange;
	nfsrdma_submit(conn, &works);
	return true;
}

static bool claim_fencing(struct exchange *exchange)
{
	bool claimed = exchange->exposed && !exchange->fencing;

	lockdep_assert_held(link_table_lock(exchange->link));
	exchange->fencing |= claimed;
	return claimed;
}

/* From the completion handler, once. Any key that the Reply invalidated is the exchange's. */
void exchange_answer(struct exchange *exchange, const struct outcome *outcome)
{
	struct nfsrdma_recv *recv = outcome->recv;
	struct nfsrdma_mr *mr;
	bool claimed;

	spin_lock(link_table_lock(exchange->link));
	exchange->outcome = *outcome;
	exchange->answered = true;
	exchange->link->open_resends -= exchange->resent;
	exchange->link->resend_answered |= exchange->resent;
	claimed = claim_fencing(exchange);
	spin_unlock(link_table_lock(exchange->link));

	if (claimed) {
		if (recv->invalidated) {
			mr = nfsrdma_find_key(exchange->call_map, recv->key) ?:
			     nfsrdma_find_key(exchange->reply_map, recv->key);
			mr->valid = false;
		}
		if (!invalidate_keys(exchange))
			lower_fence(exchange);
	}
	if (!exchange->exposed)
		end(exchange);
}

/* The exchange may end at any moment, but not before it has completed @fenced. */
static void await_fence(struct link *link, struct exchange *exchange, struct completion *fenced,
			spinlock_t *lock)
{
	bool claimed;

	if (wait_for_completion_timeout(fenced, ABANDON_GRACE))
		return;

	if (nfsrdma_conn_enter(&link->conn)) {
		spin_lock(lock);
		claimed = !completion_done(fenced) && claim_fencing(exchange);
		spin_unlock(lock);
		if (claimed)
			invalidate_keys(exchange);
		nfsrdma_conn_leave(&link->conn);
	}
	if (wait_for_completion_timeout(fenced, FENCE_TIMEOUT))
		return;

	/* Teardown fences everything, and waits for nothing but the local device. */
	nfsrdma_conn_fail(&link->conn, NFSRDMA_PEER_SILENT);
	wait_for_completion(fenced);
}

/* For an RPC that ends without a Reply. When this returns, the server cannot reach it. */
void exchange_abandon(struct rpc_rqst *rqst)
{
	struct rpc_xprt *xprt = rqst->rq_xprt;
	DECLARE_COMPLETION_ONSTACK(fenced);
	struct exchange *exchange;
	struct link *link;
	bool exposed;

	spin_lock(&xprt->queue_lock);
	link = to_transport(xprt)->link;
	exchange = link ? exchange_find(link, rqst->rq_xid) : NULL;
	if (!exchange || exchange->abandoned) {
		spin_unlock(&xprt->queue_lock);
		return;
	}

	exchange->abandoned = true;
	exposed = exchange->exposed;
	if (exposed) {
		exchange->fenced = &fenced;
		nfsrdma_conn_get(&link->conn);
	}
	spin_unlock(&xprt->queue_lock);

	if (exposed) {
		await_fence(link, exchange, &fenced, &xprt->queue_lock);
		nfsrdma_conn_put(&link->conn);
	}
}

/* At teardown, when the queue pair is gone. A Reply that has come is still delivered. */
void exchange_end_all(struct link *link)
{
	struct exchange *exchange;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(link->exchanges, bucket, next, exchange, hash) {
		if (exchange->exposed)
			transport_count(link->transport, STAT_MRS_RECOVERED, 1);
		lower_fence(exchange);
		end(exchange);
	}
}
