// SPDX-License-Identifier: GPL-2.0
/* The lists on which a connection's calls wait for an nfsd thread, or for the resume work. */
#include "server.h"

/* Runs the resume works. Teardown waits for it, and writeback may wait for teardown. */
struct workqueue_struct *server_workqueue;

/* Hands a whole call to nfsd. */
void queue_for_nfsd(struct call *call)
{
	struct connection *connection = call->connection;

	spin_lock(&connection->lock);
	list_add_tail(&call->node, &connection->lists[CALLS_READY]);
	if (connection->adopted && !test_and_set_bit(XPT_DATA, &connection->xprt.xpt_flags))
		svc_xprt_enqueue(&connection->xprt);
	spin_unlock(&connection->lock);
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
	if (list == CALLS_READY && list_empty(&connection->lists[list]))
		clear_bit(XPT_DATA, &connection->xprt.xpt_flags);
	spin_unlock(&connection->lock);
	return call;
}
