// SPDX-License-Identifier: GPL-2.0
/* Random headers through the codec and back. Buffers are exact, so ASan sees any overrun. */
#include <nfsrdma/proto/header.h>

#include "unit.h"

#define ROUNDS	5000

static struct nfsrdma_header built, parsed;

static void fill(struct nfsrdma_chunk *chunk, u32 least)
{
	u32 count = edgy(least, max(least, (NFSRDMA_MAX_SEGMENTS - built.segment_count) / 2));
	u32 longest = one_in(4) ? U32_MAX : 70000;
	u64 sum = 0;

	/* Keeps room for the one segment that each Read chunk needs. */
	if (built.segment_count + count + NFSRDMA_MAX_CHUNKS > NFSRDMA_MAX_SEGMENTS)
		count = least;
	while (count--) {
		struct nfsrdma_segment segment = { .length = edgy(0, longest) };

		segment.handle = random_bits();
		segment.offset = random_bits();
		CHECK(nfsrdma_add_segment(&built, chunk, &segment));
		sum += segment.length;
	}
	CHECK(chunk->length == min(sum, U32_MAX));
}

static void build(enum nfsrdma_type type)
{
	u32 position = edgy(0, U32_MAX);

	nfsrdma_header_init(&built, random_bits(), type);
	built.credits = edgy(0, U32_MAX);
	/* A client builds in this order, which is not the wire's. */
	if (one_in(2))
		fill(nfsrdma_add_reply_chunk(&built), 0);
	for (u32 count = edgy(0, NFSRDMA_MAX_CHUNKS); count; count--)
		fill(nfsrdma_add_write_chunk(&built), 0);
	for (u32 count = edgy(0, NFSRDMA_MAX_CHUNKS); count; count--) {
		fill(nfsrdma_add_read_chunk(&built, position), 1);
		position += edgy(1, U32_MAX);
	}
}

static void check_same_chunk(const struct nfsrdma_chunk *was, const struct nfsrdma_chunk *is)
{
	CHECK(is->position == was->position && is->length == was->length);
	CHECK(is->count == was->count);
	CHECK(!memcmp(&parsed.segments[is->first], &built.segments[was->first],
		      is->count * sizeof(struct nfsrdma_segment)));
}

static void check_same_header(void)
{
	CHECK(parsed.xid == built.xid && parsed.credits == built.credits);
	CHECK(parsed.type == built.type && parsed.has_reply == built.has_reply);
	CHECK(parsed.read_count == built.read_count && parsed.write_count == built.write_count);
	for (u32 i = 0; i < built.read_count; i++)
		check_same_chunk(&built.read[i], &parsed.read[i]);
	for (u32 i = 0; i < built.write_count; i++)
		check_same_chunk(&built.write[i], &parsed.write[i]);
	if (built.has_reply)
		check_same_chunk(&built.reply, &parsed.reply);
}

TEST(headers_survive_a_round_trip)
{
	for (u32 round = 0; round < ROUNDS; round++) {
		u32 body_length = one_in(2) ? 0 : edgy(4, 100);
		struct nfsrdma_body body;
		u8 *message;
		u32 size;

		build(body_length ? NFSRDMA_MSG : NFSRDMA_NOMSG);
		size = nfsrdma_header_size(&built);
		message = calloc(1, size + body_length);
		CHECK(message);
		CHECK(!nfsrdma_header_encode(&built, message, size - 1) && !message[7]);
		CHECK(nfsrdma_header_encode(&built, message, size) == size);
		memcpy(message + size, message, min(body_length, 4U));

		CHECK(!nfsrdma_header_decode(&parsed, &body, message, size + body_length));
		check_same_header();
		CHECK(body.length == body_length && (!body_length || body.data == message + size));
		free(message);
	}
}

TEST(a_header_cut_short_never_parses)
{
	static u32 whole[NFSRDMA_MAX_SEGMENTS * 8];

	for (u32 round = 0; round < ROUNDS; round++) {
		struct nfsrdma_body body;
		void *message;
		u32 length;

		build(NFSRDMA_NOMSG);
		length = edgy(1, nfsrdma_header_encode(&built, whole, sizeof(whole)) - 1);
		message = malloc(length);
		CHECK(message);
		memcpy(message, whole, length);
		CHECK(nfsrdma_header_decode(&parsed, &body, message, length) ==
		      (length < 28 ? NFSRDMA_FAULT_RUNT : NFSRDMA_FAULT_TRUNCATED));
		free(message);
	}
}

TEST(a_returned_chunk_is_filled_in_order)
{
	for (u32 round = 0; round < ROUNDS; round++) {
		u32 left;

		build(NFSRDMA_MSG);
		if (!built.write_count)
			continue;
		parsed = built;
		left = edgy(0, built.write[0].length);
		nfsrdma_chunk_trim(&parsed, &parsed.write[0], left);

		built.write[0].length = left;
		for (u32 i = 0; i < built.write[0].count; i++) {
			u32 *length = &built.segments[built.write[0].first + i].length;

			*length = min(*length, left);
			left -= *length;
		}
		check_same_header();
	}
}
