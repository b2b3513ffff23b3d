// SPDX-License-Identifier: GPL-2.0
/*
 * A transport's queue of work for nfsd's threads.
 *
 * A thread is woken for each Call that is ready, and to poll a connection's CQ. A thread that polls
 * takes a Call afterwards, so the first Call that it finds wakes no other thread.
 */
#include "call.h"

void svcrdma_queue_init(struct svcrdma_xprt *transport)
{
	transport->rpc.last_call = jiffies;
	spin_lock_init(&transport->rpc.ready_lock);
	INIT_LIST_HEAD(&transport->rpc.ready);
}

static bool needs_thread(const struct svcrdma_ready *ready)
{
	return ready->wants_poll || ready->count > ready->pollers;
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
	if (list_empty(&transport->rpc.ready))
		clear_bit(XPT_DATA, &xprt->xpt_flags);
	else if (!test_and_set_bit(XPT_DATA, &xprt->xpt_flags))
		svc_xprt_enqueue(xprt);
}

/* Queues a Call for an nfsd thread. The Call has all its data, and room for its Reply. */
void svcrdma_queue_for_nfsd(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;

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
 * Returns a reference to the connection whose turn it is, or NULL. If *@call is then NULL, the
 * caller has to poll the connection and go on to svcrdma_queue_end_poll(). Connections take turns,
 * so that a small Call does not wait behind the Calls of a connection for bulk data.
 */
struct svcrdma_conn *svcrdma_queue_take_turn(struct svcrdma_xprt *transport,
					     struct svcrdma_call **call)
{
	struct svcrdma_conn *conn;

	spin_lock_bh(&transport->rpc.ready_lock);
	conn = list_first_entry_or_null(&transport->rpc.ready, struct svcrdma_conn, rpc.ready.node);
	if (conn) {
		struct svcrdma_ready *ready = &conn->rpc.ready;

		nfsrdma_conn_get(&conn->core);
		*call = ready->wants_poll ? NULL : take_call(ready);
		ready->pollers += ready->wants_poll;
		ready->wants_poll = false;
		list_move_tail(&ready->node, &transport->rpc.ready);
		update(conn);
	}
	spin_unlock_bh(&transport->rpc.ready_lock);
	return conn;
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
	update(conn);
	spin_unlock_bh(&conn->transport->rpc.ready_lock);
}
