// SPDX-License-Identifier: GPL-2.0
/* Checks each message from a client, in the completion handler, and starts its call. */
#include "svcrdma.h"
#include "trace.h"

/* With the connection entered. Takes @call. */
static void call_start(struct svcrdma_call *call)
{
	if (call->reassembly.sink_length)
		svcrdma_read_chunks_fetch(call);
	else if (has_gss_credential(call->body.data))
		svcrdma_order_follow(call);
	else
		svcrdma_call_offer(call);
}

/* Whether the message is no Call, and so must not be answered (RFC 8166, section 4.5). */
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

/* Returns true if the call has started, and false if the caller still has it. */
static bool take_message(struct svcrdma_call *call)
{
	struct nfsrdma_conn *core = &call->conn->core;
	struct nfsrdma_header *header = &call->header;
	enum nfsrdma_fault fault;

	fault = nfsrdma_recv_decode(core, call->recv, header, &call->body);
	if (take_other(call, fault) || !nfsrdma_take_call(core, header))
		return false;
	WRITE_ONCE(call->conn->calls_received, call->conn->calls_received + 1);

	fault = fault ?: svcrdma_arguments_plan(call);
	if (fault) {
		nfsrdma_refuse_call(core, header, fault);
		return false;
	}

	if (!nfsrdma_has_chunks(header) && call->conn->answer.type) {
		WRITE_ONCE(call->conn->last_small_call, jiffies ?: 1);
		if (nfsrdma_is_membership(call->body.data)) {
			svcrdma_membership_answer(call);
			return false;
		}
	}

	call->answered = false;
	call->arrived = ktime_get();
	trace_nfsrdma_server_call(call, call_length(call));
	call_start(call);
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

	/* The server never gives a client an rkey to invalidate. */
	if (recv->invalidated)
		nfsrdma_conn_fail(core, NFSRDMA_WRONG_KEY);
	if (recv->invalidated || !take_message(call))
		svcrdma_call_put(call);
}

/* The work for each page, which many threads can do at once while another polls. */
void svcrdma_calls_advance(struct nfsrdma_conn *core)
{
	struct svcrdma_conn *conn = to_conn(core);

	svcrdma_read_chunks_fetch_admitted(conn);
	svcrdma_read_chunks_finish_fetched(conn);
	svcrdma_send_free_written(conn);
}

/* Takes on the calls that had to wait. Teardown frees those that stay on the lists. */
void svcrdma_calls_resume_work(struct work_struct *work)
{
	struct svcrdma_conn *conn = container_of(work, struct svcrdma_conn, resume_work);
	struct svcrdma_call *call;

	if (!nfsrdma_conn_enter(&conn->core))
		return;
	svcrdma_send_postponed(conn);
	/* The credits bound the list, and each call that joins it queues the work again. */
	for (u32 left = conn->core.params.recv_depth;
	     left && (call = svcrdma_queue_next(conn, CALLS_RESTARTED)); left--)
		call_start(call);
	svcrdma_read_chunks_fetch_admitted(conn);
	nfsrdma_conn_leave(&conn->core);
}
