// SPDX-License-Identifier: GPL-2.0
/*
 * The lists on which a connection's calls wait for an nfsd thread, or for the resume work.
 *
 * A thread is woken for each whole call, and to poll a connection's CQ. One that polls takes a
 * call afterwards, so the first call that it finds wakes no other.
 */
#include "svcrdma.h"

/* Runs the resume works. Teardown waits for it, and writeback may wait for teardown. */
struct workqueue_struct *svcrdma_workqueue;

static bool has_unclaimed_call(const struct svcrdma_conn *conn)
{
	return conn->ready_count > conn->pollers;
}

/* With the ready_lock, after any change to what @conn has for nfsd. */
static void update(struct svcrdma_conn *conn)
{
	struct svcrdma_xprt *transport = conn->transport;
	struct svc_xprt *xprt = &transport->xprt;

	if (!conn->wants_poll && !has_unclaimed_call(conn))
		list_del_init(&conn->ready_node);
	else if (list_empty(&conn->ready_node))
		list_add_tail(&conn->ready_node, &transport->ready);

	if (!transport->adopted)
		return;
	if (list_empty(&transport->ready))
		clear_bit(XPT_DATA, &xprt->xpt_flags);
	else if (!test_and_set_bit(XPT_DATA, &xprt->xpt_flags))
		svc_xprt_enqueue(xprt);
}

/* Hands a whole call to nfsd. */
void svcrdma_queue_for_nfsd(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;

	spin_lock_bh(&conn->transport->ready_lock);
	list_add_tail(&call->node, &conn->ready_calls);
	conn->ready_count++;
	update(conn);
	spin_unlock_bh(&conn->transport->ready_lock);
}

/* In a softirq. Returns false if nfsd does not have the transport. */
bool svcrdma_queue_for_poll(struct svcrdma_conn *conn)
{
	struct svcrdma_xprt *transport = conn->transport;
	bool adopted;

	spin_lock(&transport->ready_lock);
	adopted = transport->adopted;
	conn->wants_poll = adopted;
	update(conn);
	spin_unlock(&transport->ready_lock);
	return adopted;
}

static struct svcrdma_call *take_call(struct svcrdma_conn *conn)
{
	struct svcrdma_call *call = list_first_entry_or_null(&conn->ready_calls,
							     struct svcrdma_call, node);

	if (call) {
		list_del(&call->node);
		conn->ready_count--;
	}
	return call;
}

/*
 * Returns a connection, with a reference, or NULL. Without a *@call, the caller has to poll it and
 * go on to svcrdma_queue_end_poll(). Connections take turns, so that a small Call does not wait
 * behind those of a connection for bulk data.
 */
struct svcrdma_conn *svcrdma_queue_take_turn(struct svcrdma_xprt *transport,
					     struct svcrdma_call **call)
{
	struct svcrdma_conn *conn;

	spin_lock_bh(&transport->ready_lock);
	conn = list_first_entry_or_null(&transport->ready, struct svcrdma_conn, ready_node);
	if (conn) {
		nfsrdma_conn_get(&conn->core);
		*call = conn->wants_poll ? NULL : take_call(conn);
		conn->pollers += conn->wants_poll;
		conn->wants_poll = false;
		list_move_tail(&conn->ready_node, &transport->ready);
		update(conn);
	}
	spin_unlock_bh(&transport->ready_lock);
	return conn;
}

/* Returns the connection's oldest call, if it has one. */
struct svcrdma_call *svcrdma_queue_end_poll(struct svcrdma_conn *conn)
{
	struct svcrdma_call *call;

	spin_lock_bh(&conn->transport->ready_lock);
	conn->pollers--;
	call = take_call(conn);
	spin_unlock_bh(&conn->transport->ready_lock);
	return call;
}

/* At teardown: moves the calls that wait for nfsd to @calls. */
void svcrdma_queue_withdraw(struct svcrdma_conn *conn, struct list_head *calls)
{
	spin_lock_bh(&conn->transport->ready_lock);
	list_splice_init(&conn->ready_calls, calls);
	conn->ready_count = 0;
	conn->wants_poll = false;
	update(conn);
	spin_unlock_bh(&conn->transport->ready_lock);
}

void svcrdma_queue_add(struct svcrdma_call *call, enum call_list list)
{
	struct svcrdma_conn *conn = call->conn;

	spin_lock(&conn->lock);
	list_add_tail(&call->node, &conn->lists[list]);
	spin_unlock(&conn->lock);
}

/* Hands @call to the resume work, from a context that cannot sleep. */
void svcrdma_queue_resume(struct svcrdma_call *call, enum call_list list)
{
	struct svcrdma_conn *conn = call->conn;

	svcrdma_queue_add(call, list);
	queue_work(svcrdma_workqueue, &conn->resume_work);
}

/* The device may have room again, for the calls and Replies that wait for it. */
void svcrdma_queue_retry(struct svcrdma_conn *conn)
{
	if (!list_empty(&conn->late_replies) || !list_empty(&conn->lists[CALLS_ADMITTED]))
		queue_work(svcrdma_workqueue, &conn->resume_work);
}

/* Takes the oldest call off @list, if there is one. */
struct svcrdma_call *svcrdma_queue_next(struct svcrdma_conn *conn, enum call_list list)
{
	struct svcrdma_call *call;

	/* Whoever adds one meanwhile sees to it. */
	if (list_empty(&conn->lists[list]))
		return NULL;
	spin_lock(&conn->lock);
	call = list_first_entry_or_null(&conn->lists[list], struct svcrdma_call, node);
	if (call)
		list_del(&call->node);
	spin_unlock(&conn->lock);
	return call;
}

/*
 * Passes the calls of @list to @take, until that returns false. The credits bound the list.
 * Several threads may be at it, but not where GSS Calls could overtake one that sleeps.
 */
void svcrdma_queue_drain(struct svcrdma_conn *conn, enum call_list list,
			 bool (*take)(struct svcrdma_call *))
{
	bool more = true;

	while (more && !list_empty(&conn->lists[list]) &&
	       !nfsrdma_conn_failed(&conn->core)) {
		bool alone = READ_ONCE(conn->keeps_order);
		struct svcrdma_call *call;

		/* Pairs with the barrier below: whoever has the bit will see what we have added. */
		smp_mb__before_atomic();
		if (alone && test_and_set_bit(list, &conn->draining))
			return;
		call = svcrdma_queue_next(conn, list);
		more = !call || take(call);
		if (alone)
			clear_bit_unlock(list, &conn->draining);
		/* Pairs with the barrier above. */
		smp_mb__after_atomic();
	}
}
