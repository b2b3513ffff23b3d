// SPDX-License-Identifier: GPL-2.0
/*
 * The queues of Calls that wait for a connection.
 *
 * sunrpc has one transmit queue, where a Call without a credit would hold up all others. So sunrpc
 * is told at once that each Call is sent, and the Call waits here. Its task may end it or encode it
 * anew at any moment. Only a pin, taken while the task awaits a Reply, prevents that.
 *
 * Most Calls have nothing to wait for. Their own tasks send those directly, without
 * transport->send_mutex, and so compose them side by side.
 *
 * GSS Calls are the exception. They must leave in the order of their sequence numbers, which only
 * sunrpc can keep and renew, so they wait in sunrpc's queue.
 */
#include <linux/sunrpc/auth.h>
#include <linux/sunrpc/clnt.h>

#include "rpc/request.h"

/*
 * A Call that waits for memory, or for anything else that no Reply announces, is tried again after
 * this long.
 */
#define RETRY_DELAY	(HZ / 16)
/* A Call waits this long for a connection on a further path that can reach its payload. */
#define LONGEST_STRANDING	(10 * HZ)

static void run_within(struct xprtrdma_xprt *transport, unsigned long delay)
{
	queue_delayed_work(xprtrdma_workqueue, &transport->sched.work, delay);
}

/*
 * Whether a resent Call has to wait. A server that is not ours recognises a copy only in a session,
 * or if it travels between the same two addresses, as the nodes of a pool need not share a reply
 * cache. Any other copy waits until the first has most likely run, or been dropped.
 */
static bool is_quarantined(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	return rpc->call.serial && !transport_trunk(transport) &&
	       READ_ONCE(transport->server.has_added_paths) &&
	       jiffies - rpc->call.detached < READ_ONCE(xprtrdma_settings.quarantine) * HZ &&
	       !xprtrdma_procedure_may_be_resent(rpc->rqst.rq_task);
}

/*
 * A trunk that is being left takes no new Call that could run twice. It ends once it has none in
 * flight, and sunrpc then sends this one again.
 */
static bool awaits_next_trunk(const struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	return unlikely(transport_trunk(transport) == TRUNK_LEAVING) && !rpc->call.serial &&
	       !xprtrdma_procedure_may_be_resent(rpc->rqst.rq_task);
}

/* Returns a connection in use between the two addresses that last carried @rpc, or NULL. */
static struct xprtrdma_conn *conn_like_last(struct xprtrdma_xprt *transport,
					    const struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn;

	for_each_live_conn(conn, transport)
		if (conn->sched.role != XPRTRDMA_SPARE && xprtrdma_sched_reaches(conn, rpc) &&
		    nfsrdma_ip_is(&rpc->call.source, &conn->core.local) &&
		    nfsrdma_ip_is(&rpc->call.destination, &conn->core.peer))
			return conn;
	return NULL;
}

/* Whether a connection that has been chosen for a Call may still have it. */
static bool may_still_send(const struct xprtrdma_conn *conn, const struct xprtrdma_rpc *rpc)
{
	lockdep_assert_held(&conn->transport->xprt.queue_lock);
	return conn->sched.role != XPRTRDMA_SPARE && !nfsrdma_conn_failed(&conn->core) &&
	       !awaits_next_trunk(conn->transport, rpc);
}

/*
 * Sends the Call of @rpc on @conn, and returns errors as xprtrdma_call_marshal() does. The caller
 * has entered the connection, and is the RPC's task or has pinned it. @sent may be NULL.
 */
static int send_call(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc, xprtrdma_sent_fn *sent)
{
	struct xprtrdma_request *request;
	LIST_HEAD(chains);

	request = xprtrdma_call_marshal(conn, rpc, &chains);
	if (IS_ERR(request))
		return PTR_ERR(request);
	spin_lock(conn_table_lock(conn));
	if (unlikely(!may_still_send(conn, rpc))) {
		spin_unlock(conn_table_lock(conn));
		xprtrdma_call_cancel(request);
		return -ENOTCONN;
	}
	list_del_init(&rpc->queued);
	rpc->stranded = 0;
	xprtrdma_request_enter(request, rpc);
	xprtrdma_sched_note_call(request);
	if (sent)
		sent(conn, rpc);
	spin_unlock(conn_table_lock(conn));
	xprtrdma_call_post(request, &chains);
	return 0;
}

/*
 * Sends @rpc on @conn, and returns as send_call() does. The caller holds transport->send_mutex and
 * xprt.queue_lock, and this drops the latter meanwhile.
 */
static int send_on(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc)
	__must_hold(&conn->transport->xprt.queue_lock)
{
	struct xprtrdma_xprt *transport = conn->transport;
	int error = -ENOTCONN;

	if (conn->sched.cautious && conn->rpc.rpcs)
		return -EAGAIN;
	xprt_pin_rqst(&rpc->rqst);
	spin_unlock(&transport->xprt.queue_lock);
	if (nfsrdma_conn_enter(&conn->core)) {
		error = xprtrdma_membership_fence(conn) ?: send_call(conn, rpc, NULL);
		/*
		 * Other errors need no timer. A Reply brings a credit, and the path manager acts on
		 * a connection's failure.
		 */
		if (error == -ENOBUFS)
			nfsrdma_retry_later(&conn->core);
		else if (error == -ENOMEM)
			run_within(transport, RETRY_DELAY);
		nfsrdma_conn_leave(&conn->core);
	}
	spin_lock(&transport->xprt.queue_lock);
	xprt_unpin_rqst(&rpc->rqst);
	return error;
}

/* Whether a further path may yet bring a connection that can reach a stranded RPC's payload. */
static bool has_hope(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	return READ_ONCE(transport->server.multipath) &&
	       jiffies - rpc->stranded < LONGEST_STRANDING;
}

static void set_aside(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	list_move_tail(&rpc->queued, &transport->sched.set_aside);
	run_within(transport, RETRY_DELAY);
}

static void strand(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	/* After an outage, the further paths need their time again. */
	if (!rpc->stranded || rpc->stranded_cookie != transport->xprt.connect_cookie)
		rpc->stranded = jiffies ?: -1UL;
	rpc->stranded_cookie = transport->xprt.connect_cookie;
	if (has_hope(transport, rpc)) {
		set_aside(transport, rpc);
		return;
	}
	list_del_init(&rpc->queued);
	xprtrdma_memory_refuse(rpc, REFUSAL_OUT_OF_REACH);
	xprtrdma_reply_forgo(rpc);
}

/* Returns 0 if @rpc has left its queue, and otherwise an error as send_call() does. */
static int dispatch(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn;

	/* An RPC that sunrpc is encoding again leaves the queue, as sunrpc will submit it anew. */
	if (!test_bit(RPC_TASK_NEED_RECV, &rpc->rqst.rq_task->tk_runstate)) {
		list_del_init(&rpc->queued);
		return 0;
	}
	if (awaits_next_trunk(transport, rpc))
		return -ENOTCONN;
	if (unlikely(is_quarantined(transport, rpc))) {
		conn = conn_like_last(transport, rpc);
		if (conn)
			return send_on(conn, rpc);
		set_aside(transport, rpc);
		return 0;
	}
	conn = xprtrdma_sched_choose(transport, rpc);
	if (conn)
		return send_on(conn, rpc);
	if (xprtrdma_sched_is_stranded(transport, rpc)) {
		strand(transport, rpc);
		return 0;
	}
	if (transport->sched.main)
		run_within(transport, RETRY_DELAY);
	return -EAGAIN;
}

/*
 * Sends @rpc, which is first in its queue, or returns false if it has to stay there. The caller
 * holds transport->send_mutex and xprt.queue_lock.
 */
static bool send_first(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	int error;

	lockdep_assert_held(&transport->send_mutex);
	lockdep_assert_held(&transport->xprt.queue_lock);
	/* This loop ends, as an adapter that has refused the payload is not chosen again. */
	do
		error = dispatch(transport, rpc);
	while (unlikely(error == -EREMOTEIO));
	return !error;
}

/*
 * Sends the waiting Calls. The queues of file data and of other RPCs take turns, as they may be
 * waiting for the same connection's credits. The caller holds transport->send_mutex and
 * xprt.queue_lock, so no Call joins a queue meanwhile, and the loop ends.
 */
static void send_waiting(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_xprt_sched *sched = &transport->sched;
	enum rpc_class class = sched->turn;
	bool stuck[CLASS_COUNT] = {};
	struct xprtrdma_rpc *rpc;

	for (; !stuck[CLASS_OTHER] || !stuck[CLASS_DATA]; class = !class) {
		rpc = list_first_entry_or_null(&sched->queues[class], struct xprtrdma_rpc, queued);
		stuck[class] = stuck[class] || !rpc || !send_first(transport, rpc);
		if (!stuck[class])
			sched->turn = !class;
	}
}

static bool stays_aside(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	if (is_quarantined(transport, rpc))
		return !conn_like_last(transport, rpc);
	return xprtrdma_sched_is_stranded(transport, rpc) && has_hope(transport, rpc);
}

/*
 * Releases the Calls that need not stay aside any longer. sunrpc encodes each again, as other GSS
 * Calls may have overtaken it meanwhile.
 */
static void review_set_aside(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_rpc *rpc, *next;

	list_for_each_entry_safe(rpc, next, &transport->sched.set_aside, queued) {
		if (stays_aside(transport, rpc)) {
			run_within(transport, RETRY_DELAY);
			continue;
		}
		list_del_init(&rpc->queued);
		xprtrdma_resend_later(rpc);
	}
}

static void run_queues(struct work_struct *work)
{
	struct xprtrdma_xprt *transport = container_of(work, struct xprtrdma_xprt, sched.work.work);
	struct nfsrdma_reclaim_scope scope;
	struct xprtrdma_conn *main;

	scope = nfsrdma_reclaim_enter(atomic_read(&transport->xprt.swapper));
	mutex_lock(&transport->send_mutex);
	spin_lock(&transport->xprt.queue_lock);
	review_set_aside(transport);
	/* Without a connection the transport disconnects, and sunrpc resends everything. */
	main = transport->sched.main;
	if (main && !nfsrdma_conn_failed(&main->core) && !xprtrdma_resend_lost(transport))
		run_within(transport, 1);
	send_waiting(transport);
	spin_unlock(&transport->xprt.queue_lock);
	mutex_unlock(&transport->send_mutex);
	xprt_write_space(&transport->xprt);
	nfsrdma_reclaim_leave(scope);
}

void xprtrdma_sched_init(struct xprtrdma_xprt *transport)
{
	for (int class = 0; class < CLASS_COUNT; class++)
		INIT_LIST_HEAD(&transport->sched.queues[class]);
	INIT_LIST_HEAD(&transport->sched.set_aside);
	INIT_DELAYED_WORK(&transport->sched.work, run_queues);
}

void xprtrdma_sched_exit(struct xprtrdma_xprt *transport)
{
	cancel_delayed_work_sync(&transport->sched.work);
}

static bool has_waiting(const struct xprtrdma_xprt *transport)
{
	return !list_empty(&transport->sched.queues[CLASS_OTHER]) ||
	       !list_empty(&transport->sched.queues[CLASS_DATA]);
}

/*
 * Sends the waiting Calls, after a change that may let one go on. A thread that queues a Call
 * meanwhile sees that change itself.
 */
void xprtrdma_sched_run(struct xprtrdma_xprt *transport)
{
	if (has_waiting(transport) || !list_empty(&transport->rpc.lost))
		mod_delayed_work(xprtrdma_workqueue, &transport->sched.work, 0);
	xprt_write_space(&transport->xprt);
}

/* Whether the Call has to be sent under sunrpc's send lock, in the order of sunrpc's queue. */
bool xprtrdma_sched_keeps_order(const struct rpc_rqst *rqst)
{
	return rqst->rq_cred->cr_auth->au_ops->au_flavor == RPC_AUTH_GSS;
}

/*
 * Returns the connection on which the RPC's task may send its Call directly, or NULL if the Call
 * has to be submitted. The caller holds xprt.queue_lock. Sets *@news as xprtrdma_sched_submit()
 * does.
 */
struct xprtrdma_conn *xprtrdma_sched_choose_directly(struct xprtrdma_rpc *rpc, bool *news)
{
	struct xprtrdma_xprt *transport = to_transport(rpc->rqst.rq_xprt);
	struct xprtrdma_conn *conn;

	if (rpc->call.serial || has_waiting(transport))
		return NULL;
	conn = xprtrdma_sched_choose(transport, rpc);
	if (!conn || conn->sched.cautious || xprtrdma_membership_fence_is_due(conn))
		return NULL;
	*news |= xprtrdma_sched_note_load(transport, rpc);
	return conn;
}

/*
 * Sends the Call on the connection that xprtrdma_sched_choose_directly() has returned, and that
 * the task has entered. It calls @sent, with xprt.queue_lock, just before the Call is posted. If it
 * does not, the Call has to be submitted after all.
 */
void xprtrdma_sched_send_directly(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc,
				  xprtrdma_sent_fn *sent)
{
	int error = send_call(conn, rpc, sent);

	/* Another Call may have begun to wait for the credit that this one has given back. */
	if (unlikely(error && error != -EAGAIN))
		xprtrdma_sched_run(conn->transport);
}

/*
 * Notes what a GSS Call shows about the mount. Returns true if that limits the transport's use of
 * several paths.
 */
static bool note_gss_call(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_xprt_sched *sched = &transport->sched;
	bool first_data = !sched->has_gss_data && rpc->class == CLASS_DATA;
	bool first_session = !sched->has_gss_session &&
			     xprtrdma_procedure_binds_session(rpc->rqst.rq_task);

	rpc->gss_order = sched->gss_calls + 1 ?: 1;
	if (first_data)
		WRITE_ONCE(sched->has_gss_data, true);
	if (first_session)
		WRITE_ONCE(sched->has_gss_session, true);
	return first_data || first_session;
}

static bool take_call(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc, bool *news)
{
	bool taken = true;

	spin_lock(&transport->xprt.queue_lock);
	if (unlikely(!list_empty(&rpc->queued)))
		list_del_init(&rpc->queued);
	if (unlikely(!list_empty(&rpc->call.lost_node)))
		xprtrdma_resend_forget(rpc);
	if (xprtrdma_sched_keeps_order(&rpc->rqst))
		*news |= note_gss_call(transport, rpc);
	/*
	 * NFSv3 sends again after each timeout. But a connection loses nothing, so the server has
	 * the Call. A second copy would take a credit that may never come back, and use rkeys that
	 * the first Reply ends. So we go on waiting, and deadline.c decides when the Call is lost.
	 */
	if (rpc->call.request || rpc->rqst.rq_reply_bytes_recvd)
		goto unlock;
	/* The task has waited for the mutex, and will find that it has to encode the Call again. */
	if (!rpc->gss_order && rqst_is_outdated(&rpc->rqst))
		goto unlock;
	*news |= xprtrdma_sched_note_load(transport, rpc);
	if (rpc->gss_order) {
		taken = send_first(transport, rpc);
	} else if (has_waiting(transport) || !send_first(transport, rpc)) {
		list_add_tail(&rpc->queued, &transport->sched.queues[rpc->class]);
		send_waiting(transport);
	}
unlock:
	spin_unlock(&transport->xprt.queue_lock);
	return taken;
}

/*
 * Sends or queues a Call, and returns what ->send_request should. Only a Call that keeps its order
 * can fail. The caller holds transport->send_mutex. Sets *@news if the path manager should look at
 * the transport.
 */
int xprtrdma_sched_submit(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc, bool *news)
{
	lockdep_assert_held(&transport->send_mutex);
	if (take_call(transport, rpc, news))
		return 0;
	/*
	 * Sending a callback's Reply drains sunrpc's queue even while the transport is
	 * disconnected. XPRT_WRITE_SPACE must not be set then, as it would keep ->connect from
	 * running.
	 */
	if (!xprt_connected(&transport->xprt))
		return -ENOTCONN;

	/*
	 * xprtrdma_sched_run() wakes senders only if it finds XPRT_WRITE_SPACE set, so the Call is
	 * tried again after setting it.
	 */
	xprt_wait_for_buffer_space(&transport->xprt);
	if (!take_call(transport, rpc, news))
		return -EAGAIN;
	xprt_write_space(&transport->xprt);
	return 0;
}

/* Takes an RPC that ends without a Reply out of the queues. */
void xprtrdma_sched_withdraw(struct xprtrdma_rpc *rpc)
{
	spin_lock(&rpc->rqst.rq_xprt->queue_lock);
	list_del_init(&rpc->queued);
	spin_unlock(&rpc->rqst.rq_xprt->queue_lock);
}

static void forget_all(struct list_head *queue)
{
	while (!list_empty(queue))
		list_del_init(queue->next);
}

/* Empties the queues as the transport disconnects. sunrpc then sends each Call again. */
void xprtrdma_sched_clear(struct xprtrdma_xprt *transport)
{
	spin_lock(&transport->xprt.queue_lock);
	for (int class = 0; class < CLASS_COUNT; class++)
		forget_all(&transport->sched.queues[class]);
	forget_all(&transport->sched.set_aside);
	xprtrdma_resend_forget_all(transport);
	spin_unlock(&transport->xprt.queue_lock);
}
