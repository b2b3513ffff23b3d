// SPDX-License-Identifier: GPL-2.0
/* A call: one Call, from its arrival until nfsd is done with it, and all that it holds. */
#include "svcrdma.h"

static void destroy_call(struct nfsrdma_conn *core, void *object)
{
	struct svcrdma_call *call = object;

	kfree(call->stub);
}

const struct nfsrdma_pool_type svcrdma_call_type = {
	.size = sizeof(struct svcrdma_call),
	.destroy = destroy_call,
};

struct svcrdma_call *svcrdma_call_get(struct svcrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct svcrdma_call *call = nfsrdma_pool_get(&conn->calls);

	if (call) {
		memset(&call->fresh, 0, sizeof(call->fresh));
		call->conn = conn;
		call->recv = recv;
		/* Until it turns out to be a Call, it owes nobody a Reply. */
		call->answered = true;
	}
	return call;
}

/* Gives up all but the message itself, so that the call can start again. May sleep. */
void svcrdma_call_rewind(struct svcrdma_call *call)
{
	svcrdma_pages_forget(call);
	svcrdma_sink_free(call);
	svcrdma_budget_release_call(call);
	svcrdma_duplicates_leave(call);
}

/* The one end of every call, answered or not, before or after teardown. */
void svcrdma_call_put(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;

	/* An NFSv4 client resends a dropped Call only after a disconnect (RFC 8881, 2.9.2). */
	if (!call->answered && !nfsrdma_conn_failed(&conn->core))
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CALL_DROPPED);
	svcrdma_call_rewind(call);
	if (call->recv)
		nfsrdma_recv_put(&conn->core, call->recv);
	nfsrdma_pool_put(&conn->calls, call);
}

/* With the connection entered. Takes a whole @call to nfsd, once its Reply has room. */
void svcrdma_call_offer(struct svcrdma_call *call)
{
	if (svcrdma_budget_admit(call, OUTBOUND, call_reply_room(call),
				 has_gss_credential(call_words(call))))
		svcrdma_queue_for_nfsd(call);
}
