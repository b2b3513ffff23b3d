// SPDX-License-Identifier: GPL-2.0
/* The input is a received message, and goes the way that a responder takes it. */
#include "check.h"
#include "reassembly_reference.h"

static struct nfsrdma_header header;

/* XDR has one encoding for each value, so encoding again must give the peer's bytes. */
static void check_encoding(const u8 *message, u32 length, const struct nfsrdma_body *body)
{
	u32 size = nfsrdma_header_size(&header);
	u32 credits = header.credits;
	u8 *again = malloc(size);

	CHECK(again && size <= length);
	header.credits = ~credits;
	CHECK(!nfsrdma_header_encode(&header, again, size - 1));
	CHECK(nfsrdma_header_encode(&header, again, size) == size);
	nfsrdma_header_set_credits(again, credits);
	CHECK(!memcmp(again, message, size));
	free(again);

	if (header.type == NFSRDMA_MSG)
		CHECK(body->data == message + size && body->length == length - size &&
		      !memcmp(body->data, message, 4));
	else
		CHECK(!body->length);
}

static void check_chunk(const struct nfsrdma_chunk *chunk)
{
	u64 sum = 0;

	CHECK(chunk->first + chunk->count <= header.segment_count);
	for (u32 i = 0; i < chunk->count; i++)
		sum += header.segments[chunk->first + i].length;
	CHECK(chunk->length == min(sum, U32_MAX));
}

static void check_returned_chunk(struct nfsrdma_chunk *chunk, u32 wanted)
{
	u32 room = chunk->length;

	check_chunk(chunk);
	nfsrdma_chunk_trim(&header, chunk, wanted);
	check_chunk(chunk);
	CHECK(chunk->length == min(room, wanted));
}

static enum nfsrdma_fault check_call(const struct nfsrdma_body *body)
{
	struct nfsrdma_reassembly plan;

	CHECK(nfsrdma_body_direction(body) <= NFSRDMA_RPC_NEITHER);
	for (u32 i = 0; i < header.read_count; i++)
		check_chunk(&header.read[i]);
	for (u32 i = 0; i < header.write_count; i++)
		check_returned_chunk(&header.write[i], header.xid);
	if (header.has_reply)
		check_returned_chunk(&header.reply, header.xid);
	return plan_and_check(&plan, &header, body->length, true);
}

static void check_refusal(const u8 *message, enum nfsrdma_fault fault)
{
	u32 answer[7];

	nfsrdma_header_refuse(&header, fault);
	CHECK(nfsrdma_header_encode(&header, answer, sizeof(answer)) ==
	      (fault == NFSRDMA_FAULT_VERSION ? 28 : 20));
	CHECK(!memcmp(answer, message, 8));
}

int LLVMFuzzerTestOneInput(const u8 *message, size_t length)
{
	enum nfsrdma_fault fault;
	struct nfsrdma_body body;

	/* The header is reused, as a connection's is. libFuzzer notices a write to the input. */
	fault = nfsrdma_header_decode(&header, &body, (void *)message, length);
	CHECK(fault <= NFSRDMA_FAULT_XID && !(fault && body.length));
	if (!fault)
		check_encoding(message, length, &body);
	if (fault == NFSRDMA_FAULT_RUNT || header.type == NFSRDMA_ERROR)
		return 0;

	fault = fault ?: check_call(&body);
	if (fault)
		check_refusal(message, fault);
	return 0;
}
