// SPDX-License-Identifier: GPL-2.0
/*
 * When a Call counts as lost.
 *
 * A reliable connection loses nothing, but a server can drop a Call, or send a Reply that does
 * not parse. Only a new connection frees that Call's credit and rkeys, and NFSv4 resends on no
 * other. sunrpc's own timeouts would ask for that too often on a short timeo, and never on
 * NFSv4, so each connection keeps one timer for its requests.
 *
 * A server of ours says in each roster Reply how many of that connection's Calls it still has. So
 * halfway through a Call's timeout the connection asks, and a Call that is only slow never counts
 * as lost.
 */
#include <linux/sunrpc/clnt.h>

#include "xprtrdma.h"

struct workqueue_struct *xprtrdma_workqueue, *xprtrdma_completion_workqueue;

#define RECHECK			HZ
/* How many times its timeout a Call may wait behind one slow transfer. */
#define TRANSFER_FACTOR		10
/* How long the Reply to an RPC that has given up is awaited, when its credit is needed. */
#define ABANDONED_TIMEOUT	(2 * HZ)

/*
 * A server rarely drops a new Call. But Linux's own drops the copy of one that it is still
 * running, so a resent Call waits only as long as its RPC has so far, which doubles each time.
 */
unsigned long xprtrdma_deadline_for_call(const struct rpc_rqst *rqst, bool resent)
{
	const struct rpc_task *task = rqst->rq_task;
	unsigned long timeo = task->tk_client->cl_timeout->to_initval;
	unsigned long most = max((unsigned long)READ_ONCE(xprtrdma_slow_call_timeout) * HZ, timeo);

	if (!resent)
		return most;
	return clamp(nsecs_to_jiffies(ktime_sub(ktime_get(), task->tk_start)), timeo, most);
}

unsigned long xprtrdma_deadline_for_own_call(const struct xprtrdma_xprt *transport)
{
	return max((unsigned long)READ_ONCE(xprtrdma_slow_call_timeout) * HZ,
		   transport->xprt.timeout->to_initval);
}

/* The longest wait that leaves a soft NFSv3 RPC the time to try again before it fails. */
unsigned long xprtrdma_deadline_before_failure(const struct rpc_rqst *rqst)
{
	const struct rpc_task *task = rqst->rq_task;
	long left = rqst->rq_majortimeo - jiffies;

	if (!RPC_IS_SOFT(task) || task->tk_flags & RPC_TASK_NO_RETRANS_TIMEOUT || left <= 0)
		return MAX_JIFFY_OFFSET;
	return max(left * 2 / 3, (long)rqst->rq_timeout / 2);
}

/* A Call is not lost while the server is seen to work through a queue, or a slow transfer. */
static bool is_lost(const struct xprtrdma_request *request)
{
	unsigned long age = jiffies - request->vouched, timeout = request->timeout;
	struct nfsrdma_conn *core = &request->conn->core;

	if (request_is_answered(request) || age < timeout ||
	    nfsrdma_delay_explains(&core->host->replies, age, timeout / 2))
		return false;
	return age >= TRANSFER_FACTOR * timeout || !nfsrdma_conn_saw_transfer(core, timeout / 2);
}

static bool is_awaited(const struct xprtrdma_request *request)
{
	return request->rpc || request_is_ours(request);
}

/* With the table's lock, and before the connection's ->release. */
static void arm(struct xprtrdma_conn *conn, unsigned long due)
{
	lockdep_assert_held(conn_table_lock(conn));
	if (conn->timer_armed && time_after_eq(due, conn->timer_due))
		return;
	conn->timer_armed = true;
	conn->timer_due = due;
	mod_delayed_work(xprtrdma_workqueue, &conn->timer, max_t(long, due - jiffies, 0));
}

static bool is_past_halfway(const struct xprtrdma_request *request)
{
	return jiffies - request->vouched >= request->timeout / 2;
}

/* When the connection's timer must next look at @request. */
static unsigned long next_check(const struct xprtrdma_request *request)
{
	long left = request->vouched + request->timeout - jiffies;

	if (!is_past_halfway(request))
		return request->vouched + request->timeout / 2;
	return jiffies + (left > 0 ? min_t(long, left, RECHECK) : RECHECK);
}

/* With the table's lock, as the Call is sent. */
void xprtrdma_deadline_start(struct xprtrdma_request *request)
{
	request->vouched = request->sent;
	arm(request->conn, next_check(request));
}

static bool is_earlier_and_open(const struct xprtrdma_request *request,
				const struct xprtrdma_request *roster)
{
	return (s32)(request->number - roster->number) < 0 && !request_is_answered(request);
}

/*
 * With the table's lock, for the Reply to @roster. Each Reply that the server had sent by then has
 * come before it. So if the server counts as many open Calls as we do, it has dropped none.
 */
void xprtrdma_deadline_vouch(const struct xprtrdma_request *roster, u32 held_calls)
{
	struct xprtrdma_request *request;
	u32 open = 0;
	int bucket;

	hash_for_each(roster->conn->requests, bucket, request, hash)
		open += is_earlier_and_open(request, roster);
	if (open > held_calls)
		return;
	hash_for_each(roster->conn->requests, bucket, request, hash) {
		if (is_earlier_and_open(request, roster)) {
			request->vouched = jiffies;
			arm(roster->conn, next_check(request));
		}
	}
}

static void expire(struct work_struct *work)
{
	struct xprtrdma_conn *conn = container_of(work, struct xprtrdma_conn, timer.work);
	struct xprtrdma_request *request;
	int bucket;

	spin_lock(conn_table_lock(conn));
	conn->timer_armed = false;
	hash_for_each(conn->requests, bucket, request, hash) {
		if (request_is_answered(request) || !is_awaited(request))
			continue;
		if (is_lost(request)) {
			nfsrdma_conn_fail(&conn->core, NFSRDMA_CALL_LOST);
			break;
		}
		if (is_past_halfway(request)) {
			WRITE_ONCE(conn->wants_roster, true);
			upkeep_now(conn->transport);
		}
		arm(conn, next_check(request));
	}
	spin_unlock(conn_table_lock(conn));
}

void xprtrdma_deadline_init(struct xprtrdma_conn *conn)
{
	INIT_DELAYED_WORK(&conn->timer, expire);
}

/*
 * sunrpc's own timeout. If it has discarded a Reply, as it does one with a bad verifier, the
 * request is over, and an NFSv4 RPC would wait for another for ever.
 */
void xprtrdma_deadline_rpc(struct rpc_xprt *xprt, struct rpc_task *task)
{
	struct xprtrdma_rpc *rpc = to_rpc(task->tk_rqstp);
	struct xprtrdma_xprt *transport = to_transport(xprt);
	struct xprtrdma_conn *conn;

	if (!(task->tk_flags & RPC_TASK_NO_RETRANS_TIMEOUT))
		return;
	spin_lock(&xprt->queue_lock);
	if (rpc->rqst.rq_connect_cookie == xprt->connect_cookie && !rpc->request &&
	    list_empty(&rpc->node) && test_bit(RPC_TASK_NEED_RECV, &task->tk_runstate)) {
		for_each_live_conn(conn, transport)
			if (conn->serial == rpc->serial)
				nfsrdma_conn_fail(&conn->core, NFSRDMA_CALL_LOST);
		list_add_tail(&rpc->node, &transport->lost);
	}
	spin_unlock(&xprt->queue_lock);
	queue_run(transport);
}

/* Whether a lost Call holds a credit, or old ones that nobody waits for hold them all. */
static bool credits_are_lost(struct xprtrdma_conn *conn)
{
	bool lost = false, any = false, wanted = false;
	struct xprtrdma_request *request;
	int bucket;

	spin_lock(conn_table_lock(conn));
	hash_for_each(conn->requests, bucket, request, hash) {
		any = true;
		lost |= is_lost(request);
		wanted |= is_awaited(request) ||
			  time_before(jiffies, request->sent + ABANDONED_TIMEOUT);
	}
	spin_unlock(conn_table_lock(conn));
	return lost || (any && !wanted);
}

/* At each tick. Calls whose RPCs have given up matter only while others want their credits. */
void xprtrdma_deadline_tick(struct xprtrdma_conn *conn)
{
	unsigned long replies = READ_ONCE(conn->replies);
	bool stuck = replies == conn->replies_at_tick;

	conn->replies_at_tick = replies;
	if (stuck && READ_ONCE(conn->starved) && credits_are_lost(conn))
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CALL_LOST);
}
