// SPDX-License-Identifier: GPL-2.0
/* Checks each message from a client, in the completion handler, and starts its call. */
#include "server.h"
#include "trace.h"

/* With the connection entered. Takes @call. */
static void call_start(struct call *call)
{
	if (call->reassembly.sink_length)
		read_chunks_fetch(call);
	else if (has_gss_credential(call->body.data))
		order_follow(call);
	else
		call_offer(call);
}

/* Whether the message is no Call, and so must not be answered (RFC 8166, section 4.5). */
static bool take_other(struct call *call, enum nfsrdma_fault fault)
{
	const struct nfsrdma_header *header = &call->header;
	bool ours = header->version == NFSRDMA_VERSION;
	bool reply = (ours && header->type == NFSRDMA_ERROR) ||
		     nfsrdma_body_direction(&call->body) == NFSRDMA_RPC_REPLY;

	if (!reply && fault != NFSRDMA_FAULT_RUNT && !(ours && header->type == NFSRDMA_DONE))
		return false;
	if (fault || !backchannel_receive(call->connection, header, &call->body))
		nfsrdma_log_fault(&call->connection->conn, header->xid,
				  fault ?: NFSRDMA_FAULT_UNEXPECTED);
	return true;
}

/* Returns true if the call has started, and false if the caller still has it. */
static bool take_message(struct call *call)
{
	struct nfsrdma_conn *conn = &call->connection->conn;
	struct nfsrdma_header *header = &call->header;
	enum nfsrdma_fault fault;

	fault = nfsrdma_recv_decode(conn, call->recv, header, &call->body);
	if (take_other(call, fault) || !nfsrdma_take_call(conn, header))
		return false;
	WRITE_ONCE(call->connection->calls_received, call->connection->calls_received + 1);

	fault = fault ?: arguments_plan(call);
	if (fault) {
		nfsrdma_refuse_call(conn, header, fault);
		return false;
	}

	if (!nfsrdma_has_chunks(header) && call->connection->answer.type) {
		WRITE_ONCE(call->connection->last_small_call, jiffies ?: 1);
		if (nfsrdma_is_membership(call->body.data)) {
			membership_answer(call);
			return false;
		}
	}

	call->answered = false;
	call->arrived = ktime_get();
	trace_nfsrdma_server_call(call, call_length(call));
	call_start(call);
	return true;
}

void recv_message(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct call *call = call_get(to_connection(conn), recv);

	this_cpu_inc(server_stats[SERVER_RECEIVES]);
	if (!call) {
		nfsrdma_recv_put(conn, recv);
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		return;
	}

	/* The server never gives a client an rkey to invalidate. */
	if (recv->invalidated)
		nfsrdma_conn_fail(conn, NFSRDMA_WRONG_KEY);
	if (recv->invalidated || !take_message(call))
		call_put(call);
}

/* The work for each page, which many threads can do at once while another polls. */
void recv_polled(struct nfsrdma_conn *conn)
{
	struct connection *connection = to_connection(conn);

	read_chunks_fetch_admitted(connection);
	read_chunks_finish_fetched(connection);
	write_chunks_free_written(connection);
}

/* Takes on the calls that had to wait. Teardown frees those that stay on the lists. */
void recv_resume_work(struct work_struct *work)
{
	struct connection *connection = container_of(work, struct connection, resume_work);
	struct call *call;

	if (!nfsrdma_conn_enter(&connection->conn))
		return;
	write_chunks_send_late(connection);
	/* The credits bound the list, and each call that joins it queues the work again. */
	for (u32 left = connection->conn.params.recv_depth;
	     left && (call = queue_next(connection, CALLS_RESTARTED)); left--)
		call_start(call);
	read_chunks_fetch_admitted(connection);
	nfsrdma_conn_leave(&connection->conn);
}
