// SPDX-License-Identifier: GPL-2.0
/* xpo_recvfrom and xpo_release_ctxt: gives an nfsd thread a whole call, and takes it back. */
#include "server.h"
#include "trace.h"

/* A copy waits for its original without its chunk data, and then starts anew, if it still can. */
static void hold_copy(struct call *call)
{
	struct nfsrdma_conn *conn = &call->connection->conn;

	if (!nfsrdma_conn_enter(conn)) {
		call_put(call);
		return;
	}
	trace_nfsrdma_server_restart(call, call_length(call));
	call_rewind(call);
	duplicates_hold(call);
	nfsrdma_conn_leave(conn);
}

/* Returns a call, with a reference to its connection, or NULL. */
static struct call *take_call(struct svc_xprt *xprt)
{
	struct connection *connection;
	struct call *call = NULL;

	connection = queue_take_turn(to_transport(xprt), &call);
	/* Before the poll, so that other threads can serve the trunk's other connections. */
	svc_xprt_received(xprt);
	if (call || !connection)
		return call;

	if (nfsrdma_conn_enter(&connection->conn)) {
		nfsrdma_poll(&connection->conn);
		nfsrdma_conn_leave(&connection->conn);
	}
	call = queue_end_poll(connection);
	if (!call)
		nfsrdma_conn_put(&connection->conn);
	return call;
}

int dispatch_call(struct svc_rqst *rqstp)
{
	struct svc_xprt *xprt = rqstp->rq_xprt;
	struct call *call = take_call(xprt);
	struct nfsrdma_conn *conn;

	pages_reset(rqstp);
	rqstp->rq_xprt_ctxt = NULL;
	if (!call)
		return 0;
	conn = &call->connection->conn;
	if (!duplicates_enter(call)) {
		hold_copy(call);
		nfsrdma_conn_put(conn);
		return 0;
	}

	rqstp->rq_xprt_ctxt = call;
	budget_release_call(call);
	pages_save(call, rqstp);
	if (reply_repeat(rqstp))
		return 0;

	trace_nfsrdma_server_dispatch(call, call_length(call));
	WRITE_ONCE(to_transport(xprt)->last_call, call->dispatched);
	if (has_gss_credential(call_words(call)))
		WRITE_ONCE(call->connection->has_had_gss, true);
	svc_xprt_copy_addrs(rqstp, xprt);
	if (deferral_prepare(call, rqstp)) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		return 0;
	}
	arguments_describe(call, &rqstp->rq_arg, rqstp->rq_pages);
	/* Only the DRC looks at this, and it needs a value that TCP does not use. */
	rqstp->rq_prot = IPPROTO_MAX;
	clear_bit(RQ_LOCAL, &rqstp->rq_flags);
	secure_mark(rqstp);
	return rqstp->rq_arg.len;
}

/* After every pass of a thread, or when a deferred call is discarded. */
void dispatch_release(struct svc_xprt *xprt, void *context)
{
	struct call *call = context;
	struct nfsrdma_conn *conn;

	if (!call)
		return;
	conn = &call->connection->conn;
	if (!deferral_end(call))
		call_put(call);
	nfsrdma_conn_put(conn);
}
