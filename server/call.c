// SPDX-License-Identifier: GPL-2.0
/* Checks each message from a client, in the completion handler, and ends each call. */
#include "server.h"

/*
 * nfsd misreads a WRITE whose data starts inside one of the argument pages. Fewer bytes
 * than this after a Read chunk cannot hold a second one.
 */
#define MAX_TRAILER	36U

const struct nfsrdma_pool_type call_type = {
	.size = sizeof(struct call),
};

static struct call *call_get(struct connection *connection, struct nfsrdma_recv *recv)
{
	struct call *call = nfsrdma_pool_get(&connection->calls);

	if (call) {
		memset(call, 0, offsetof(struct call, saved));
		call->connection = connection;
		call->recv = recv;
		/* Until it turns out to be a Call, it owes nobody a Reply. */
		call->answered = true;
	}
	return call;
}

/* The one end of every call, answered or not, before or after teardown. */
void call_put(struct call *call)
{
	struct connection *connection = call->connection;

	if (!call->answered)
		nfsrdma_drop_call(&connection->conn);
	rqst_forget_pages(call);
	if (call->recv)
		nfsrdma_recv_put(&connection->conn, call->recv);
	if (call->pulling)
		pull_release(call);
	nfsrdma_pool_put(&connection->calls, call);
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

/*
 * Older kernels copy the head of a GSS handshake into a single page, as TCP's is never
 * larger. So such a Call goes through a sink, which rqst.c presents page by page.
 */
static enum nfsrdma_fault limit_head(struct call *call)
{
	struct nfsrdma_layout *layout = &call->layout;
	u32 length = call->body.length;

	if (layout->kept <= PAGE_SIZE || !is_null_procedure(call->body.data))
		return NFSRDMA_FAULT_NONE;
	if (layout->form != NFSRDMA_FORM_INLINE)
		return NFSRDMA_FAULT_POSITION;

	layout->form = NFSRDMA_FORM_LONG;
	layout->kept = 0;
	layout->sink_length = xdr_align_size(length);
	layout->piece_count = 1;
	layout->pieces[0] = (struct nfsrdma_piece){ .length = length, .pad = nfsrdma_pad(length) };
	return NFSRDMA_FAULT_NONE;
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

	fault = fault ?: nfsrdma_lay_out(&call->layout, header, call->body.length, MAX_TRAILER) ?:
		limit_head(call);
	if (fault) {
		nfsrdma_refuse_call(conn, header, fault);
		return false;
	}

	call->answered = false;
	call->arrived = ktime_get();
	if (call->layout.form != NFSRDMA_FORM_INLINE)
		pull_request(call);
	else if (has_gss_credential(call->body.data))
		pull_follow(call);
	else
		connection_offer(call);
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
