// SPDX-License-Identifier: GPL-2.0
/* Headers spelled out from RFC 8166, sections 4.1.2 and 4.7, with none of our constants. */
#include <nfsrdma/proto/header.h>

#include "unit.h"

#define XID		0x01020304
/* Handle, length and offset of the nth segment. */
#define HLOO(n)		0xa0a1a200 + (n), 0x100 * (n), 0xb0b1b2b3, 0xc0c1c200 + (n)

#define WORDS(...)	((u32[]){ __VA_ARGS__ }), sizeof((u32[]){ __VA_ARGS__ }) / sizeof(u32)

static struct nfsrdma_header built, parsed;
static struct nfsrdma_body body;
static u8 *message;

static enum nfsrdma_fault parse(const u32 *words, u32 count)
{
	free(message);
	message = malloc(4 * count);
	CHECK(message);
	for (u32 i = 0; i < 4 * count; i++)
		message[i] = words[i / 4] >> (24 - i % 4 * 8);
	return nfsrdma_header_decode(&parsed, &body, message, 4 * count);
}

static void begin(enum nfsrdma_type type)
{
	nfsrdma_header_init(&built, XID, type);
	built.credits = 32;
}

static void fill(struct nfsrdma_chunk *chunk, u32 first, u32 last)
{
	for (u32 n = first; n <= last; n++) {
		struct nfsrdma_segment segment = {
			.handle = 0xa0a1a200 + n,
			.length = 0x100 * n,
			.offset = 0xb0b1b2b3c0c1c200 + n,
		};

		CHECK(nfsrdma_add_segment(&built, chunk, &segment));
	}
}

static void check_encoding(const struct nfsrdma_header *header, u32 size)
{
	u32 buffer[64];

	CHECK(nfsrdma_header_encode(header, buffer, sizeof(buffer)) == size);
	CHECK(!memcmp(buffer, message, size));
}

/* The words are what was built, followed by @body_words. */
static void expect(u32 body_words, const u32 *words, u32 count)
{
	u32 size = 4 * (count - body_words);

	CHECK(!parse(words, count));
	check_encoding(&built, size);
	check_encoding(&parsed, size);
	CHECK(parsed.read_count == built.read_count && parsed.write_count == built.write_count);
	CHECK(body.length == 4 * body_words && body.data == (body_words ? message + size : NULL));
}

TEST(a_header_without_chunks_is_seven_words)
{
	begin(NFSRDMA_MSG);
	expect(2, WORDS(XID, 1, 32, 0, 0, 0, 0, XID, 0));
	CHECK(!memcmp(message, "\1\2\3\4\0\0\0\1\0\0\0\x20", 12));
	CHECK(!nfsrdma_has_chunks(&parsed));

	nfsrdma_header_set_credits(message, 0x0a0b0c0d);
	CHECK(!memcmp(message, "\1\2\3\4\0\0\0\1\xa\xb\xc\xd\0\0\0\0", 16));
}

TEST(read_segments_are_grouped_by_position)
{
	begin(NFSRDMA_MSG);
	fill(nfsrdma_add_read_chunk(&built, 116), 1, 3);
	fill(nfsrdma_add_read_chunk(&built, 2000), 4, 4);
	expect(1, WORDS(XID, 1, 32, 0,
			1, 116, HLOO(1), 1, 116, HLOO(2), 1, 116, HLOO(3), 1, 2000, HLOO(4), 0,
			0, 0, XID));
	CHECK(parsed.read[0].length == 0x600 && nfsrdma_has_chunks(&parsed));
}

TEST(the_write_list_is_a_list_of_counted_arrays)
{
	begin(NFSRDMA_MSG);
	fill(nfsrdma_add_write_chunk(&built), 1, 3);
	nfsrdma_add_write_chunk(&built);
	fill(nfsrdma_add_write_chunk(&built), 4, 5);
	expect(1, WORDS(XID, 1, 32, 0, 0,
			1, 3, HLOO(1), HLOO(2), HLOO(3), 1, 0, 1, 2, HLOO(4), HLOO(5), 0,
			0, XID));
	CHECK(nfsrdma_has_chunks(&parsed));
}

TEST(a_long_call_has_position_zero_and_no_body)
{
	begin(NFSRDMA_NOMSG);
	fill(nfsrdma_add_reply_chunk(&built), 2, 3);
	fill(nfsrdma_add_read_chunk(&built, 0), 1, 1);
	expect(0, WORDS(XID, 1, 32, 1, 1, 0, HLOO(1), 0, 0, 1, 2, HLOO(2), HLOO(3)));
}

TEST(errors_echo_the_xid_and_the_version)
{
	CHECK(parse(WORDS(XID, 7, 32, 0, 0, 0, 0, XID)) == NFSRDMA_FAULT_VERSION);
	built = parsed;
	nfsrdma_header_refuse(&built, NFSRDMA_FAULT_VERSION);
	parse(WORDS(XID, 7, 0, 4, 1, 1, 1));
	check_encoding(&built, 28);

	begin(NFSRDMA_MSG);
	fill(nfsrdma_add_write_chunk(&built), 1, 1);
	nfsrdma_header_refuse(&built, NFSRDMA_FAULT_WRITE_ROOM);
	expect(0, WORDS(XID, 1, 0, 4, 2));

	CHECK(!parse(WORDS(XID, 1, 5, 4, 1, 2, 3)));
	CHECK(parsed.error == NFSRDMA_ERR_VERS && parsed.credits == 5);
	CHECK(parsed.lowest_version == 2 && parsed.highest_version == 3);
}

TEST(each_broken_header_has_its_fault)
{
	CHECK(parse(WORDS(XID, 1, 1, 0, 0, 0)) == NFSRDMA_FAULT_RUNT);
	CHECK(parse(WORDS(XID, 2, 1, 0, 0, 0)) == NFSRDMA_FAULT_RUNT);
	CHECK(parse(WORDS(XID, 0, 1, 0, 0, 0, 0, XID)) == NFSRDMA_FAULT_VERSION);
	CHECK(parse(WORDS(XID, 1, 1, 2, 0, 0, 0, 0, 0, XID)) == NFSRDMA_FAULT_TYPE);
	CHECK(parse(WORDS(XID, 1, 1, 3, 0, 0, 0)) == NFSRDMA_FAULT_TYPE);
	CHECK(parse(WORDS(XID, 1, 1, 5, 0, 0, 0, XID)) == NFSRDMA_FAULT_TYPE);
	CHECK(parse(WORDS(XID, 1, 1, 4, 3)) == NFSRDMA_FAULT_TYPE);
	CHECK(parse(WORDS(XID, 1, 1, 4, 1, 1)) == NFSRDMA_FAULT_TRUNCATED);
	CHECK(parse(WORDS(XID, 1, 1, 0, 0, 0, 0)) == NFSRDMA_FAULT_TRUNCATED);
	CHECK(parse(WORDS(XID, 1, 1, 1, 0, 0, 1, U32_MAX, HLOO(1))) == NFSRDMA_FAULT_TRUNCATED);
	CHECK(parse(WORDS(XID, 1, 1, 0, 2, 0, 0, XID)) == NFSRDMA_FAULT_LIST);
	CHECK(parse(WORDS(XID, 1, 1, 0, 0, 2, 0, XID)) == NFSRDMA_FAULT_LIST);
	CHECK(parse(WORDS(XID, 1, 1, 0, 0, 0, 2, XID)) == NFSRDMA_FAULT_LIST);
	CHECK(parse(WORDS(XID, 1, 1, 0, 0, 0, 0, XID + 1)) == NFSRDMA_FAULT_XID);
	CHECK(parsed.xid == XID && !body.length);
}

static enum nfsrdma_direction direction(const u32 *words, u32 count)
{
	CHECK(!parse(words, count));
	return nfsrdma_body_direction(&body);
}

TEST(the_second_rpc_word_gives_the_direction)
{
	CHECK(direction(WORDS(XID, 1, 1, 0, 0, 0, 0, XID, 0)) == NFSRDMA_RPC_CALL);
	CHECK(direction(WORDS(XID, 1, 1, 0, 0, 0, 0, XID, 1)) == NFSRDMA_RPC_REPLY);
	CHECK(direction(WORDS(XID, 1, 1, 0, 0, 0, 0, XID, 9)) == NFSRDMA_RPC_NEITHER);
	CHECK(direction(WORDS(XID, 1, 1, 0, 0, 0, 0, XID)) == NFSRDMA_RPC_NEITHER);
	CHECK(direction(WORDS(XID, 1, 1, 1, 0, 0, 0, XID, 0)) == NFSRDMA_RPC_NEITHER);
}

/* Parses a NOMSG whose @list, counted from 0, has @count entries. */
static enum nfsrdma_fault parse_many(u32 list, u32 count)
{
	static u32 words[2048] = { XID, 1, 1, 1 };
	static const u32 entry_words[] = { 6, 2, 4 };
	u32 *next = words + 4 + list;

	memset(words + 4, 0, sizeof(words) - 16);
	if (list == 2) {
		*next++ = 1;
		*next++ = count;
	}
	for (u32 i = 0; i < count; i++, next += entry_words[list]) {
		next[0] = 1;
		next[1] = list ? 0 : 4 * i;
	}
	return parse(words, ARRAY_SIZE(words));
}

TEST(lists_end_at_8_chunks_and_320_segments)
{
	CHECK(!parse_many(0, 8) && parsed.read_count == 8);
	CHECK(parse_many(0, 9) == NFSRDMA_FAULT_CHUNK_COUNT);
	CHECK(!parse_many(1, 8) && parsed.write_count == 8);
	CHECK(parse_many(1, 9) == NFSRDMA_FAULT_CHUNK_COUNT);
	CHECK(!parse_many(2, 320) && parsed.reply.count == 320 && nfsrdma_has_chunks(&parsed));
	CHECK(parse_many(2, 321) == NFSRDMA_FAULT_SEGMENT_COUNT);
}
