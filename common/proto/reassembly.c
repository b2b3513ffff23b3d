// SPDX-License-Identifier: GPL-2.0
/*
 * A Call is a base stream with Read chunks cut out of it (RFC 8166, section 3.4.5).
 * The base is the inline body of an RDMA_MSG, or the position-zero chunk of an
 * RDMA_NOMSG. Every length here is the peer's, and is checked before it is added.
 */
#include <nfsrdma/proto/reassembly.h>

struct base {
	const struct nfsrdma_chunk *chunk;
	u32 length;
	u32 taken;
};

static bool add_piece(struct nfsrdma_reassembly *reassembly, const struct nfsrdma_chunk *chunk,
		      u32 from, u32 length)
{
	/* The size limit is a multiple of four, so if the bytes fit, their XDR pad fits too. */
	if (length > NFSRDMA_MAX_MESSAGE - reassembly->kept - reassembly->sink_length)
		return false;
	if (!length)
		return true;

	reassembly->pieces[reassembly->piece_count++] = (struct nfsrdma_piece){
		.chunk = chunk,
		.from = from,
		.to = reassembly->sink_length,
		.length = length,
		.pad = nfsrdma_pad(length),
	};
	reassembly->sink_length += length + nfsrdma_pad(length);
	return true;
}

static enum nfsrdma_fault add_chunk(struct nfsrdma_reassembly *reassembly, struct base *base,
				    const struct nfsrdma_chunk *chunk)
{
	u32 end = reassembly->kept + reassembly->sink_length;
	u32 gap = chunk->position - end;

	if (!chunk->position || nfsrdma_pad(chunk->position) || chunk->position < end ||
	    gap > base->length - base->taken)
		return NFSRDMA_FAULT_POSITION;
	if (!add_piece(reassembly, base->chunk, base->taken, gap) ||
	    !add_piece(reassembly, chunk, 0, chunk->length))
		return NFSRDMA_FAULT_CALL_LONG;
	base->taken += gap;
	return NFSRDMA_FAULT_NONE;
}

/**
 * nfsrdma_plan_reassembly - work out where each byte of a Call goes
 * @reassembly: the result, which points into @header
 * @header: a decoded RDMA_MSG or RDMA_NOMSG
 * @body_length: the inline bytes that came with it
 * @in_place: the inline bytes before the first Read chunk stay where they are. Otherwise,
 *	and for every RDMA_NOMSG, the whole Call is put together in the sink.
 *
 * Context: Any. The caller owns the arguments.
 * Return: what is wrong with the Call. If nothing is, it has from NFSRDMA_MIN_CALL
 * to NFSRDMA_MAX_MESSAGE bytes.
 */
enum nfsrdma_fault nfsrdma_plan_reassembly(struct nfsrdma_reassembly *reassembly,
					   const struct nfsrdma_header *header, u32 body_length,
					   bool in_place)
{
	struct base base = { .length = body_length };
	u32 next = 0;

	if (header->type == NFSRDMA_NOMSG) {
		if (!header->read_count || header->read[0].position)
			return NFSRDMA_FAULT_POSITION;
		base.chunk = &header->read[next++];
		base.length = base.chunk->length;
	} else if (in_place) {
		base.taken = header->read_count ? min(header->read[0].position, body_length) :
						  body_length;
	}
	if (base.length > NFSRDMA_MAX_MESSAGE)
		return NFSRDMA_FAULT_CALL_LONG;

	reassembly->kept = base.taken;
	reassembly->sink_length = 0;
	reassembly->piece_count = 0;

	for (; next < header->read_count; next++) {
		enum nfsrdma_fault fault = add_chunk(reassembly, &base, &header->read[next]);

		if (fault)
			return fault;
	}
	if (!add_piece(reassembly, base.chunk, base.taken, base.length - base.taken))
		return NFSRDMA_FAULT_CALL_LONG;
	if (reassembly->kept + reassembly->sink_length < NFSRDMA_MIN_CALL)
		return NFSRDMA_FAULT_CALL_SHORT;
	return NFSRDMA_FAULT_NONE;
}
EXPORT_SYMBOL_GPL(nfsrdma_plan_reassembly);
