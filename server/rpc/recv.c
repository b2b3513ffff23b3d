// SPDX-License-Identifier: GPL-2.0
/* Checks each message from a client, in the completion handler, and starts it if it is a Call. */
#include <nfsrdma/poll.h>

#include "call.h"
#include "trace.h"

/*
 * Returns true if the message is no Call, and so must not be answered (RFC 8166, section 4.5). A
 * Reply to a callback is delivered, and anything else is logged.
 */
static bool take_other(struct svcrdma_call *call, enum nfsrdma_fault fault)
{
	const struct nfsrdma_header *header = &call->header;
	bool ours = header->version == NFSRDMA_VERSION;
	bool reply = (ours && header->type == NFSRDMA_ERROR) ||
		     nfsrdma_body_direction(&call->body) == NFSRDMA_RPC_REPLY;

	if (!reply && fault != NFSRDMA_FAULT_RUNT && !(ours && header->type == NFSRDMA_DONE))
		return false;
	if (fault || !svcrdma_backchannel_receive(call->conn, header, &call->body))
		nfsrdma_log_fault(&call->conn->core, header->xid,
				  fault ?: NFSRDMA_FAULT_UNEXPECTED);
	return true;
}

static void answer_membership(struct svcrdma_call *call)
{
	struct nfsrdma_sendbuf *reply;

	reply = svcrdma_membership_answer(call->conn, &call->header, &call->body);
	if (!reply)
		return;
	svcrdma_call_release_recv(call);
	svcrdma_send_reply(call->conn, &call->header, NULL, reply);
}

/*
 * Returns true if the message is a sound Call for nfsd. If not, this has answered, dropped or
 * passed on the message itself.
 */
static bool check_message(struct svcrdma_call *call)
{
	struct nfsrdma_header *header = &call->header;
	struct svcrdma_conn *conn = call->conn;
	enum nfsrdma_fault fault;

	fault = nfsrdma_recv_decode(&conn->core, call->recv, header, &call->body);
	svcrdma_call_move(call, CALL_RECEIVED);
	/* The server never gives a client an rkey to invalidate. */
	if (call->recv->invalidated) {
		nfsrdma_conn_fail(&conn->core, NFSRDMA_WRONG_KEY);
		return false;
	}
	if (take_other(call, fault) || !nfsrdma_take_call(&conn->core, header))
		return false;
	WRITE_ONCE(conn->rpc.calls_received, conn->rpc.calls_received + 1);

	fault = fault ?: svcrdma_arguments_plan(call);
	if (fault) {
		nfsrdma_refuse_call(&conn->core, header, fault);
		return false;
	}

	if (!nfsrdma_has_chunks(header) && conn_is_trunked(conn)) {
		WRITE_ONCE(conn->rpc.last_small_call, jiffies ?: 1);
		if (nfsrdma_is_membership(call->body.data)) {
			answer_membership(call);
			return false;
		}
	}
	return true;
}

void svcrdma_receive(struct nfsrdma_conn *core, struct nfsrdma_recv *recv)
{
	struct svcrdma_call *call = svcrdma_call_get(to_conn(core), recv);

	this_cpu_inc(svcrdma_stats[STAT_RECEIVES]);
	if (!call) {
		nfsrdma_recv_put(core, recv);
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		return;
	}
	if (!check_message(call)) {
		svcrdma_call_put(call);
		return;
	}
	call->arrived = nfsrdma_poll_arrival(core);
	call->ready = call->arrived;
	trace_nfsrdma_server_call(call, call_length(call));
	svcrdma_call_start(call);
}
