// SPDX-License-Identifier: GPL-2.0
/*
 * The reference makes no pieces. It answers one question, in arithmetic too wide to
 * wrap: where does byte N of the Call come from? (RFC 8166, section 3.4.5)
 */
#include "check.h"
#include "reassembly_reference.h"

struct call {
	const struct nfsrdma_chunk *base;	/* NULL for the inline body */
	u64 base_length;
	const struct nfsrdma_chunk *first, *end;	/* the chunks that were cut out */
};

struct origin {
	const struct nfsrdma_chunk *chunk;
	u64 offset;
	bool is_pad;
};

static u64 padded(u64 length)
{
	return (length + 3) / 4 * 4;
}

static struct origin origin_of(const struct call *call, u64 byte)
{
	u64 in_base = byte;

	for (const struct nfsrdma_chunk *chunk = call->first; chunk < call->end; chunk++) {
		u64 offset = byte - chunk->position;

		if (byte < chunk->position)
			break;
		if (offset < padded(chunk->length))
			return (struct origin){ chunk, offset, offset >= chunk->length };
		in_base -= padded(chunk->length);
	}
	return (struct origin){ call->base, in_base, in_base >= call->base_length };
}

/* Returns the Call's length, or -1 if a position is impossible. */
static int64_t measure(const struct call *call, bool in_place)
{
	u64 cut_out = 0, earliest = 4;

	for (const struct nfsrdma_chunk *chunk = call->first; chunk < call->end; chunk++) {
		if (chunk->position % 4 || chunk->position < earliest ||
		    chunk->position > call->base_length + cut_out)
			return -1;
		cut_out += padded(chunk->length);
		earliest = chunk->position + padded(chunk->length);
	}
	return cut_out + (in_place && !call->base && call->first == call->end ?
			  call->base_length : padded(call->base_length));
}

static void check_byte(const struct call *call, u64 byte, const struct nfsrdma_chunk *chunk,
		       u64 offset)
{
	struct origin origin = origin_of(call, byte);

	CHECK(!origin.is_pad && origin.chunk == chunk && origin.offset == offset);
}

static void check_pieces(const struct nfsrdma_reassembly *plan, const struct call *call)
{
	u64 end = 0;

	if (plan->kept)
		check_byte(call, plan->kept - 1, NULL, plan->kept - 1);
	CHECK(plan->piece_count <= ARRAY_SIZE(plan->pieces));
	for (u32 i = 0; i < plan->piece_count; i++) {
		const struct nfsrdma_piece *piece = &plan->pieces[i];
		u64 start = plan->kept + end;

		CHECK(piece->to == end && piece->length);
		check_byte(call, start, piece->chunk, piece->from);
		check_byte(call, start + piece->length - 1, piece->chunk,
			   (u64)piece->from + piece->length - 1);
		CHECK(piece->length + piece->pad == padded(piece->length));
		for (u32 pad = 0; pad < piece->pad; pad++)
			CHECK(origin_of(call, start + piece->length + pad).is_pad);
		end += piece->length + piece->pad;
	}
	CHECK(end == plan->sink_length);
}

static u64 bytes_in_place(const struct call *call, bool in_place)
{
	if (!in_place || call->base)
		return 0;
	return call->first < call->end ? call->first->position : call->base_length;
}

enum nfsrdma_fault plan_and_check(struct nfsrdma_reassembly *plan,
				  const struct nfsrdma_header *header, u32 body_length,
				     bool in_place)
{
	enum nfsrdma_fault fault = nfsrdma_plan_reassembly(plan, header, body_length, in_place);
	struct call call = { NULL, body_length, header->read, header->read + header->read_count };
	int64_t length;

	if (header->type == NFSRDMA_NOMSG) {
		if (!header->read_count || header->read[0].position) {
			CHECK(fault == NFSRDMA_FAULT_POSITION);
			return fault;
		}
		call.base = call.first++;
		call.base_length = call.base->length;
	}

	length = measure(&call, in_place);
	if (length < 0) {
		/* It may be too long before the bad position is reached. */
		CHECK(fault == NFSRDMA_FAULT_POSITION || fault == NFSRDMA_FAULT_CALL_LONG);
	} else if (length > NFSRDMA_MAX_MESSAGE) {
		CHECK(fault == NFSRDMA_FAULT_CALL_LONG);
	} else if (length < NFSRDMA_MIN_CALL) {
		CHECK(fault == NFSRDMA_FAULT_CALL_SHORT);
	} else {
		CHECK(!fault && (int64_t)plan->kept + plan->sink_length == length);
		check_pieces(plan, &call);
		CHECK(plan->kept == bytes_in_place(&call, in_place));
	}
	return fault;
}
