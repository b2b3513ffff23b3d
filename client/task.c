// SPDX-License-Identifier: GPL-2.0
/*
 * What an RPC's own task does between sunrpc's send lock and the decoding of its Reply: it sends
 * the Call, may poll for the Reply, sleeps, and copies the Reply's data. Many tasks can do that at
 * once, whereas the send lock and the completion handler serve one at a time.
 */
#include <linux/sunrpc/bc_xprt.h>

#include <nfsrdma/internals.h>
#include <nfsrdma/poll.h>

#include "pm/pm.h"
#include "rpc/request.h"

/* Gives a Call, or the Reply to a callback, to the thread that holds transport->send_mutex. */
static int submit(struct rpc_rqst *rqst)
{
	struct xprtrdma_xprt *transport = to_transport(rqst->rq_xprt);
	bool news = false;
	int error;

	mutex_lock(&transport->send_mutex);
	if (bc_prealloc(rqst))
		error = xprtrdma_backchannel_send(rqst);
	else
		error = xprtrdma_sched_submit(transport, to_rpc(rqst), &news);
	mutex_unlock(&transport->send_mutex);
	if (unlikely(news))
		xprtrdma_pm_note_transport(transport);
	return error;
}

/*
 * This is ->send_request. sunrpc calls it under its send lock, often in the thread of another RPC,
 * which then gets the result. Only a Call that must keep its order is sent from here.
 */
int xprtrdma_task_hand_over(struct rpc_rqst *rqst)
{
	if (bc_prealloc(rqst) || xprtrdma_sched_keeps_order(rqst))
		return submit(rqst);
	to_rpc(rqst)->task.step = TASK_HAS_TO_SEND;
	return 0;
}

/* The task runs this when it wakes, before anything else. */
static void wake(struct rpc_task *task)
{
	struct xprtrdma_rpc *rpc = to_rpc(task->tk_rqstp);

	xprtrdma_reply_collect(rpc);
	rpc->task.on_wake(task);
}

static void sleep_for_reply(struct rpc_task *task)
{
	struct xprtrdma_rpc *rpc = to_rpc(task->tk_rqstp);

	xprt_wait_for_reply_request_def(task);
	xprtrdma_reply_offer_to_collect(rpc);
	rpc->task.on_wake = nfsrdma_task_run_next(task, wake);
	rpc->task.step = TASK_ASLEEP;
}

static bool has_reply(void *task)
{
	return !test_bit_acquire(RPC_TASK_NEED_RECV, &((struct rpc_task *)task)->tk_runstate);
}

static bool should_poll(const struct xprtrdma_conn *conn)
{
	/* The count of RPCs is only a hint here. */
	return READ_ONCE(xprtrdma_settings.poll_us) && data_race(conn->rpc.rpcs) == 1 &&
	       nfsrdma_busy_poll_pays(&conn->core);
}

/*
 * The task calls this with xprt.queue_lock, as its Call enters the table. Unless it is going to
 * poll, it joins sunrpc's sleepers now, and so needs the lock no second time.
 */
static void note_sent(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc)
{
	rpc->task.step = TASK_AWAITS_REPLY;
	if (!should_poll(conn) && !rqst_is_outdated(&rpc->rqst))
		sleep_for_reply(rpc->rqst.rq_task);
}

/* The task runs this in place of going to sleep, and holds no lock. */
static void send_and_wait(struct rpc_task *task)
{
	struct xprtrdma_rpc *rpc = to_rpc(task->tk_rqstp);
	struct xprtrdma_conn *conn = rpc->task.conn;
	struct rpc_xprt *xprt = rpc->rqst.rq_xprt;

	if (conn) {
		if (rpc->task.step == TASK_HAS_TO_SEND)
			xprtrdma_sched_send_directly(conn, rpc, note_sent);
		if (rpc->task.step == TASK_AWAITS_REPLY && should_poll(conn))
			nfsrdma_busy_poll(&conn->core, has_reply, task);
		nfsrdma_conn_leave(&conn->core);
	}
	if (rpc->task.step == TASK_HAS_TO_SEND) {
		submit(&rpc->rqst);
		rpc->task.step = TASK_AWAITS_REPLY;
	}
	if (unlikely(rpc->task.news))
		xprtrdma_pm_note_transport(to_transport(xprt));
	if (rpc->task.step == TASK_ASLEEP || has_reply(task))
		return;

	spin_lock(&xprt->queue_lock);
	if (!has_reply(task) && rqst_is_outdated(&rpc->rqst))
		task->tk_status = -ENOTCONN;
	else if (!has_reply(task))
		sleep_for_reply(task);
	spin_unlock(&xprt->queue_lock);
}

/* This is ->wait_for_reply_request. sunrpc calls it in the RPC's task, with xprt.queue_lock. */
void xprtrdma_task_wait_for_reply(struct rpc_task *task)
{
	struct xprtrdma_rpc *rpc = to_rpc(task->tk_rqstp);
	struct xprtrdma_conn *conn = NULL;

	rpc->task.news = false;
	if (rpc->task.step != TASK_HAS_TO_SEND || rqst_is_outdated(&rpc->rqst))
		rpc->task.step = TASK_AWAITS_REPLY;
	if (rpc->task.step == TASK_HAS_TO_SEND)
		conn = xprtrdma_sched_choose_directly(rpc, &rpc->task.news);
	else if (rpc->call.request && should_poll(rpc->call.request->conn))
		conn = rpc->call.request->conn;

	rpc->task.conn = conn && nfsrdma_conn_enter(&conn->core) ? conn : NULL;
	if (rpc->task.step == TASK_HAS_TO_SEND || rpc->task.conn)
		nfsrdma_task_run_next(task, send_and_wait);
	else
		sleep_for_reply(task);
}
