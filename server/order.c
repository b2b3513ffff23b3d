// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps an inline RPCSEC_GSS Call behind the earlier Calls whose Read chunks are still being
 * fetched. nfsd closes the connection on a GSS Call that 128 others have overtaken.
 */
#include "server.h"

/* A call has Read chunks to fetch. */
void order_reads_begin(struct connection *connection)
{
	spin_lock(&connection->lock);
	connection->reads_begun++;
	spin_unlock(&connection->lock);
}

/* With the connection entered: one such call has gone on, and those behind it may follow. */
void order_reads_end(struct connection *connection)
{
	struct call *call, *next;
	LIST_HEAD(due);

	spin_lock(&connection->lock);
	connection->reads_ended++;
	list_for_each_entry_safe(call, next, &connection->lists[CALLS_FOLLOWING], node) {
		if (call->turn != connection->reads_ended)
			break;
		list_move_tail(&call->node, &due);
	}
	spin_unlock(&connection->lock);

	list_for_each_entry_safe(call, next, &due, node)
		call_offer(call);
}

/* With the connection entered. Takes an inline @call, and offers it after all earlier ones. */
void order_follow(struct call *call)
{
	struct connection *connection = call->connection;
	bool waits;

	spin_lock(&connection->lock);
	call->turn = connection->reads_begun;
	waits = call->turn != connection->reads_ended;
	if (waits)
		list_add_tail(&call->node, &connection->lists[CALLS_FOLLOWING]);
	spin_unlock(&connection->lock);
	if (!waits)
		call_offer(call);
}
