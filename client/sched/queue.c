// SPDX-License-Identifier: GPL-2.0
/*
 * Calls that wait for a connection, and those that have lost theirs.
 *
 * sunrpc has one transmit queue, where a Call without a credit would hold up all others. So each
 * counts as sent at once, and waits here. Its task may end or encode it anew at any moment, and
 * only a pin, taken while it awaits a Reply, keeps it from that.
 *
 * GSS Calls are the exception. They must leave in the order of their sequence numbers, which
 * only sunrpc can keep and renew, so they wait there.
 */
#include <linux/sunrpc/auth.h>
#include <linux/sunrpc/clnt.h>

#include "xprtrdma.h"

/* For memory, or for the end of a wait that no Reply announces. */
#define RETRY_DELAY	(HZ / 16)

static bool awaits_reply(const struct xprtrdma_rpc *rpc)
{
	return test_bit(RPC_TASK_NEED_RECV, &rpc->rqst.rq_task->tk_runstate);
}

/*
 * Another server knows a copy only in a session, or if it travels between the same two addresses:
 * the nodes of a pool need not share a reply cache. Otherwise the Call waits until its first copy
 * has most likely run, or been dropped.
 */
static bool is_quarantined(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	return rpc->serial && !transport->trunked && transport->has_added_paths &&
	       jiffies - rpc->detached < READ_ONCE(xprtrdma_quarantine) * HZ &&
	       !xprtrdma_procedure_may_be_resent(rpc->rqst.rq_task);
}

/* Returns a connection between the two addresses that last carried @rpc, or NULL. */
static struct xprtrdma_conn *conn_like_last(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, transport)
		if (nfsrdma_ip_is(&rpc->source, &conn->core.local) &&
		    nfsrdma_ip_is(&rpc->destination, &conn->core.peer))
			return conn;
	return NULL;
}

/* With both locks, the second of which it drops meanwhile. Returns false if @rpc has to wait. */
static bool send_on(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc)
	__must_hold(&conn->transport->xprt.queue_lock)
{
	struct xprtrdma_xprt *transport = conn->transport;
	int error = -ENOTCONN;

	if (conn->cautious && conn->rpcs)
		return false;
	xprt_pin_rqst(&rpc->rqst);
	spin_unlock(&transport->xprt.queue_lock);
	if (nfsrdma_conn_enter(&conn->core)) {
		error = xprtrdma_trunk_fence(conn) ?: xprtrdma_call_send(conn, rpc);
		/* A Reply brings a credit, and the upkeep follows a connection's failure. */
		if (error == -ENOBUFS)
			nfsrdma_retry_later(&conn->core);
		else if (error == -ENOMEM)
			queue_run_within(transport, RETRY_DELAY);
		nfsrdma_conn_leave(&conn->core);
	}
	spin_lock(&transport->xprt.queue_lock);
	xprt_unpin_rqst(&rpc->rqst);
	return !error;
}

/* With both locks. Returns false if @rpc, which is next in line, has to stay there. */
static bool send_first(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn;

	/* If it is being encoded again, it comes back. */
	if (!awaits_reply(rpc)) {
		list_del_init(&rpc->node);
		return true;
	}
	/*
	 * The trunk ends as soon as it has no such Call in flight. sunrpc then sends this one
	 * again.
	 */
	if (unlikely(transport->group_state == GROUP_LEAVING) && !rpc->serial &&
	    !xprtrdma_procedure_may_be_resent(rpc->rqst.rq_task))
		return false;
	if (unlikely(is_quarantined(transport, rpc))) {
		conn = conn_like_last(transport, rpc);
		if (conn)
			return send_on(conn, rpc);
		list_move_tail(&rpc->node, &transport->quarantined);
		queue_run_within(transport, RETRY_DELAY);
		return true;
	}
	conn = xprtrdma_sched_choose(transport, rpc);
	if (!conn && transport->main)
		queue_run_within(transport, RETRY_DELAY);
	return conn && send_on(conn, rpc);
}

/*
 * With both locks. The queues take turns, as they may be waiting for one connection's credits.
 * Nothing joins them without the first lock, so this ends.
 */
static void send_waiting(struct xprtrdma_xprt *transport)
{
	enum rpc_class class = transport->turn;
	bool stuck[CLASS_COUNT] = {};
	struct xprtrdma_rpc *rpc;

	for (; !stuck[CLASS_OTHER] || !stuck[CLASS_DATA]; class = !class) {
		rpc = list_first_entry_or_null(&transport->queues[class], struct xprtrdma_rpc, node);
		stuck[class] = stuck[class] || !rpc || !send_first(transport, rpc);
		if (!stuck[class])
			transport->turn = !class;
	}
}

/*
 * Has sunrpc encode the Call again, as after a reconnect, since RPCSEC_GSS accepts no sequence
 * number twice. Returns false if the sender is still to record which connection it went on.
 */
static bool resend(struct xprtrdma_rpc *rpc)
{
	struct rpc_rqst *rqst = &rpc->rqst;

	if (test_bit(RPC_TASK_NEED_XMIT, &rqst->rq_task->tk_runstate))
		return false;
	rqst->rq_connect_cookie = rqst->rq_xprt->connect_cookie - 1;
	rpc_wake_up_queued_task(&rqst->rq_xprt->pending, rqst->rq_task);
	return true;
}

static void resend_lost(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_rpc *rpc, *next;

	list_for_each_entry_safe(rpc, next, &transport->lost, node) {
		if (!awaits_reply(rpc) || resend(rpc))
			list_del_init(&rpc->node);
		else
			queue_run_within(transport, 1);
	}
}

/* They are encoded again too, as other GSS Calls have overtaken them meanwhile. */
static void review_quarantine(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_rpc *rpc, *next;

	list_for_each_entry_safe(rpc, next, &transport->quarantined, node) {
		if (!is_quarantined(transport, rpc) || conn_like_last(transport, rpc))
			list_move_tail(&rpc->node, &transport->lost);
		else
			queue_run_within(transport, RETRY_DELAY);
	}
}

static void queue_work_fn(struct work_struct *work)
{
	struct xprtrdma_xprt *transport = container_of(work, struct xprtrdma_xprt, queue_work.work);
	struct nfsrdma_reclaim_scope scope = transport_reclaim_enter(transport);

	mutex_lock(&transport->lock);
	spin_lock(&transport->xprt.queue_lock);
	review_quarantine(transport);
	/* Without a connection the transport disconnects, and sunrpc resends everything. */
	if (transport->main && !nfsrdma_conn_failed(&transport->main->core))
		resend_lost(transport);
	send_waiting(transport);
	spin_unlock(&transport->xprt.queue_lock);
	mutex_unlock(&transport->lock);
	xprt_write_space(&transport->xprt);
	nfsrdma_reclaim_leave(scope);
}

void xprtrdma_queue_init(struct xprtrdma_xprt *transport)
{
	for (int class = 0; class < CLASS_COUNT; class++)
		INIT_LIST_HEAD(&transport->queues[class]);
	INIT_LIST_HEAD(&transport->quarantined);
	INIT_LIST_HEAD(&transport->lost);
	INIT_DELAYED_WORK(&transport->queue_work, queue_work_fn);
}

static void note_gss_call(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	rpc->ticket = transport->tickets + 1 ?: 1;
	if (rpc->class == CLASS_DATA && !transport->gss_data) {
		transport->gss_data = true;
		upkeep_now(transport);
	}
	/* Under SP4_MACH_CRED, which Linux asks for then, nfsd binds no connection unasked. */
	if (!transport->trunked && !transport->binds_explicitly &&
	    xprtrdma_procedure_binds_session(rpc->rqst.rq_task)) {
		transport->binds_explicitly = true;
		upkeep_now(transport);
	}
}

static bool has_waiting(const struct xprtrdma_xprt *transport)
{
	return !list_empty(&transport->queues[CLASS_OTHER]) ||
	       !list_empty(&transport->queues[CLASS_DATA]);
}

static bool take_call(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	bool taken = true;

	spin_lock(&transport->xprt.queue_lock);
	if (unlikely(!list_empty(&rpc->node)))
		list_del_init(&rpc->node);
	/*
	 * NFSv3 sends again after each timeout. But a connection loses nothing, so the server has
	 * the Call. A second copy would take a credit that may never come back, and use rkeys that
	 * the first Reply ends. So we go on waiting, and deadline.c decides when the Call is lost.
	 */
	if (rpc->request || rpc->rqst.rq_reply_bytes_recvd)
		goto unlock;
	if (rpc->ticket) {
		taken = send_first(transport, rpc);
	} else if (has_waiting(transport) || !send_first(transport, rpc)) {
		list_add_tail(&rpc->node, &transport->queues[rpc->class]);
		send_waiting(transport);
	}
unlock:
	spin_unlock(&transport->xprt.queue_lock);
	return taken;
}

/* With the send lock and transport->lock, for an RPC that sunrpc has pinned. As ->send_request. */
int xprtrdma_queue_call(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	if (rpc->rqst.rq_cred->cr_auth->au_ops->au_flavor == RPC_AUTH_GSS)
		note_gss_call(transport, rpc);
	if (take_call(transport, rpc))
		return 0;

	/* queue_run() wakes senders only if it finds this mark, so try again after setting it. */
	xprt_wait_for_buffer_space(&transport->xprt);
	if (!take_call(transport, rpc))
		return -EAGAIN;
	xprt_write_space(&transport->xprt);
	return 0;
}

static void forget_all(struct list_head *queue)
{
	while (!list_empty(queue))
		list_del_init(queue->next);
}

/* As the transport disconnects, after which sunrpc sends each Call again. */
void xprtrdma_queue_clear(struct xprtrdma_xprt *transport)
{
	spin_lock(&transport->xprt.queue_lock);
	for (int class = 0; class < CLASS_COUNT; class++)
		forget_all(&transport->queues[class]);
	forget_all(&transport->quarantined);
	forget_all(&transport->lost);
	spin_unlock(&transport->xprt.queue_lock);
}
