// SPDX-License-Identifier: GPL-2.0
/* Checks each message from a client, in the completion handler, and starts and ends calls. */
#include "server.h"

static void destroy_call(struct nfsrdma_conn *conn, void *object)
{
	struct call *call = object;

	kfree(call->stub);
}

const struct nfsrdma_pool_type call_type = {
	.size = sizeof(struct call),
	.destroy = destroy_call,
};

static struct call *call_get(struct connection *connection, struct nfsrdma_recv *recv)
{
	struct call *call = nfsrdma_pool_get(&connection->calls);

	if (call) {
		memset(&call->fresh, 0, sizeof(call->fresh));
		call->connection = connection;
		call->recv = recv;
		/* Until it turns out to be a Call, it owes nobody a Reply. */
		call->answered = true;
	}
	return call;
}

/* Gives up all but the message itself, so that the call can start again. May sleep. */
void call_rewind(struct call *call)
{
	rqst_forget_pages(call);
	pull_release(call);
	budget_release_call(call);
	duplicates_leave(call);
}

/* The one end of every call, answered or not, before or after teardown. */
void call_put(struct call *call)
{
	struct connection *connection = call->connection;

	/* Nothing else makes a client send it again soon, and NFSv4 requires it (RFC 8881, 2.9.2). */
	if (!call->answered && !nfsrdma_conn_failed(&connection->conn))
		nfsrdma_conn_fail(&connection->conn, NFSRDMA_CALL_DROPPED);
	call_rewind(call);
	if (call->recv)
		nfsrdma_recv_put(&connection->conn, call->recv);
	nfsrdma_pool_put(&connection->calls, call);
}

/* With the connection entered. Takes a whole @call to nfsd, once its Reply has room. */
void call_offer(struct call *call)
{
	if (budget_admit(call, OUTBOUND, call_reply_room(call), has_gss_credential(call_words(call))))
		connection_offer(call);
}

/* With the connection entered. Takes @call. */
void call_start(struct call *call)
{
	if (call->layout.sink_length)
		pull_request(call);
	else if (has_gss_credential(call->body.data))
		pull_follow(call);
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
	if (fault || !callback_receive(call->connection, header, &call->body))
		nfsrdma_log_fault(&call->connection->conn, header->xid,
				  fault ?: NFSRDMA_FAULT_UNEXPECTED);
	return true;
}

/* Returns whether the call has gone on its way. */
static bool take_message(struct call *call)
{
	struct nfsrdma_conn *conn = &call->connection->conn;
	struct nfsrdma_header *header = &call->header;
	enum nfsrdma_fault fault;

	fault = nfsrdma_recv_decode(conn, call->recv, header, &call->body);
	if (take_other(call, fault) || !nfsrdma_take_call(conn, header))
		return false;

	fault = fault ?: arguments_lay_out(call);
	if (fault) {
		nfsrdma_refuse_call(conn, header, fault);
		return false;
	}

	call->answered = false;
	call->arrived = ktime_get();
	call_start(call);
	return true;
}

void call_receive(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct call *call = call_get(to_connection(conn), recv);

	this_cpu_inc(server_stats[SERVER_RECEIVES]);
	if (!call) {
		nfsrdma_recv_put(conn, recv);
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		return;
	}

	/* No client has any business with a key of ours. */
	if (recv->invalidated)
		nfsrdma_conn_fail(conn, NFSRDMA_WRONG_KEY);
	if (recv->invalidated || !take_message(call))
		call_put(call);
}
