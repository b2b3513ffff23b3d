// SPDX-License-Identifier: GPL-2.0
/*
 * The lists on which a connection's calls wait for an nfsd thread, or for the resume work.
 *
 * A thread is woken for each whole call, and to poll a connection's CQ. One that polls takes a
 * call afterwards, so the first call that it finds wakes no other.
 */
#include "server.h"

/* Runs the resume works. Teardown waits for it, and writeback may wait for teardown. */
struct workqueue_struct *server_workqueue;

static bool has_unclaimed_call(const struct connection *connection)
{
	return connection->ready_count > connection->pollers;
}

/* With the ready_lock, after any change to what @connection has for nfsd. */
static void update(struct connection *connection)
{
	struct transport *transport = connection->transport;
	struct svc_xprt *xprt = &transport->xprt;

	if (!connection->wants_poll && !has_unclaimed_call(connection))
		list_del_init(&connection->ready_node);
	else if (list_empty(&connection->ready_node))
		list_add_tail(&connection->ready_node, &transport->ready);

	if (!transport->adopted)
		return;
	if (list_empty(&transport->ready))
		clear_bit(XPT_DATA, &xprt->xpt_flags);
	else if (!test_and_set_bit(XPT_DATA, &xprt->xpt_flags))
		svc_xprt_enqueue(xprt);
}

/* Hands a whole call to nfsd. */
void queue_for_nfsd(struct call *call)
{
	struct connection *connection = call->connection;

	spin_lock_bh(&connection->transport->ready_lock);
	list_add_tail(&call->node, &connection->ready_calls);
	connection->ready_count++;
	update(connection);
	spin_unlock_bh(&connection->transport->ready_lock);
}

/* In a softirq. Returns false if nfsd does not have the transport. */
bool queue_for_poll(struct connection *connection)
{
	struct transport *transport = connection->transport;
	bool adopted;

	spin_lock(&transport->ready_lock);
	adopted = transport->adopted;
	connection->wants_poll = adopted;
	update(connection);
	spin_unlock(&transport->ready_lock);
	return adopted;
}

static struct call *take_call(struct connection *connection)
{
	struct call *call = list_first_entry_or_null(&connection->ready_calls, struct call, node);

	if (call) {
		list_del(&call->node);
		connection->ready_count--;
	}
	return call;
}

/*
 * Returns a connection, with a reference, or NULL. Without a *@call, the caller has to poll it and
 * go on to queue_end_poll(). Connections take turns, so that a small Call does not wait behind
 * those of a connection for bulk data.
 */
struct connection *queue_take_turn(struct transport *transport, struct call **call)
{
	struct connection *connection;

	spin_lock_bh(&transport->ready_lock);
	connection = list_first_entry_or_null(&transport->ready, struct connection, ready_node);
	if (connection) {
		nfsrdma_conn_get(&connection->conn);
		*call = connection->wants_poll ? NULL : take_call(connection);
		connection->pollers += connection->wants_poll;
		connection->wants_poll = false;
		list_move_tail(&connection->ready_node, &transport->ready);
		update(connection);
	}
	spin_unlock_bh(&transport->ready_lock);
	return connection;
}

/* Returns the connection's oldest call, if it has one. */
struct call *queue_end_poll(struct connection *connection)
{
	struct call *call;

	spin_lock_bh(&connection->transport->ready_lock);
	connection->pollers--;
	call = take_call(connection);
	spin_unlock_bh(&connection->transport->ready_lock);
	return call;
}

/* At teardown: moves the calls that wait for nfsd to @calls. */
void queue_withdraw(struct connection *connection, struct list_head *calls)
{
	spin_lock_bh(&connection->transport->ready_lock);
	list_splice_init(&connection->ready_calls, calls);
	connection->ready_count = 0;
	connection->wants_poll = false;
	update(connection);
	spin_unlock_bh(&connection->transport->ready_lock);
}

void queue_add(struct call *call, enum call_list list)
{
	struct connection *connection = call->connection;

	spin_lock(&connection->lock);
	list_add_tail(&call->node, &connection->lists[list]);
	spin_unlock(&connection->lock);
}

/* Hands @call to the resume work, from a context that cannot sleep. */
void queue_resume(struct call *call, enum call_list list)
{
	struct connection *connection = call->connection;

	queue_add(call, list);
	queue_work(server_workqueue, &connection->resume_work);
}

/* The device may have room again, for the calls and Replies that wait for it. */
void queue_retry(struct connection *connection)
{
	if (!list_empty(&connection->late_replies) || !list_empty(&connection->lists[CALLS_ADMITTED]))
		queue_work(server_workqueue, &connection->resume_work);
}

/* Takes the oldest call off @list, if there is one. */
struct call *queue_next(struct connection *connection, enum call_list list)
{
	struct call *call;

	/* Whoever adds one meanwhile sees to it. */
	if (list_empty(&connection->lists[list]))
		return NULL;
	spin_lock(&connection->lock);
	call = list_first_entry_or_null(&connection->lists[list], struct call, node);
	if (call)
		list_del(&call->node);
	spin_unlock(&connection->lock);
	return call;
}

/*
 * Passes the calls of @list to @take, until that returns false. The credits bound the list.
 * Several threads may be at it, but not where GSS Calls could overtake one that sleeps.
 */
void queue_drain(struct connection *connection, enum call_list list, bool (*take)(struct call *))
{
	bool more = true;

	while (more && !list_empty(&connection->lists[list]) &&
	       !nfsrdma_conn_failed(&connection->conn)) {
		bool alone = READ_ONCE(connection->keeps_order);
		struct call *call;

		/* Pairs with the barrier below: whoever has the bit will see what we have added. */
		smp_mb__before_atomic();
		if (alone && test_and_set_bit(list, &connection->draining))
			return;
		call = queue_next(connection, list);
		more = !call || take(call);
		if (alone)
			clear_bit_unlock(list, &connection->draining);
		/* Pairs with the barrier above. */
		smp_mb__after_atomic();
	}
}
