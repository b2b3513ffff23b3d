// SPDX-License-Identifier: GPL-2.0
/*
 * A transport's queue of work for nfsd's threads.
 *
 * A thread is woken for each Call that is ready, and to poll a connection's CQ. A thread that polls
 * takes a Call afterwards, so the first Call that it finds wakes no other thread.
 *
 * A thread that has answered a client's only Call may poll for the next one. nfsd gives a thread
 * work only through its pool, so the thread queues the transport there, and finds it a moment later.
 * No other thread is woken for that, unless real work comes first.
 */
#include <nfsrdma/internals.h>

#include "call.h"

void svcrdma_queue_init(struct svcrdma_xprt *transport)
{
	transport->rpc.last_call = jiffies;
	spin_lock_init(&transport->rpc.ready_lock);
	INIT_LIST_HEAD(&transport->rpc.ready);
}

static bool needs_thread(const struct svcrdma_ready *ready)
{
	return ready->wants_poll || ready->wants_busy_poll || ready->count > ready->pollers;
}

/* This follows each change to what @conn has for nfsd, and wakes a thread if one is needed. */
static void update(struct svcrdma_conn *conn)
{
	struct svcrdma_xprt *transport = conn->transport;
	struct svcrdma_ready *ready = &conn->rpc.ready;
	struct svc_xprt *xprt = &transport->xprt;

	lockdep_assert_held(&transport->rpc.ready_lock);
	if (!needs_thread(ready))
		list_del_init(&ready->node);
	else if (list_empty(&ready->node))
		list_add_tail(&ready->node, &transport->rpc.ready);

	if (!transport->adopted)
		return;
	if (unlikely(transport->rpc.unwoken))
		nfsrdma_nfsd_wake(transport->rpc.unwoken);
	transport->rpc.unwoken = NULL;
	if (list_empty(&transport->rpc.ready))
		clear_bit(XPT_DATA, &xprt->xpt_flags);
	else if (!test_and_set_bit(XPT_DATA, &xprt->xpt_flags))
		svcrdma_pools_enqueue(xprt);
}

/* Queues a Call for an nfsd thread. The Call has all its data, and room for its Reply. */
void svcrdma_queue_for_nfsd(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;

	/*
	 * In these two states, the Call became ready with the completion that has brought it here.
	 */
	if (call->state != CALL_RECEIVED && call->state != CALL_FETCHED)
		call->ready = ktime_get();
	svcrdma_call_move(call, CALL_READY);
	spin_lock_bh(&conn->transport->rpc.ready_lock);
	list_add_tail(&call->node, &conn->rpc.ready.calls);
	conn->rpc.ready.count++;
	update(conn);
	spin_unlock_bh(&conn->transport->rpc.ready_lock);
}

/*
 * In a softirq, this asks for an nfsd thread to poll the CQ. Returns false if nfsd has not accepted
 * the transport yet, or has closed it.
 */
bool svcrdma_queue_for_poll(struct nfsrdma_conn *core)
{
	struct svcrdma_conn *conn = to_conn(core);
	struct svcrdma_xprt *transport = conn->transport;
	bool adopted;

	spin_lock(&transport->rpc.ready_lock);
	adopted = transport->adopted;
	conn->rpc.ready.wants_poll = adopted;
	update(conn);
	spin_unlock(&transport->rpc.ready_lock);
	return adopted;
}

/* The calling thread of @pool is about to look for work, and wants that to be a poll of @conn. */
void svcrdma_queue_for_busy_poll(struct svcrdma_conn *conn, struct svc_pool *pool)
{
	struct svcrdma_xprt *transport = conn->transport;
	struct svcrdma_ready *ready = &conn->rpc.ready;

	spin_lock_bh(&transport->rpc.ready_lock);
	if (transport->adopted && !ready->pollers && !nfsrdma_conn_failed(&conn->core) &&
	    list_empty(&transport->rpc.ready) &&
	    !test_and_set_bit(XPT_BUSY, &transport->xprt.xpt_flags)) {
		ready->wants_busy_poll = true;
		update(conn);
		transport->rpc.unwoken = pool;
		nfsrdma_nfsd_enqueue(pool, &transport->xprt);
	}
	spin_unlock_bh(&transport->rpc.ready_lock);
}

static struct svcrdma_call *take_call(struct svcrdma_ready *ready)
{
	struct svcrdma_call *call;

	call = list_first_entry_or_null(&ready->calls, struct svcrdma_call, node);
	if (call) {
		list_del(&call->node);
		ready->count--;
	}
	return call;
}

/*
 * Gives the thread a reference to the connection whose turn it is. Connections take turns, so that
 * a small Call does not wait behind the Calls of a connection for bulk data.
 */
struct svcrdma_turn svcrdma_queue_take_turn(struct svcrdma_xprt *transport)
{
	struct svcrdma_turn turn = {};
	struct svcrdma_ready *ready;

	spin_lock_bh(&transport->rpc.ready_lock);
	transport->rpc.unwoken = NULL;
	ready = list_first_entry_or_null(&transport->rpc.ready, struct svcrdma_ready, node);
	if (ready) {
		turn.conn = container_of(ready, struct svcrdma_conn, rpc.ready);
		nfsrdma_conn_get(&turn.conn->core);
		turn.call = ready->wants_poll ? NULL : take_call(ready);
		turn.busy_poll = ready->wants_busy_poll && !ready->wants_poll;
		ready->pollers += !turn.call;
		ready->wants_poll = false;
		ready->wants_busy_poll = false;
		list_move_tail(&ready->node, &transport->rpc.ready);
		update(turn.conn);
	}
	spin_unlock_bh(&transport->rpc.ready_lock);
	return turn;
}

/* Returns the connection's oldest Call that is ready, or NULL. */
struct svcrdma_call *svcrdma_queue_end_poll(struct svcrdma_conn *conn)
{
	struct svcrdma_call *call;

	spin_lock_bh(&conn->transport->rpc.ready_lock);
	conn->rpc.ready.pollers--;
	call = take_call(&conn->rpc.ready);
	spin_unlock_bh(&conn->transport->rpc.ready_lock);
	return call;
}

/* At teardown, this moves the Calls that wait for nfsd to @calls. */
void svcrdma_queue_withdraw(struct svcrdma_conn *conn, struct list_head *calls)
{
	struct svcrdma_ready *ready = &conn->rpc.ready;

	spin_lock_bh(&conn->transport->rpc.ready_lock);
	list_splice_init(&ready->calls, calls);
	ready->count = 0;
	ready->wants_poll = false;
	ready->wants_busy_poll = false;
	update(conn);
	spin_unlock_bh(&conn->transport->rpc.ready_lock);
}
