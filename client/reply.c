// SPDX-License-Identifier: GPL-2.0
/* Checks each message from the server, and puts a Reply where its RPC will decode it. */
#include "client.h"

/* Whether @chunk is what we offered for @map, filled in order. */
static bool was_offered(const struct nfsrdma_header *header, const struct nfsrdma_chunk *chunk,
			struct nfsrdma_map *map)
{
	const struct nfsrdma_segment *segment = &header->segments[chunk->first];
	const struct nfsrdma_segment *end = segment + chunk->count;
	bool cut_short = false;
	struct nfsrdma_mr *mr;

	list_for_each_entry(mr, &map->mrs, node) {
		if (segment == end)
			break;
		if (segment->length && (cut_short || segment->length > mr->ib->length))
			return false;
		cut_short |= segment->length < mr->ib->length;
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

static enum nfsrdma_fault check_chunks(const struct exchange *exchange,
				       const struct nfsrdma_header *header,
				       struct outcome *outcome)
{
	bool nomsg = header->type == NFSRDMA_NOMSG;
	enum nfsrdma_carriage offer = exchange->plan.reply;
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
	if (!was_offered(header, chunk, exchange->reply_map))
		return NFSRDMA_FAULT_NOT_OFFERED;

	/* illumos returns a failed READ's Write chunk with the lengths that we offered. */
	outcome->placed = nomsg || !reports_error(&outcome->body) ? chunk->length : 0;
	if (!nomsg && outcome->placed && !ends_at_payload(&outcome->body, outcome->placed))
		return NFSRDMA_FAULT_NOT_OFFERED;
	return NFSRDMA_FAULT_NONE;
}

static void complain(struct link *link, u32 xid, enum nfsrdma_fault fault)
{
	transport_count(link->transport, STAT_BAD_REPLIES, 1);
	nfsrdma_log_fault(&link->conn, xid, fault);
}

/* Only the completion handler answers or ends an exchange, so the result stays as it is. */
static struct exchange *find_unanswered(struct link *link, u32 xid)
{
	struct rpc_xprt *xprt = &link->transport->xprt;
	struct exchange *exchange;

	spin_lock(&xprt->queue_lock);
	exchange = exchange_find(link, cpu_to_be32(xid));
	if (!exchange || !READ_ONCE(exchange->posted) || exchange->answered) {
		xprt->stat.bad_xids++;
		exchange = NULL;
	}
	spin_unlock(&xprt->queue_lock);
	return exchange;
}

static bool owns_key(struct exchange *exchange, u32 key)
{
	return exchange && (nfsrdma_find_key(exchange->call_map, key) ||
			    nfsrdma_find_key(exchange->reply_map, key));
}

static void take_reply(struct link *link, struct exchange *exchange, struct outcome *outcome)
{
	const struct nfsrdma_header *header = link->incoming;
	struct rpc_xprt *xprt = &link->transport->xprt;
	struct nfsrdma_conn *conn = &link->conn;
	enum nfsrdma_fault fault;

	fault = check_chunks(exchange, header, outcome);
	if (fault)
		complain(link, header->xid, fault);
	outcome->failed = fault;

	WRITE_ONCE(link->replies, link->replies + 1);
	nfsrdma_delay_note(&conn->host->replies, exchange->sent);
	if (outcome->recv->invalidated)
		nfsrdma_count(conn, NFSRDMA_REMOTE_INVALIDATIONS, 1);

	nfsrdma_take_reply(conn, header);
	exchange_answer(exchange, outcome);
	xprt_write_space(xprt);
}

/* A Long Call has no inline direction word, but no Reply has a Read list. */
static bool is_callback(const struct nfsrdma_header *header, const struct nfsrdma_body *body)
{
	return nfsrdma_body_direction(body) == NFSRDMA_RPC_CALL ||
	       (header->type == NFSRDMA_NOMSG && header->read_count);
}

void reply_receive(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct link *link = to_link(conn);
	struct nfsrdma_header *header = link->incoming;
	struct outcome outcome = { .recv = recv };
	struct exchange *exchange = NULL;
	enum nfsrdma_fault fault;
	bool callback;

	fault = nfsrdma_recv_decode(conn, recv, header, &outcome.body);
	callback = !fault && is_callback(header, &outcome.body);
	if (!READ_ONCE(link->transport)) {
		nfsrdma_log_fault(conn, header->xid, fault ?: NFSRDMA_FAULT_UNEXPECTED);
		goto put;
	}
	if (!fault && !callback)
		exchange = find_unanswered(link, header->xid);

	if (recv->invalidated && !owns_key(exchange, recv->key)) {
		nfsrdma_conn_fail(conn, NFSRDMA_WRONG_KEY);
	} else if (exchange) {
		take_reply(link, exchange, &outcome);
		return;
	} else if (callback) {
		backchannel_receive(link, header, &outcome.body);
	} else {
		complain(link, header->xid, fault ?: NFSRDMA_FAULT_UNEXPECTED);
	}
put:
	nfsrdma_recv_put(conn, recv);
}

static u32 copy_whole(struct transport *transport, struct xdr_buf *buf,
		      const struct nfsrdma_body *body)
{
	u32 in_pages = min(nfsrdma_excess(body->length, buf->head[0].iov_len), buf->page_len);

	if (in_pages)
		transport_count(transport, STAT_BYTES_COPIED_IN, in_pages);
	return nfsrdma_copy_reply(buf, body);
}

/*
 * The data is in the pages already, and every inline byte comes before it. The head was
 * sized by an estimate, and the decoder would shift the pages to make up for its error.
 */
static u32 copy_before_payload(struct rpc_rqst *rqst, const struct outcome *outcome)
{
	u32 length = min_t(u32, outcome->body.length, rqst->rq_rcvsize);
	struct xdr_buf *buf = &rqst->rq_rcv_buf;

	memcpy(buf->head[0].iov_base, outcome->body.data, length);
	buf->buflen += length - buf->head[0].iov_len;
	buf->head[0].iov_len = length;
	rqst->rq_private_buf.buflen = buf->buflen;
	rqst->rq_private_buf.head[0].iov_len = length;
	return length + xdr_align_size(outcome->placed);
}

/* With @rqst pinned and its memory fenced. Returns the Reply's length; zero makes it resend. */
u32 reply_deliver(struct exchange *exchange, struct rpc_rqst *rqst)
{
	struct transport *transport = exchange->link->transport;
	const struct outcome *outcome = &exchange->outcome;
	bool whole = exchange->plan.reply == NFSRDMA_WHOLE_CHUNK;
	struct nfsrdma_conn *conn = &exchange->link->conn;

	if (outcome->failed)
		return nfsrdma_fail_rpc(rqst);

	/* A timeout gives the RPC a new number, for a copy of the Call that we never sent. */
	*nfsrdma_gss_sequence(rqst) = exchange->gss_sequence;

	nfsrdma_count(conn, NFSRDMA_CALLS, 1);
	nfsrdma_count(conn, NFSRDMA_LATENCY_US, ktime_to_us(rqst->rq_rtt));
	if (!outcome->placed)
		return copy_whole(transport, &rqst->rq_rcv_buf, &outcome->body);

	nfsrdma_count(conn, NFSRDMA_RECEIVED_BYTES, outcome->placed);
	transport_count(transport, STAT_BYTES_RETURNED, outcome->placed);

	/* Encoded again since, the RPC may expect a whole Reply in other places. */
	if (whole && rqst->rq_rcv_buf.head[0].iov_len != exchange->reply_head)
		return 0;
	bounce_copy(exchange, &rqst->rq_rcv_buf, outcome->placed);
	return whole ? outcome->placed : copy_before_payload(rqst, outcome);
}
