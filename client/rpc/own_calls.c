// SPDX-License-Identifier: GPL-2.0
/*
 * Calls that the transport makes for itself: NULLs to the RPCs' program, and a trunk's membership
 * Calls. The senders need transport->send_mutex, and return errors as xprtrdma_call_marshal() does.
 */
#include "request.h"

/* A probe measures a path's rate with this many Calls in a row, if there are credits for them. */
#define TRAIN_CALLS	16
/*
 * Each of those Calls has about this many bytes, so that it fills at least one packet of the
 * largest size.
 */
#define TRAIN_CALL_SIZE	(5U * SZ_1K)

/*
 * Composes a Call that consists of @words and then @padding zeroes. The caller has set up the
 * header in conn->rpc.outgoing.
 */
static struct nfsrdma_sendbuf *compose(struct xprtrdma_conn *conn, __be32 *words, u32 length,
				       u32 padding)
{
	struct xdr_buf call = { .head = { { words, length } }, .len = length };
	struct page *zeroes[] = { ZERO_PAGE(0), ZERO_PAGE(0) };
	struct nfsrdma_sendbuf *sendbuf;
	int error;

	call.pages = zeroes;
	call.page_len = padding;
	call.len += padding;
	sendbuf = nfsrdma_sendbuf_begin(&conn->core, conn->rpc.outgoing);
	if (IS_ERR(sendbuf))
		return sendbuf;
	error = nfsrdma_sendbuf_append(&conn->core, sendbuf, &call, 0, call.len) ?:
		nfsrdma_sendbuf_map(&conn->core, sendbuf);
	if (!error)
		return sendbuf;
	nfsrdma_sendbuf_put(&conn->core, sendbuf);
	return ERR_PTR(error);
}

/*
 * Returns the padding that makes a Call of @length bytes as large as @size. No procedure returns
 * much without a file handle. But a Reply returns each segment of an unused Write chunk (RFC 8166,
 * 4.3.2), so a long list of empty ones makes the Reply as large too. Other servers need not take
 * more than 16 segments (RFC 8267, 6.4.2), so only ours gets that list.
 */
static u32 enlarge(struct xprtrdma_conn *conn, u32 length, u32 size)
{
	static const struct nfsrdma_segment empty;
	struct nfsrdma_header *header = conn->rpc.outgoing;
	struct nfsrdma_chunk *chunk;

	if (size && conn->core.peer_is_ours) {
		u32 room = min(size, conn->core.params.recv_inline) - length;

		chunk = nfsrdma_add_write_chunk(header);
		room -= nfsrdma_header_size(header);
		for (u32 left = room / NFSRDMA_SEGMENT_SIZE; left; left--)
			nfsrdma_add_segment(header, chunk, &empty);
	}
	return nfsrdma_excess(size, nfsrdma_header_size(header) + length);
}

/* Gives the Call in @words an XID, and sends it. The caller holds a credit. */
static int marshal_and_post(struct xprtrdma_conn *conn, enum request_kind kind, __be32 *words,
			    u32 length, u32 size)
{
	struct xprtrdma_request *request;
	struct nfsrdma_sendbuf *sendbuf;
	LIST_HEAD(chains);

	/*
	 * sunrpc counts its XIDs up, so an XID half the range away is far from all that are in use.
	 */
	words[0] = (__force __be32)(READ_ONCE(conn->transport->xprt.xid) + (u32)BIT(31) +
				    conn->rpc.own_calls++);
	request = xprtrdma_request_get(conn, words[0], kind);
	if (!request)
		return -ENOMEM;
	nfsrdma_header_init(conn->rpc.outgoing, be32_to_cpu(request->xid), NFSRDMA_MSG);
	sendbuf = compose(conn, words, length, enlarge(conn, length, size));
	if (IS_ERR(sendbuf)) {
		xprtrdma_request_put(request);
		return PTR_ERR(sendbuf);
	}
	request->sendbuf = sendbuf;
	request->state = REQUEST_FENCED;
	request->timeout = xprtrdma_deadline_for_own_call(conn->transport);
	spin_lock(conn_table_lock(conn));
	xprtrdma_request_enter(request, NULL);
	spin_unlock(conn_table_lock(conn));
	xprtrdma_call_post(request, &chains);
	return 0;
}

/* Sends a Call of our own, padded to @size bytes unless that is zero. */
static int send_own(struct xprtrdma_conn *conn, enum request_kind kind, __be32 *words, u32 length,
		    u32 size)
{
	int error;

	if (!nfsrdma_conn_enter(&conn->core))
		return -ENOTCONN;
	error = xprtrdma_call_take_credit(conn, false);
	if (!error) {
		error = marshal_and_post(conn, kind, words, length, size);
		if (error)
			nfsrdma_cancel_call(&conn->core);
	}
	nfsrdma_conn_leave(&conn->core);
	return error;
}

/* Sends a NULL Call. Its procedure, credential and verifier are all zero. */
static int send_null(struct xprtrdma_conn *conn, u32 size)
{
	const struct xprtrdma_server *server = &conn->transport->server;
	__be32 call[NFSRDMA_MIN_CALL / XDR_UNIT] = {
		0, cpu_to_be32(NFSRDMA_RPC_CALL), cpu_to_be32(RPC_VERSION),
		cpu_to_be32(READ_ONCE(server->program)), cpu_to_be32(READ_ONCE(server->version)),
	};

	return send_own(conn, REQUEST_NULL_CALL, call, sizeof(call), size);
}

int xprtrdma_null_send(struct xprtrdma_conn *conn)
{
	return send_null(conn, 0);
}

/* Sends large NULL Calls, one right after the other. Returns the KiB that they hold. */
u32 xprtrdma_null_send_train(struct xprtrdma_conn *conn)
{
	u32 size = min(TRAIN_CALL_SIZE, conn->core.params.send_inline), count = 0;

	while (count < TRAIN_CALLS && !send_null(conn, size))
		count++;
	return count * size / SZ_1K;
}

static void list_members(struct nfsrdma_members *members, struct list_head *conns)
{
	struct xprtrdma_conn *conn;

	list_for_each_entry(conn, conns, node)
		if (!nfsrdma_conn_failed(&conn->core) &&
		    !WARN_ON_ONCE(members->count == ARRAY_SIZE(members->serials)))
			members->serials[members->count++] = conn->serial;
}

/* Tells the server which connections still belong to the trunk. */
int xprtrdma_membership_send(struct xprtrdma_conn *conn)
{
	struct xprtrdma_xprt *transport = conn->transport;
	struct nfsrdma_membership membership = {
		.newest = transport->serial,
		.paths_down = READ_ONCE(transport->server.paths_down),
	};
	/*
	 * The count is read before the members are listed, so that a connection which fails
	 * meanwhile calls for another membership Call.
	 */
	unsigned int losses = READ_ONCE(transport->rpc.losses);
	__be32 call[(NFSRDMA_MIN_CALL + sizeof(membership)) / XDR_UNIT];
	int error;

	lockdep_assert_held(&transport->send_mutex);
	/* Pairs with the lock under which a failed connection's Calls are counted as lost. */
	smp_rmb();
	list_members(&membership.members, &transport->conns);
	list_members(&membership.members, &transport->attempts);

	error = send_own(conn, REQUEST_MEMBERSHIP, call,
			 nfsrdma_membership_encode(&membership, 0, call), 0);
	if (error)
		return error;
	WRITE_ONCE(conn->rpc.losses_told, losses);
	WRITE_ONCE(conn->rpc.membership_sent, ktime_get());
	WRITE_ONCE(conn->rpc.wants_membership, false);
	return 0;
}

/*
 * Whether a membership Call has to come before the next RPC's, as another connection has ended with
 * Calls unanswered. The server must end that connection too, before it sees a copy of one of those
 * Calls, or any newer Call. The caller needs no lock.
 */
bool xprtrdma_membership_fence_is_due(const struct xprtrdma_conn *conn)
{
	const struct xprtrdma_xprt *transport = conn->transport;

	return transport_trunk(transport) &&
	       unlikely(!READ_ONCE(conn->rpc.membership_sent) ||
			READ_ONCE(conn->rpc.losses_told) != READ_ONCE(transport->rpc.losses));
}

/* Sends that membership Call if it is due. */
int xprtrdma_membership_fence(struct xprtrdma_conn *conn)
{
	return xprtrdma_membership_fence_is_due(conn) ? xprtrdma_membership_send(conn) : 0;
}

/*
 * Takes the Reply to a membership Call, in the completion handler and with the table's lock.
 * Returns false if it is malformed.
 */
bool xprtrdma_membership_note_reply(const struct xprtrdma_request *membership)
{
	struct xprtrdma_xprt *transport = membership->conn->transport;
	struct nfsrdma_membership_result *result = &transport->rpc.membership_result;
	struct xprtrdma_conn *conn;
	bool sound;

	sound = nfsrdma_membership_result_decode(result, &membership->info.body);
	if (!sound)
		memset(result, 0, sizeof(*result));
	transport->rpc.has_membership_result = true;
	xprtrdma_deadline_vouch(membership, result->held_calls);
	list_for_each_entry(conn, &transport->conns, node)
		if (nfsrdma_is_member(&result->lost, conn->serial))
			nfsrdma_conn_fail(&conn->core, NFSRDMA_PEER_LEFT_PATH);
	return sound;
}

/*
 * Copies the latest membership Call's result, and returns true, unless that has been taken already.
 */
bool xprtrdma_membership_take_result(struct xprtrdma_xprt *transport,
				     struct nfsrdma_membership_result *result)
{
	bool fresh;

	spin_lock(&transport->xprt.queue_lock);
	fresh = transport->rpc.has_membership_result;
	/*
	 * A result that withholds the server's rails is skipped. The server withholds them from a
	 * trunk that no export has admitted yet, but the mount's other transports may know them.
	 */
	fresh &= !(transport->rpc.membership_result.flags & NFSRDMA_RAILS_WITHHELD);
	if (fresh)
		*result = transport->rpc.membership_result;
	transport->rpc.has_membership_result = false;
	spin_unlock(&transport->xprt.queue_lock);
	return fresh;
}
