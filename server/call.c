// SPDX-License-Identifier: GPL-2.0
/* A call: one Call, from its arrival until nfsd is done with it, and all that it holds. */
#include "server.h"

static void destroy_call(struct nfsrdma_conn *conn, void *object)
{
	struct call *call = object;

	kfree(call->stub);
}

const struct nfsrdma_pool_type call_type = {
	.size = sizeof(struct call),
	.destroy = destroy_call,
};

struct call *call_get(struct connection *connection, struct nfsrdma_recv *recv)
{
	struct call *call = nfsrdma_pool_get(&connection->calls);

	if (call) {
		memset(&call->fresh, 0, sizeof(call->fresh));
		call->connection = connection;
		call->recv = recv;
		/* Until it turns out to be a Call, it owes nobody a Reply. */
		call->answered = true;
	}
	return call;
}

/* Gives up all but the message itself, so that the call can start again. May sleep. */
void call_rewind(struct call *call)
{
	pages_forget(call);
	sink_free(call);
	budget_release_call(call);
	duplicates_leave(call);
}

/* The one end of every call, answered or not, before or after teardown. */
void call_put(struct call *call)
{
	struct connection *connection = call->connection;

	/* An NFSv4 client resends a dropped Call only after a disconnect (RFC 8881, 2.9.2). */
	if (!call->answered && !nfsrdma_conn_failed(&connection->conn))
		nfsrdma_conn_fail(&connection->conn, NFSRDMA_CALL_DROPPED);
	call_rewind(call);
	if (call->recv)
		nfsrdma_recv_put(&connection->conn, call->recv);
	nfsrdma_pool_put(&connection->calls, call);
}

/* With the connection entered. Takes a whole @call to nfsd, once its Reply has room. */
void call_offer(struct call *call)
{
	if (budget_admit(call, OUTBOUND, call_reply_room(call),
			 has_gss_credential(call_words(call))))
		queue_for_nfsd(call);
}
