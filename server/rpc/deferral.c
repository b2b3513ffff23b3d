// SPDX-License-Identifier: GPL-2.0
/*
 * Brings a deferred Call back through xpo_recvfrom.
 *
 * While rpc.mountd is slow, sunrpc puts a copy of a Call aside. Kernels without xpo_secure_port
 * later replay it without asking the transport, so it would have RQ_SECURE from its thread's
 * previous request, and an unprivileged port could pass for a reserved one.
 *
 * But sunrpc makes no copy if the request has a svc_deferred_req already. So each gets a stub
 * that is too short to be a Call. Whether sunrpc replays the stub or discards it, it then
 * releases our context, and the call starts anew.
 *
 * RPCSEC_GSS Calls must get no stub, as that would pass for proof that they have been verified.
 * nfsd does not ask for their port.
 */
#include "svcrdma.h"
#include "trace.h"

/* The pause after a call's second discard doubles this many times, from 2 s. */
#define MOST_DOUBLINGS	4U

/* In an nfsd thread, just before nfsd gets the call. */
int svcrdma_deferral_prepare(struct svcrdma_call *call, struct svc_rqst *rqstp)
{
	const __be32 *words = call_words(call);
	struct svc_deferred_req *stub = call->stub;

	if (NFSRDMA_REPLAY_CHECKS_PORT || has_gss_credential(words))
		return 0;

	if (!stub) {
		stub = kzalloc(struct_size(stub, args, 1), GFP_KERNEL);
		if (!stub)
			return -ENOMEM;
		stub->handle.owner = rqstp->rq_server;
		stub->addr = rqstp->rq_addr;
		stub->addrlen = rqstp->rq_addrlen;
		stub->argslen = 1;
		call->stub = stub;
	}
	stub->args[0] = words[0];
	call->stub_lent = true;
	rqstp->rq_deferred = stub;
	return 0;
}

/* The call is answered. Takes the stub back, which sunrpc would free. */
void svcrdma_deferral_cancel(struct svcrdma_call *call, struct svc_rqst *rqstp)
{
	if (call->stub_lent)
		rqstp->rq_deferred = NULL;
	call->stub_lent = false;
}

/*
 * sunrpc keeps only so many, and discards one for each further. A call that came straight back
 * every time would evict the next, and they would keep all nfsd threads waiting for mountd.
 */
static void restart(struct svcrdma_call *call, bool discarded)
{
	struct svcrdma_conn *conn = call->conn;

	trace_nfsrdma_server_restart(call, call_length(call));
	svcrdma_call_rewind(call);
	if (!discarded || !call->discards++) {
		svcrdma_queue_resume(call, CALLS_RESTARTED);
		return;
	}
	call->restart_due = jiffies + (2 * HZ << min(call->discards - 2, MOST_DOUBLINGS));
	spin_lock(&conn->lock);
	list_add_tail(&call->node, &conn->lists[CALLS_DISCARDED]);
	spin_unlock(&conn->lock);
}

/* From xpo_release_ctxt, after which sunrpc frees a lent stub. Returns true if it takes @call. */
bool svcrdma_deferral_end(struct svcrdma_call *call)
{
	struct nfsrdma_conn *core = &call->conn->core;
	struct svc_deferred_req *stub = call->stub;

	if (!call->stub_lent)
		return false;
	call->stub_lent = false;
	call->stub = NULL;

	/* sunrpc sets ->revisit and ->xprt as it defers, and clears ->xprt as it replays. */
	if (!stub->handle.revisit || !nfsrdma_conn_enter(core))
		return false;
	restart(call, stub->xprt);
	nfsrdma_conn_leave(core);
	return true;
}

/* At each tick. */
void svcrdma_deferral_tick(struct svcrdma_conn *conn)
{
	struct svcrdma_call *call, *next;
	LIST_HEAD(due);

	if (list_empty(&conn->lists[CALLS_DISCARDED]))
		return;
	spin_lock(&conn->lock);
	list_for_each_entry_safe(call, next, &conn->lists[CALLS_DISCARDED], node)
		if (time_after_eq(jiffies, call->restart_due))
			list_move_tail(&call->node, &due);
	spin_unlock(&conn->lock);

	list_for_each_entry_safe(call, next, &due, node)
		svcrdma_queue_resume(call, CALLS_RESTARTED);
}
