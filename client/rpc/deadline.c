// SPDX-License-Identifier: GPL-2.0
/*
 * When a Call counts as lost.
 *
 * A reliable connection loses nothing, but a server can drop a Call, or send a Reply that does
 * not parse. Only a new connection frees that Call's credit and rkeys, and NFSv4 resends on no
 * other. sunrpc's own timeouts would ask for that too often on a short timeo, and never on
 * NFSv4. So each request has a deadline, which the connection's tick checks.
 *
 * A server of ours says in each membership Reply how many of that connection's Calls it still has.
 * So halfway to a deadline the connection asks, and a Call that is only slow never counts as lost.
 */
#include <linux/sunrpc/clnt.h>

#include "request.h"

/*
 * While the server is seen to work on a slow transfer, a Call may wait this many times its timeout.
 */
#define TRANSFER_FACTOR		10
/*
 * When credits have run out, the Reply to an RPC that was killed or has timed out is awaited for
 * only this long.
 */
#define ABANDONED_TIMEOUT	(2 * HZ)
/* The table is searched no more often than this, however many deadlines are near. */
#define RECHECK			(HZ / 4)

static unsigned long slow_call_timeout(unsigned long timeo)
{
	return max((unsigned long)READ_ONCE(xprtrdma_settings.slow_call_timeout) * HZ, timeo);
}

/*
 * Returns the longest wait that still leaves a soft NFSv3 RPC the time to try again before it
 * fails.
 */
static unsigned long time_before_failure(const struct rpc_rqst *rqst)
{
	const struct rpc_task *task = rqst->rq_task;
	long left = rqst->rq_majortimeo - jiffies;

	if (!RPC_IS_SOFT(task) || task->tk_flags & RPC_TASK_NO_RETRANS_TIMEOUT || left <= 0)
		return MAX_JIFFY_OFFSET;
	return max(left * 2 / 3, (long)rqst->rq_timeout / 2);
}

/*
 * Returns how long a Call may go without a Reply. A server rarely drops a new Call. But Linux's own
 * drops the copy of one that it is still running, so a resent Call waits only as long as its RPC
 * has waited so far, which doubles each time.
 */
unsigned long xprtrdma_deadline_for_call(const struct rpc_rqst *rqst, bool resent)
{
	const struct rpc_task *task = rqst->rq_task;
	unsigned long timeo = task->tk_client->cl_timeout->to_initval;
	unsigned long most = slow_call_timeout(timeo);

	if (!resent)
		return min(most, time_before_failure(rqst));
	return clamp(nsecs_to_jiffies(ktime_sub(ktime_get(), task->tk_start)), timeo, most);
}

unsigned long xprtrdma_deadline_for_own_call(const struct xprtrdma_xprt *transport)
{
	return slow_call_timeout(transport->xprt.timeout->to_initval);
}

/* A Call is not lost while the server is seen to work through a queue, or a slow transfer. */
static bool is_lost(const struct xprtrdma_request *request)
{
	unsigned long age = jiffies - request->vouched, timeout = request->timeout;
	struct nfsrdma_conn *core = &request->conn->core;

	if (age < timeout || nfsrdma_delay_explains(&core->host->replies, age, timeout / 2))
		return false;
	return age >= TRANSFER_FACTOR * timeout || !nfsrdma_conn_saw_transfer(core, timeout / 2);
}

static unsigned long halfway(const struct xprtrdma_request *request)
{
	return request->vouched + request->timeout / 2;
}

static void check_by(struct xprtrdma_conn *conn, unsigned long time)
{
	lockdep_assert_held(conn_table_lock(conn));
	if (time_before(time, conn->rpc.check_due))
		WRITE_ONCE(conn->rpc.check_due, time);
}

/* Starts the deadline of a Call that is being sent. The caller holds the table's lock. */
void xprtrdma_deadline_start(struct xprtrdma_request *request)
{
	request->vouched = request->sent;
	check_by(request->conn, halfway(request));
}

static bool is_earlier_and_open(const struct xprtrdma_request *request,
				const struct xprtrdma_request *membership)
{
	return (s32)(request->number - membership->number) < 0 && !request_is_answered(request);
}

/*
 * Renews the deadlines of the Calls before @membership, whose Reply says that the server holds
 * @held_calls. Each Reply that the server had sent by then has arrived before that one. So if the
 * server counts as many open Calls as we do, it has dropped none. The caller holds the table's
 * lock.
 */
void xprtrdma_deadline_vouch(const struct xprtrdma_request *membership, u32 held_calls)
{
	struct xprtrdma_request *request;
	u32 open = 0;
	int bucket;

	lockdep_assert_held(conn_table_lock(membership->conn));
	hash_for_each(membership->conn->rpc.requests, bucket, request, hash)
		open += is_earlier_and_open(request, membership);
	if (open > held_calls)
		return;
	hash_for_each(membership->conn->rpc.requests, bucket, request, hash)
		if (is_earlier_and_open(request, membership))
			request->vouched = jiffies;
}

/*
 * Whether one of the connection's Calls is past its deadline. A Call whose RPC has given up counts
 * only while the connection is @stuck for want of credits. If such Calls then hold all the credits,
 * their deadline is short.
 */
static bool has_lost_a_call(struct xprtrdma_conn *conn, bool stuck)
{
	bool any = false, any_wanted = false, doubtful = false, asking = false;
	struct xprtrdma_request *request;
	int bucket;

	hash_for_each(conn->rpc.requests, bucket, request, hash) {
		bool awaited = request->rpc || request_is_ours(request);

		any = true;
		any_wanted |= awaited || time_before(jiffies, request->sent + ABANDONED_TIMEOUT);
		if (request_is_answered(request) || !(awaited || stuck))
			continue;
		if (is_lost(request))
			return true;
		asking |= request->kind == REQUEST_MEMBERSHIP;
		if (time_before(jiffies, halfway(request))) {
			check_by(conn, halfway(request));
		} else {
			doubtful = true;
			check_by(conn, jiffies + RECHECK);
		}
	}
	/* Each membership Call takes a credit, so a second one waits for the Reply to the first. */
	if (doubtful && !asking && transport_trunk(conn->transport))
		WRITE_ONCE(conn->rpc.wants_membership, true);
	return stuck && any && !any_wanted;
}

void xprtrdma_deadline_tick(struct xprtrdma_conn *conn)
{
	bool stuck = READ_ONCE(conn->rpc.starved) &&
		     jiffies - READ_ONCE(conn->rpc.last_reply) >= RECHECK;

	if (!stuck && time_before(jiffies, READ_ONCE(conn->rpc.check_due)))
		return;
	spin_lock(conn_table_lock(conn));
	WRITE_ONCE(conn->rpc.check_due, jiffies + xprtrdma_deadline_for_own_call(conn->transport));
	if (has_lost_a_call(conn, stuck))
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CALL_LOST);
	spin_unlock(conn_table_lock(conn));
}

/*
 * This runs at sunrpc's own timeout, for an RPC that is in none of the scheduler's queues. If
 * sunrpc has discarded the RPC's Reply, as it does one with a bad verifier, the request and its
 * deadline are gone. An NFSv4 RPC would then wait for ever, so it is sent again.
 */
void xprtrdma_deadline_check_discarded(struct xprtrdma_rpc *rpc)
{
	struct rpc_task *task = rpc->rqst.rq_task;
	struct rpc_xprt *xprt = rpc->rqst.rq_xprt;
	struct xprtrdma_conn *conn;

	lockdep_assert_held(&xprt->queue_lock);
	if (!(task->tk_flags & RPC_TASK_NO_RETRANS_TIMEOUT) || rpc->call.request ||
	    rpc->rqst.rq_connect_cookie != xprt->connect_cookie ||
	    !list_empty(&rpc->call.lost_node) || !test_bit(RPC_TASK_NEED_RECV, &task->tk_runstate))
		return;
	for_each_live_conn(conn, to_transport(xprt))
		if (conn->serial == rpc->call.serial)
			nfsrdma_conn_fail(&conn->core, NFSRDMA_CALL_LOST);
	xprtrdma_resend_later(rpc);
}
