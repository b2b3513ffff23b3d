// SPDX-License-Identifier: GPL-2.0
/*
 * Chunk planning. A message goes inline if its worst case fits. Otherwise its payload goes in
 * a Read or Write chunk if the rest then fits, and else it is a Long Call or a Long Reply.
 */
#include <nfsrdma/proto/plan.h>

static u32 total(const struct nfsrdma_shape *shape)
{
	return shape->head + shape->pages + shape->tail;
}

/**
 * nfsrdma_shape_fits - check a Call against the size limit
 * @shape: the Call
 *
 * Context: Any. The caller owns the arguments.
 * Return: whether nfsrdma_plan_rpc() and the transport can take it.
 */
bool nfsrdma_shape_fits(const struct nfsrdma_shape *shape)
{
	return (u64)shape->head + shape->pages + shape->tail <= NFSRDMA_MAX_MESSAGE;
}
EXPORT_SYMBOL_GPL(nfsrdma_shape_fits);

/**
 * nfsrdma_shape_trim - cut the room for a Reply to the size limit
 * @room: an RPC may have more than any Reply can fill, and only the front is offered
 *
 * Context: Any. The caller owns the arguments.
 */
void nfsrdma_shape_trim(struct nfsrdma_shape *room)
{
	room->head = min(room->head, NFSRDMA_MAX_MESSAGE);
	room->pages = min(room->pages, NFSRDMA_MAX_MESSAGE - room->head);
	room->tail = min(room->tail, NFSRDMA_MAX_MESSAGE - room->head - room->pages);
}
EXPORT_SYMBOL_GPL(nfsrdma_shape_trim);

/*
 * A bounce buffer does not keep an offset in the page, so the first and the last DMA entry of a
 * payload may each need a registration of their own. A head or a tail has at most two entries.
 */
#define PAYLOAD_CUTS	2
#define KVEC_CUTS	1

/* Returns the most registrations that @length contiguous bytes can take. */
static u32 segments(u32 length, u32 mr_pages, u32 cuts)
{
	if (!length)
		return 0;
	return DIV_ROUND_UP(DIV_ROUND_UP(length - 1, PAGE_SIZE) + 1, mr_pages) + cuts;
}

/*
 * Returns the most segments that any one chunk can have. The head and the tail each start a segment
 * of their own.
 */
u32 nfsrdma_most_segments(u32 mr_pages)
{
	return DIV_ROUND_UP(NFSRDMA_MAX_SPAN, mr_pages) + PAYLOAD_CUTS + 2 * (1 + KVEC_CUTS);
}

static u32 whole_segments(const struct nfsrdma_shape *shape, u32 mr_pages)
{
	return segments(shape->head, mr_pages, KVEC_CUTS) +
	       segments(shape->pages, mr_pages, PAYLOAD_CUTS) +
	       segments(shape->tail, mr_pages, KVEC_CUTS);
}

/*
 * Chooses how the Reply travels, and adds the size of that chunk list to *@header. The Reply's own
 * header repeats that list.
 */
static enum nfsrdma_chunk_type plan_reply(const struct nfsrdma_params *params,
					  const struct nfsrdma_shape *reply, u32 *header)
{
	u32 list;

	if (!reply->never_inline && *header + total(reply) <= params->recv_inline)
		return NFSRDMA_INLINE;

	list = NFSRDMA_WRITE_CHUNK_SIZE +
	       segments(reply->pages + nfsrdma_pad(reply->pages), params->mr_pages, PAYLOAD_CUTS) *
	       NFSRDMA_SEGMENT_SIZE;
	if (reply->has_payload &&
	    *header + list + reply->head + reply->tail <= params->recv_inline) {
		*header += list;
		return NFSRDMA_PAYLOAD_CHUNK;
	}

	*header += NFSRDMA_REPLY_CHUNK_SIZE +
		   whole_segments(reply, params->mr_pages) * NFSRDMA_SEGMENT_SIZE;
	return NFSRDMA_WHOLE_CHUNK;
}

static enum nfsrdma_chunk_type plan_call(const struct nfsrdma_params *params,
					 const struct nfsrdma_shape *call, u32 header)
{
	if (!call->never_inline && header + total(call) <= params->send_inline)
		return NFSRDMA_INLINE;

	header += segments(call->pages, params->mr_pages, PAYLOAD_CUTS) * NFSRDMA_READ_SEGMENT_SIZE;
	if (call->has_payload && header + call->head + call->tail <= params->send_inline)
		return NFSRDMA_PAYLOAD_CHUNK;
	return NFSRDMA_WHOLE_CHUNK;
}

/**
 * nfsrdma_plan_rpc - choose the chunk types of a Call and of its Reply
 * @params: of the connection
 * @call: the Call
 * @reply: the room for the largest Reply
 *
 * Context: Any. The caller owns the arguments.
 * Return: the choice. One always fits, as nfsrdma_negotiate() has seen to that.
 */
struct nfsrdma_plan nfsrdma_plan_rpc(const struct nfsrdma_params *params,
				     const struct nfsrdma_shape *call,
				     const struct nfsrdma_shape *reply)
{
	u32 header = NFSRDMA_MIN_HEADER;
	struct nfsrdma_plan plan;

	plan.reply = plan_reply(params, reply, &header);
	plan.call = plan_call(params, call, header);
	return plan;
}
EXPORT_SYMBOL_GPL(nfsrdma_plan_rpc);
