// SPDX-License-Identifier: GPL-2.0
/* Checks each message from the server, in the completion handler, and finds its request. */
#include "request.h"
#include "trace.h"

/* Whether @chunk is what we offered for @sgl, filled in order. */
static bool was_offered(const struct nfsrdma_header *header, const struct nfsrdma_chunk *chunk,
			struct nfsrdma_sgl *sgl)
{
	const struct nfsrdma_segment *segment = &header->segments[chunk->first];
	const struct nfsrdma_segment *end = segment + chunk->count;
	bool cut_short = false;
	struct nfsrdma_mr *mr;

	list_for_each_entry(mr, &sgl->mrs, node) {
		if (segment == end)
			break;
		if (segment->length && (cut_short || segment->length > mr->segment.length))
			return false;
		cut_short |= segment->length < mr->segment.length;
		segment++;
	}
	return segment == end;
}

/* Whether RPC or NFS, whose results all start with a status, reports an error (RFC 5531). */
static bool reports_error(const struct nfsrdma_body *body)
{
	enum { REPLY_STATUS = 2, VERIFIER_LENGTH = 4, VERIFIER };
	const __be32 *words = body->data;
	u32 count = body->length / XDR_UNIT, status;

	if (count <= VERIFIER_LENGTH || words[REPLY_STATUS])
		return true;
	status = VERIFIER + XDR_QUADLEN(min(be32_to_cpu(words[VERIFIER_LENGTH]), body->length));
	return status + 1 >= count || words[status] || words[status + 1];
}

/*
 * The inline part must end with the payload's length word, or the decoder would shift what
 * follows into the data. Servers of RFC 5666's time leave the pad there, which is cut off.
 */
static bool ends_at_payload(struct nfsrdma_body *body, u32 placed)
{
	for (u32 pad = 0; pad <= XDR_UNIT && body->length >= pad + XDR_UNIT; pad += XDR_UNIT) {
		u32 end = round_down(body->length, XDR_UNIT) - pad;
		u32 length = be32_to_cpup(body->data + end - XDR_UNIT);

		if (length && length <= placed && placed - length < XDR_UNIT) {
			body->length = end;
			return true;
		}
	}
	return false;
}

/* Whether a result ends with anything but the length word of an empty payload. */
static bool ends_with_data(const struct nfsrdma_body *body)
{
	const __be32 *words = body->data;

	return !reports_error(body) && words[body->length / XDR_UNIT - 1];
}

static enum nfsrdma_fault check_chunks(const struct xprtrdma_request *request,
				       const struct nfsrdma_header *header, struct reply_info *info)
{
	bool nomsg = header->type == NFSRDMA_NOMSG;
	enum nfsrdma_chunk_type offer = request->plan.reply;
	u32 in_reply_chunk = header->has_reply ? header->reply.length : 0;
	const struct nfsrdma_chunk *chunk = nomsg ? &header->reply : header->write;

	if (header->type == NFSRDMA_ERROR)
		return header->error == NFSRDMA_ERR_VERS ? NFSRDMA_FAULT_ERR_VERS :
							   NFSRDMA_FAULT_ERR_CHUNK;

	if (header->read_count || header->write_count != (offer == NFSRDMA_PAYLOAD_CHUNK) ||
	    nomsg != !!in_reply_chunk || (nomsg && offer != NFSRDMA_WHOLE_CHUNK))
		return NFSRDMA_FAULT_NOT_OFFERED;
	if (!nomsg && !header->write_count)
		return NFSRDMA_FAULT_NONE;
	if (!was_offered(header, chunk, request->reply_sgl))
		return NFSRDMA_FAULT_NOT_OFFERED;

	/*
	 * illumos returns a failed READ's Write chunk with the lengths that we offered, so those
	 * are ignored after an error.
	 */
	info->placed = nomsg || !reports_error(&info->body) ? chunk->length : 0;
	if (!nomsg && info->placed && !ends_at_payload(&info->body, info->placed))
		return NFSRDMA_FAULT_NOT_OFFERED;
	info->data_inline = !nomsg && !info->placed && ends_with_data(&info->body);
	return NFSRDMA_FAULT_NONE;
}

static void bad_reply(struct xprtrdma_conn *conn, u32 xid, enum nfsrdma_fault fault)
{
	transport_count(conn->transport, STAT_BAD_REPLIES, 1);
	nfsrdma_log_fault(&conn->core, xid, fault);
}

/* Returns the request that awaits a Reply with this @xid, or NULL. */
static struct xprtrdma_request *find_unanswered(struct xprtrdma_conn *conn, u32 xid)
{
	struct xprtrdma_request *request = xprtrdma_request_find(conn, cpu_to_be32(xid));

	if (request && READ_ONCE(request->posted) && !request_is_answered(request))
		return request;
	conn->transport->xprt.stat.bad_xids++;
	return NULL;
}

static enum nfsrdma_fault check_reply(struct xprtrdma_request *request)
{
	struct xprtrdma_conn *conn = request->conn;
	enum nfsrdma_fault fault;

	/* A NULL of our own only has to be answered, whatever the server makes of it. */
	if (request->kind == REQUEST_NULL_CALL)
		return NFSRDMA_FAULT_NONE;
	fault = check_chunks(request, conn->rpc.incoming, &request->info);
	if (request->kind == REQUEST_MEMBERSHIP)
		return fault ?: xprtrdma_membership_note_reply(request) ? NFSRDMA_FAULT_NONE :
								      NFSRDMA_FAULT_MEMBERSHIP;
	/*
	 * If the server has been withholding its rails, an export may now have admitted us. So they
	 * are asked for again.
	 */
	if (READ_ONCE(conn->transport->rpc.membership_result.flags) & NFSRDMA_RAILS_WITHHELD &&
	    transport_trunk(conn->transport))
		WRITE_ONCE(conn->rpc.wants_membership, true);
	return fault;
}

static void take_reply(struct xprtrdma_request *request)
{
	struct xprtrdma_conn *conn = request->conn;
	const struct nfsrdma_header *header = conn->rpc.incoming;
	enum nfsrdma_fault fault = check_reply(request);
	struct nfsrdma_conn *core = &conn->core;

	if (fault)
		bad_reply(conn, header->xid, fault);
	request->info.failed = fault;
	trace_nfsrdma_client_reply(request, header->credits, &request->info);

	WRITE_ONCE(conn->rpc.replies, conn->rpc.replies + 1);
	WRITE_ONCE(conn->rpc.last_reply, jiffies);
	nfsrdma_delay_note(&core->host->replies, request->sent);
	if (request->info.recv->invalidated)
		nfsrdma_count(core, NFSRDMA_REMOTE_INVALIDATIONS, 1);
	nfsrdma_note_reply(core, header);
}

/*
 * Whether the message is a callback. A Long Call has no inline direction word, but it has a Read
 * list, which no Reply has.
 */
static bool is_callback(const struct nfsrdma_header *header, const struct nfsrdma_body *body)
{
	return nfsrdma_body_direction(body) == NFSRDMA_RPC_CALL ||
	       (header->type == NFSRDMA_NOMSG && header->read_count);
}

/*
 * Parses @recv into conn->rpc.incoming and @body. Returns true if it may be a Reply, for
 * xprtrdma_reply_match(). Otherwise this has dealt with the message, and has taken @recv.
 */
bool xprtrdma_reply_parse(struct xprtrdma_conn *conn, struct nfsrdma_recv *recv,
			  struct nfsrdma_body *body)
{
	struct nfsrdma_header *header = conn->rpc.incoming;
	struct nfsrdma_conn *core = &conn->core;
	enum nfsrdma_fault fault = nfsrdma_recv_decode(core, recv, header, body);

	if (!READ_ONCE(conn->transport))
		nfsrdma_log_fault(core, header->xid, fault ?: NFSRDMA_FAULT_UNEXPECTED);
	else if (!fault && !is_callback(header, body))
		return true;
	else if (recv->invalidated)
		nfsrdma_conn_fail(core, NFSRDMA_WRONG_KEY);
	else if (fault)
		bad_reply(conn, header->xid, fault);
	else if (xprtrdma_backchannel_receive(conn, header, recv, body))
		return false;
	nfsrdma_recv_put(core, recv);
	return false;
}

/*
 * Returns the request that the parsed Reply answers, which then has @recv, or NULL. The caller
 * holds the table's lock. Only the completion handler answers or ends a request, so the result
 * stays valid without the lock.
 */
struct xprtrdma_request *xprtrdma_reply_match(struct xprtrdma_conn *conn, struct nfsrdma_recv *recv,
					      const struct nfsrdma_body *body)
{
	struct xprtrdma_request *request = find_unanswered(conn, conn->rpc.incoming->xid);

	if (recv->invalidated && !(request && xprtrdma_request_find_mr(request, recv->rkey))) {
		nfsrdma_conn_fail(&conn->core, NFSRDMA_WRONG_KEY);
		return NULL;
	}
	if (!request) {
		bad_reply(conn, conn->rpc.incoming->xid, NFSRDMA_FAULT_UNEXPECTED);
		return NULL;
	}
	request->info.recv = recv;
	request->info.body = *body;
	request->info.timed = conn->core.timed_replies &&
			      nfsrdma_timing_decode(&request->info.timing, &request->info.body,
						    recv->buffer.data, recv->length);
	take_reply(request);
	return request;
}
