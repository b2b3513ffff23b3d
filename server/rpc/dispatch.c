// SPDX-License-Identifier: GPL-2.0
/* xpo_recvfrom and xpo_release_ctxt: gives an nfsd thread a whole call, and takes it back. */
#include "svcrdma.h"
#include "trace.h"

/* A copy waits for its original without its chunk data, and then starts anew, if it still can. */
static void hold_copy(struct svcrdma_call *call)
{
	struct nfsrdma_conn *core = &call->conn->core;

	if (!nfsrdma_conn_enter(core)) {
		svcrdma_call_put(call);
		return;
	}
	trace_nfsrdma_server_restart(call, call_length(call));
	svcrdma_call_rewind(call);
	svcrdma_duplicates_hold(call);
	nfsrdma_conn_leave(core);
}

/* Returns a call, with a reference to its connection, or NULL. */
static struct svcrdma_call *take_call(struct svc_xprt *xprt)
{
	struct svcrdma_conn *conn;
	struct svcrdma_call *call = NULL;

	conn = svcrdma_queue_take_turn(to_transport(xprt), &call);
	/* Before the poll, so that other threads can serve the trunk's other connections. */
	svc_xprt_received(xprt);
	if (call || !conn)
		return call;

	if (nfsrdma_conn_enter(&conn->core)) {
		nfsrdma_poll(&conn->core);
		nfsrdma_conn_leave(&conn->core);
	}
	call = svcrdma_queue_end_poll(conn);
	if (!call)
		nfsrdma_conn_put(&conn->core);
	return call;
}

int svcrdma_recvfrom(struct svc_rqst *rqstp)
{
	struct svc_xprt *xprt = rqstp->rq_xprt;
	struct svcrdma_call *call = take_call(xprt);
	struct nfsrdma_conn *core;

	svcrdma_pages_reset(rqstp);
	rqstp->rq_xprt_ctxt = NULL;
	if (!call)
		return 0;
	core = &call->conn->core;
	if (!svcrdma_duplicates_enter(call)) {
		hold_copy(call);
		nfsrdma_conn_put(core);
		return 0;
	}

	rqstp->rq_xprt_ctxt = call;
	svcrdma_budget_release_call(call);
	svcrdma_pages_save(call, rqstp);
	if (svcrdma_reply_repeat(rqstp))
		return 0;

	trace_nfsrdma_server_dispatch(call, call_length(call));
	WRITE_ONCE(to_transport(xprt)->last_call, call->dispatched);
	if (has_gss_credential(call_words(call)))
		WRITE_ONCE(call->conn->has_had_gss, true);
	svc_xprt_copy_addrs(rqstp, xprt);
	if (svcrdma_deferral_prepare(call, rqstp)) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		return 0;
	}
	svcrdma_arguments_describe(call, &rqstp->rq_arg, rqstp->rq_pages);
	/* Only the DRC looks at this, and it needs a value that TCP does not use. */
	rqstp->rq_prot = IPPROTO_MAX;
	clear_bit(RQ_LOCAL, &rqstp->rq_flags);
	svcrdma_secure_port(rqstp);
	return rqstp->rq_arg.len;
}

/* After every pass of a thread, or when a deferred call is discarded. */
void svcrdma_release_ctxt(struct svc_xprt *xprt, void *context)
{
	struct svcrdma_call *call = context;
	struct nfsrdma_conn *core;

	if (!call)
		return;
	core = &call->conn->core;
	if (!svcrdma_deferral_end(call))
		svcrdma_call_put(call);
	nfsrdma_conn_put(core);
}
