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
#include "call.h"
#include "trace.h"

/*
 * After its second discard a Call backs off for 2 s. Further discards double that, up to this many
 * times.
 */
#define MOST_DOUBLINGS	4U

/*
 * Gives sunrpc the Call's placeholder for a deferred request, so that sunrpc makes no copy of its
 * own. Only some kernels need that. An nfsd thread calls this just before nfsd gets the Call.
 */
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

/*
 * Takes the placeholder for a deferred request back from an answered Call, as sunrpc would
 * otherwise free it.
 */
void svcrdma_deferral_cancel(struct svcrdma_call *call, struct svc_rqst *rqstp)
{
	if (call->stub_lent)
		rqstp->rq_deferred = NULL;
	call->stub_lent = false;
}

/*
 * Starts a deferred Call again. sunrpc holds a limited number of deferred requests, and discards
 * one for each further one. A discarded Call that always came straight back would evict the next,
 * and together they would keep all nfsd threads waiting for mountd. So a Call backs off from its
 * second discard on.
 */
static void restart(struct svcrdma_call *call, bool discarded)
{
	trace_nfsrdma_server_restart(call, call_length(call));
	svcrdma_call_rewind(call);
	if (!discarded || !call->discards++) {
		svcrdma_waiting_resume(call, CALL_RESTARTING);
		return;
	}
	call->restart_due = jiffies + (2 * HZ << min(call->discards - 2, MOST_DOUBLINGS));
	svcrdma_waiting_add(call, CALL_BACKING_OFF);
}

/*
 * This runs in xpo_release_ctxt, after which sunrpc frees any svc_deferred_req that we gave it.
 * Returns true if the Call was deferred, and has been taken to start again.
 */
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
