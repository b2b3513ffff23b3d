// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps an inline RPCSEC_GSS Call behind the earlier Calls whose Read chunks are still being
 * fetched. nfsd closes the connection on a GSS Call that 128 others have overtaken.
 */
#include "svcrdma.h"

/* A call has Read chunks to fetch. */
void svcrdma_order_reads_begin(struct svcrdma_conn *conn)
{
	spin_lock(&conn->lock);
	conn->reads_begun++;
	spin_unlock(&conn->lock);
}

/* With the connection entered: one such call has gone on, and those behind it may follow. */
void svcrdma_order_reads_end(struct svcrdma_conn *conn)
{
	struct svcrdma_call *call, *next;
	LIST_HEAD(due);

	spin_lock(&conn->lock);
	conn->reads_ended++;
	list_for_each_entry_safe(call, next, &conn->lists[CALLS_FOLLOWING], node) {
		if (call->turn != conn->reads_ended)
			break;
		list_move_tail(&call->node, &due);
	}
	spin_unlock(&conn->lock);

	list_for_each_entry_safe(call, next, &due, node)
		svcrdma_call_offer(call);
}

/* With the connection entered. Takes an inline @call, and offers it after all earlier ones. */
void svcrdma_order_follow(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;
	bool waits;

	spin_lock(&conn->lock);
	call->turn = conn->reads_begun;
	waits = call->turn != conn->reads_ended;
	if (waits)
		list_add_tail(&call->node, &conn->lists[CALLS_FOLLOWING]);
	spin_unlock(&conn->lock);
	if (!waits)
		svcrdma_call_offer(call);
}
