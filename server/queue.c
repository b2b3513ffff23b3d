// SPDX-License-Identifier: GPL-2.0
/* The lists on which a connection's calls wait for an nfsd thread, or for the resume work. */
#include "server.h"

/* Runs the resume works. Teardown waits for it, and writeback may wait for teardown. */
struct workqueue_struct *server_workqueue;

/* Hands a whole call to nfsd. */
void queue_for_nfsd(struct call *call)
{
	struct connection *connection = call->connection;
	struct transport *transport = connection->transport;

	spin_lock(&transport->lock);
	list_add_tail(&call->node, &connection->ready_calls);
	if (list_empty(&connection->ready_node))
		list_add_tail(&connection->ready_node, &transport->ready);
	if (transport->adopted && !test_and_set_bit(XPT_DATA, &transport->xprt.xpt_flags))
		svc_xprt_enqueue(&transport->xprt);
	spin_unlock(&transport->lock);
}

/*
 * Returns a call, with a reference to its connection, or NULL. Connections take turns, so that
 * a small Call does not wait behind those of a connection for bulk data.
 */
struct call *queue_take_for_nfsd(struct transport *transport)
{
	struct connection *connection;
	struct call *call = NULL;

	spin_lock(&transport->lock);
	connection = list_first_entry_or_null(&transport->ready, struct connection, ready_node);
	if (connection) {
		nfsrdma_conn_get(&connection->conn);
		call = list_first_entry(&connection->ready_calls, struct call, node);
		list_del(&call->node);
		if (list_empty(&connection->ready_calls))
			list_del_init(&connection->ready_node);
		else
			list_move_tail(&connection->ready_node, &transport->ready);
	}
	if (list_empty(&transport->ready))
		clear_bit(XPT_DATA, &transport->xprt.xpt_flags);
	spin_unlock(&transport->lock);
	return call;
}

/* At teardown: moves the calls that wait for nfsd to @calls. */
void queue_withdraw(struct connection *connection, struct list_head *calls)
{
	spin_lock(&connection->transport->lock);
	list_splice_init(&connection->ready_calls, calls);
	list_del_init(&connection->ready_node);
	spin_unlock(&connection->transport->lock);
}

/* Hands @call to the resume work, from a context that cannot sleep. */
void queue_resume(struct call *call, enum call_list list)
{
	struct connection *connection = call->connection;

	spin_lock(&connection->lock);
	list_add_tail(&call->node, &connection->lists[list]);
	spin_unlock(&connection->lock);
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

	spin_lock(&connection->lock);
	call = list_first_entry_or_null(&connection->lists[list], struct call, node);
	if (call)
		list_del(&call->node);
	spin_unlock(&connection->lock);
	return call;
}
