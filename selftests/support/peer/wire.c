// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>

#include "wire.h"

#define MAGIC	0xf6, 0xab, 0x0e, 0x18

const struct offer offer_plain = { { MAGIC, 1, 0, 3, 3 }, 8, { 4 * KIB, 4 * KIB } };
const struct offer offer_invalidation = { { MAGIC, 1, 1, 3, 3 }, 8, { 4 * KIB, 4 * KIB, true } };
const struct offer offer_large = { { MAGIC, 1, 0, 15, 15 }, 8, { 16 * KIB, 16 * KIB } };
const struct offer offer_sends_more = { { MAGIC, 1, 0, 7, 0 }, 8, { 8 * KIB, KIB } };
const struct offer offer_receives_more = { { MAGIC, 1, 0, 0, 7 }, 8, { KIB, 8 * KIB } };
const struct offer offer_none = { {}, 0, { KIB, KIB } };
/* Unaligned, after a false start, and with every reserved bit set. */
const struct offer offer_shifted = {
	{ 7, 0xf6, 0xab, MAGIC, 1, 0xfe, 3, 3 }, 11, { 4 * KIB, 4 * KIB }
};

const struct offer offer_unknown_version = { { MAGIC, 2, 1, 3, 3 }, 8, { KIB, KIB } };
const struct offer offer_foreign = { { 0x18, 0x0e, 0xab, 0xf6, 1, 1, 3, 3 }, 8, { KIB, KIB } };

struct terms decode_private_data(const uint8_t *bytes, size_t length)
{
	static const uint8_t start[] = { MAGIC, 1 };

	require(length >= 8 && !memcmp(bytes, start, sizeof(start)),
		"the other end sent no RFC 8797 private data");
	require(bytes[5] <= 1, "reserved bits are set in the private data: %#x", bytes[5]);
	return (struct terms){ (bytes[6] + 1) * KIB, (bytes[7] + 1) * KIB, bytes[5] };
}

void add_segment(struct chunk *chunk, struct segment segment)
{
	chunk->segment = reallocarray(chunk->segment, chunk->count + 1, sizeof(segment));
	require_success(chunk->segment, "reallocarray");
	chunk->segment[chunk->count++] = segment;
}

size_t chunk_length(const struct chunk *chunk)
{
	size_t length = 0;

	for (uint32_t i = 0; i < chunk->count; i++)
		length += chunk->segment[i].length;
	return length;
}

const struct chunk *first_chunk(const struct header *header)
{
	if (header->reads)
		return &header->read[0];
	return header->writes ? &header->write[0] : &header->reply;
}

struct chunk filled_chunk(const struct chunk *offered, size_t length)
{
	struct chunk filled = {};

	require(length <= chunk_length(offered), "a chunk of %zu bytes has to hold %zu",
		chunk_length(offered), length);
	for (uint32_t i = 0; i < offered->count; i++) {
		struct segment segment = offered->segment[i];

		segment.length = MIN(segment.length, length);
		length -= segment.length;
		add_segment(&filled, segment);
	}
	return filled;
}

static void put_segment(struct stream *stream, const struct segment *segment)
{
	put32(stream, segment->handle);
	put32(stream, segment->length);
	put64(stream, segment->offset);
}

static void put_read_chunk(struct stream *stream, const struct chunk *chunk)
{
	for (uint32_t i = 0; i < chunk->count; i++) {
		put32(stream, true);
		put32(stream, chunk->position);
		put_segment(stream, &chunk->segment[i]);
	}
}

static void put_write_chunk(struct stream *stream, const struct chunk *chunk)
{
	put32(stream, true);
	put32(stream, chunk->count);
	for (uint32_t i = 0; i < chunk->count; i++)
		put_segment(stream, &chunk->segment[i]);
}

static void put_lists(struct stream *stream, const struct header *header)
{
	for (unsigned int i = 0; i < header->reads; i++)
		put_read_chunk(stream, &header->read[i]);
	put32(stream, false);
	for (unsigned int i = 0; i < header->writes; i++)
		put_write_chunk(stream, &header->write[i]);
	put32(stream, false);
	if (header->has_reply)
		put_write_chunk(stream, &header->reply);
	else
		put32(stream, false);
}

static void put_error(struct stream *stream, const struct header *header)
{
	put32(stream, header->error);
	if (header->error == ERR_VERS) {
		put32(stream, header->lowest_version);
		put32(stream, header->highest_version);
	}
}

struct stream encode(const struct header *header, const struct stream *payload)
{
	struct stream stream = {};

	put32(&stream, header->xid);
	put32(&stream, header->version);
	put32(&stream, header->credits);
	put32(&stream, header->type);
	if (header->type == RDMA_ERROR)
		put_error(&stream, header);
	else
		put_lists(&stream, header);
	if (header->type == RDMA_MSG)
		put_bytes(&stream, payload->data, payload->length);
	return stream;
}

static bool get_present(struct stream *stream)
{
	uint32_t present = get32(stream);

	require(present <= 1, "a list discriminator is %u", present);
	return present;
}

static void get_segment(struct stream *stream, struct chunk *chunk)
{
	struct segment segment;

	segment.handle = get32(stream);
	segment.length = get32(stream);
	segment.offset = get64(stream);
	add_segment(chunk, segment);
}

static void get_write_chunk(struct stream *stream, struct chunk *chunk)
{
	for (uint32_t count = get32(stream); count; count--)
		get_segment(stream, chunk);
}

static void get_lists(struct stream *stream, struct header *header)
{
	while (get_present(stream)) {
		uint32_t position = get32(stream);

		if (!header->reads || header->read[header->reads - 1].position != position) {
			require(header->reads < MAX_ITEMS, "too many Read chunks");
			header->read[header->reads++].position = position;
		}
		get_segment(stream, &header->read[header->reads - 1]);
	}
	while (get_present(stream)) {
		require(header->writes < MAX_ITEMS, "too many Write chunks");
		get_write_chunk(stream, &header->write[header->writes++]);
	}
	header->has_reply = get_present(stream);
	if (header->has_reply)
		get_write_chunk(stream, &header->reply);
}

static void get_error(struct stream *stream, struct header *header)
{
	header->error = get32(stream);
	if (header->error == ERR_VERS) {
		header->lowest_version = get32(stream);
		header->highest_version = get32(stream);
	}
}

struct header decode(struct stream *stream)
{
	struct header header = {};

	header.xid = get32(stream);
	header.version = get32(stream);
	header.credits = get32(stream);
	header.type = get32(stream);
	if (header.type == RDMA_ERROR)
		get_error(stream, &header);
	else if (header.type == RDMA_MSG || header.type == RDMA_NOMSG)
		get_lists(stream, &header);
	else
		fail("the other end sent a header of type %u", header.type);

	require(header.version == 1 || header.error == ERR_VERS,
		"the other end sent version %u", header.version);
	require(header.credits, "the other end sent a credit value of 0");
	require(header.type == RDMA_MSG || stream->cursor == stream->length,
		"%zu bytes follow a header of type %u", stream->length - stream->cursor,
		header.type);
	return header;
}

void inflict(struct stream *stream, const struct damage *damage)
{
	switch (damage->kind) {
	case INTACT:
		break;
	case SET_WORD:
		set_word(stream, damage->word, damage->value);
		break;
	case ADD_TO_WORD:
		set_word(stream, damage->word, word_at(stream, damage->word) + damage->value);
		break;
	case RESIZE:
		if (damage->value > stream->length)
			extend(stream, damage->value - stream->length);
		stream->length = damage->value;
		break;
	}
}
