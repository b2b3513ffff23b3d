// SPDX-License-Identifier: GPL-2.0
/*
 * RPCs whose Calls have to be sent again, while the transport stays connected. sunrpc encodes each
 * anew, as after a reconnect, since RPCSEC_GSS accepts no sequence number twice.
 */
#include "request.h"

/* Notes that the Call of @rpc has to be sent again. The caller holds xprt.queue_lock. */
void xprtrdma_resend_later(struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_xprt *transport = to_transport(rpc->rqst.rq_xprt);

	lockdep_assert_held(&transport->xprt.queue_lock);
	list_move_tail(&rpc->call.lost_node, &transport->rpc.lost);
}

/*
 * Cancels the resend of an RPC that sunrpc has encoded again by itself. The caller holds
 * xprt.queue_lock.
 */
void xprtrdma_resend_forget(struct xprtrdma_rpc *rpc)
{
	lockdep_assert_held(&rpc->rqst.rq_xprt->queue_lock);
	list_del_init(&rpc->call.lost_node);
}

/*
 * Has sunrpc send a Call again. Returns false if that must wait, as the sender has yet to record
 * which connection the Call went on.
 */
static bool resend(struct rpc_rqst *rqst)
{
	struct rpc_task *task = rqst->rq_task;

	/* sunrpc is encoding the RPC again already. */
	if (!test_bit(RPC_TASK_NEED_RECV, &task->tk_runstate))
		return true;
	if (test_bit(RPC_TASK_NEED_XMIT, &task->tk_runstate))
		return false;
	rqst->rq_connect_cookie = rqst->rq_xprt->connect_cookie - 1;
	rpc_wake_up_queued_task(&rqst->rq_xprt->pending, task);
	return true;
}

/*
 * Has sunrpc send the lost Calls again. Returns false if this must be repeated in a moment for some
 * of them. The caller holds xprt.queue_lock.
 */
bool xprtrdma_resend_lost(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_rpc *rpc, *next;

	lockdep_assert_held(&transport->xprt.queue_lock);
	list_for_each_entry_safe(rpc, next, &transport->rpc.lost, call.lost_node)
		if (resend(&rpc->rqst))
			list_del_init(&rpc->call.lost_node);
	return list_empty(&transport->rpc.lost);
}

/*
 * Cancels all resends as the transport disconnects, after which sunrpc sends each Call again
 * itself. The caller holds xprt.queue_lock.
 */
void xprtrdma_resend_forget_all(struct xprtrdma_xprt *transport)
{
	lockdep_assert_held(&transport->xprt.queue_lock);
	while (!list_empty(&transport->rpc.lost))
		list_del_init(transport->rpc.lost.next);
}

/*
 * Whether resending the request's Call could make the server run it twice. Our server keeps the
 * Replies of a trunk, except those that RPCSEC_GSS has signed.
 */
static bool could_run_twice(const struct xprtrdma_request *request)
{
	const struct xprtrdma_rpc *rpc = request->rpc;

	return rpc && !request_is_answered(request) &&
	       !xprtrdma_procedure_may_be_resent(rpc->rqst.rq_task) &&
	       (rpc->gss_order || transport_trunk(request->conn->transport) != TRUNK_KEEPS_REPLIES);
}

/*
 * Whether ending @conn could make the server run one of its Calls twice. Such a connection is not
 * ended early, as its Replies may yet come. The caller holds the table's lock, which keeps new Calls
 * out.
 */
bool xprtrdma_resend_is_risky(struct xprtrdma_conn *conn)
{
	struct xprtrdma_request *request;
	int bucket;

	lockdep_assert_held(conn_table_lock(conn));
	hash_for_each(conn->rpc.requests, bucket, request, hash)
		if (could_run_twice(request))
			return true;
	return false;
}
