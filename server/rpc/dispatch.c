// SPDX-License-Identifier: GPL-2.0
/* Gives an nfsd thread a Call that is ready, and takes it back when the thread is done. */
#include <nfsrdma/internals.h>
#include <nfsrdma/poll.h>

#include "call.h"
#include "trace.h"

/*
 * Holds back the retransmission of a running Call. It gives up its chunk data, and starts again
 * when the original has ended.
 */
static void hold_copy(struct svcrdma_call *call)
{
	struct nfsrdma_conn *core = &call->conn->core;

	if (!nfsrdma_conn_enter(core)) {
		svcrdma_call_put(call);
		return;
	}
	trace_nfsrdma_server_restart(call, call_length(call));
	svcrdma_call_rewind(call);
	svcrdma_peer_hold_copy(call);
	nfsrdma_conn_leave(core);
}

/* A thread that polls for a Call. */
struct busy_thread {
	const struct svcrdma_ready *ready;
	struct svc_pool *pool;
};

static bool has_work(void *argument)
{
	const struct busy_thread *thread = argument;

	return READ_ONCE(thread->ready->count) || nfsrdma_nfsd_has_work(thread->pool);
}

/* Returns a Call, with a reference to its connection, or NULL. */
static struct svcrdma_call *take_call(struct svc_rqst *rqstp)
{
	struct svcrdma_turn turn = svcrdma_queue_take_turn(to_transport(rqstp->rq_xprt));
	struct svcrdma_conn *conn = turn.conn;

	/* This comes before the poll, so that other threads can serve the trunk meanwhile. */
	svcrdma_pools_pass_on(rqstp->rq_xprt);
	if (turn.call || !conn)
		return turn.call;

	if (nfsrdma_conn_enter(&conn->core)) {
		if (turn.busy_poll)
			nfsrdma_busy_poll(&conn->core, has_work,
					  &(struct busy_thread){ &conn->rpc.ready, rqstp->rq_pool });
		else
			nfsrdma_poll(&conn->core);
		nfsrdma_conn_leave(&conn->core);
	}
	turn.call = svcrdma_queue_end_poll(conn);
	if (!turn.call)
		nfsrdma_conn_put(&conn->core);
	return turn.call;
}

/* This is xpo_recvfrom. It returns the length of the Call, or zero if nfsd has nothing to do. */
int svcrdma_recvfrom(struct svc_rqst *rqstp)
{
	struct svc_xprt *xprt = rqstp->rq_xprt;
	struct svcrdma_call *call = take_call(rqstp);
	struct nfsrdma_conn *core;

	svcrdma_pages_reset(rqstp);
	rqstp->rq_xprt_ctxt = NULL;
	if (!call)
		return 0;
	core = &call->conn->core;
	if (!svcrdma_peer_begin_call(call)) {
		hold_copy(call);
		nfsrdma_conn_put(core);
		return 0;
	}

	rqstp->rq_xprt_ctxt = call;
	call->operation = svcrdma_operation_of(call_words(call), call_words_length(call));
	svcrdma_budgets_release_call(call);
	svcrdma_pages_save(&call->saved, rqstp,
			   max_t(u64, call_reply_room(call), core->params.send_inline));
	if (svcrdma_reply_repeat(rqstp))
		return 0;

	trace_nfsrdma_server_dispatch(call, call_length(call));
	WRITE_ONCE(to_transport(xprt)->rpc.last_call, jiffies);
	if (has_gss_credential(call_words(call)))
		WRITE_ONCE(call->conn->rpc.has_had_gss, true);
	svc_xprt_copy_addrs(rqstp, xprt);
	if (svcrdma_deferral_prepare(call, rqstp)) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		return 0;
	}
	svcrdma_arguments_describe(call, &rqstp->rq_arg, rqstp->rq_pages);
	/* Only nfsd's duplicate reply cache reads this. It needs a value that TCP does not use. */
	rqstp->rq_prot = IPPROTO_MAX;
	clear_bit(RQ_LOCAL, &rqstp->rq_flags);
	svcrdma_secure_port(rqstp);
	return rqstp->rq_arg.len;
}

/* The thread that has answered @call ends it, and may then poll for the client's next one. */
static void end_answered(struct svcrdma_call *call)
{
	struct svcrdma_conn *expected = svcrdma_peer_end_answered(call);
	struct svc_pool *pool = call->pool;

	svcrdma_call_put(call);
	if (!expected)
		return;
	if (NFSRDMA_REACHES_POOLS && READ_ONCE(svcrdma_settings.poll_us) &&
	    nfsrdma_busy_poll_pays(&expected->core) && !nfsrdma_nfsd_has_work(pool))
		svcrdma_queue_for_busy_poll(expected, pool);
	nfsrdma_conn_put(&expected->core);
}

/*
 * This is xpo_release_ctxt. It follows each pass of a thread, and the discard of a deferred Call.
 */
void svcrdma_release_ctxt(struct svc_xprt *xprt, void *context)
{
	struct svcrdma_call *call = context;
	struct nfsrdma_conn *core;

	if (!call)
		return;
	core = &call->conn->core;
	if (call->pool)
		end_answered(call);
	else if (!svcrdma_deferral_end(call))
		svcrdma_call_put(call);
	nfsrdma_conn_put(core);
}
