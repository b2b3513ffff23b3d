// SPDX-License-Identifier: GPL-2.0
/* The header codec (RFC 8166, section 4). Buffers are aligned to four bytes. */
#include <nfsrdma/proto/header.h>

#define WORD		4U
#define CREDITS_WORD	2

/* The functions below encode a header. */

/**
 * nfsrdma_header_size - measure a header
 * @header: the header
 *
 * Context: Any. The caller owns the arguments.
 * Return: its length on the wire.
 */
u32 nfsrdma_header_size(const struct nfsrdma_header *header)
{
	u32 size = NFSRDMA_MIN_HEADER;

	if (header->type == NFSRDMA_ERROR)
		return NFSRDMA_FIXED_SIZE + (header->error == NFSRDMA_ERR_VERS ? 3 * WORD : WORD);

	for (u32 i = 0; i < header->read_count; i++)
		size += header->read[i].count * NFSRDMA_READ_SEGMENT_SIZE;
	for (u32 i = 0; i < header->write_count; i++)
		size += NFSRDMA_WRITE_CHUNK_SIZE + header->write[i].count * NFSRDMA_SEGMENT_SIZE;
	if (header->has_reply)
		size += NFSRDMA_REPLY_CHUNK_SIZE + header->reply.count * NFSRDMA_SEGMENT_SIZE;
	return size;
}
EXPORT_SYMBOL_GPL(nfsrdma_header_size);

static __be32 *put_word(__be32 *next, u32 word)
{
	*next = cpu_to_be32(word);
	return next + 1;
}

static __be32 *put_segment(__be32 *next, const struct nfsrdma_segment *segment)
{
	next = put_word(next, segment->handle);
	next = put_word(next, segment->length);
	next = put_word(next, segment->offset >> 32);
	return put_word(next, (u32)segment->offset);
}

static __be32 *put_read_chunk(__be32 *next, const struct nfsrdma_header *header,
			      const struct nfsrdma_chunk *chunk)
{
	for (u32 i = 0; i < chunk->count; i++) {
		next = put_word(next, true);
		next = put_word(next, chunk->position);
		next = put_segment(next, &header->segments[chunk->first + i]);
	}
	return next;
}

static __be32 *put_counted_chunk(__be32 *next, const struct nfsrdma_header *header,
				 const struct nfsrdma_chunk *chunk)
{
	next = put_word(next, true);
	next = put_word(next, chunk->count);
	for (u32 i = 0; i < chunk->count; i++)
		next = put_segment(next, &header->segments[chunk->first + i]);
	return next;
}

static void put_lists(__be32 *next, const struct nfsrdma_header *header)
{
	for (u32 i = 0; i < header->read_count; i++)
		next = put_read_chunk(next, header, &header->read[i]);
	next = put_word(next, false);

	for (u32 i = 0; i < header->write_count; i++)
		next = put_counted_chunk(next, header, &header->write[i]);
	next = put_word(next, false);

	if (header->has_reply)
		put_counted_chunk(next, header, &header->reply);
	else
		put_word(next, false);
}

static void put_error(__be32 *next, const struct nfsrdma_header *header)
{
	next = put_word(next, header->error);
	if (header->error == NFSRDMA_ERR_VERS) {
		next = put_word(next, header->lowest_version);
		put_word(next, header->highest_version);
	}
}

/* Returns the bytes written, or zero, with nothing written, if they exceed @room. */
u32 nfsrdma_header_encode(const struct nfsrdma_header *header, void *buffer, u32 room)
{
	u32 size = nfsrdma_header_size(header);
	__be32 *next = buffer;

	if (size > room)
		return 0;

	next = put_word(next, header->xid);
	next = put_word(next, header->version);
	next = put_word(next, header->credits);
	next = put_word(next, header->type);
	if (header->type == NFSRDMA_ERROR)
		put_error(next, header);
	else
		put_lists(next, header);
	return size;
}

/*
 * Sets the credits in an encoded header. A grant is known only when its message takes its place in
 * the send queue.
 */
void nfsrdma_header_set_credits(void *buffer, u32 credits)
{
	put_word((__be32 *)buffer + CREDITS_WORD, credits);
}

/* The functions below decode a header. */

/* Reads the words of a header. After its first fault it yields zeroes, which end every list. */
struct reader {
	__be32 *next;
	u32 left;
	enum nfsrdma_fault fault;
};

static void reject(struct reader *reader, enum nfsrdma_fault fault)
{
	if (!reader->fault)
		reader->fault = fault;
	reader->left = 0;
}

static u32 get_word(struct reader *reader)
{
	__be32 word;

	if (reader->left < WORD) {
		reject(reader, NFSRDMA_FAULT_TRUNCATED);
		return 0;
	}
	reader->left -= WORD;
	word = *reader->next++;
	return be32_to_cpu(word);
}

static bool get_bool(struct reader *reader)
{
	u32 word = get_word(reader);

	if (word > 1)
		reject(reader, NFSRDMA_FAULT_LIST);
	return word == 1;
}

static void get_segment(struct reader *reader, struct nfsrdma_header *header,
			struct nfsrdma_chunk *chunk)
{
	struct nfsrdma_segment segment;

	segment.handle = get_word(reader);
	segment.length = get_word(reader);
	segment.offset = (u64)get_word(reader) << 32;
	segment.offset |= get_word(reader);
	if (!nfsrdma_add_segment(header, chunk, &segment))
		reject(reader, NFSRDMA_FAULT_SEGMENT_COUNT);
}

static void get_counted_segments(struct reader *reader, struct nfsrdma_header *header,
				 struct nfsrdma_chunk *chunk)
{
	for (u32 count = get_word(reader); count && !reader->fault; count--)
		get_segment(reader, header, chunk);
}

static void get_read_list(struct reader *reader, struct nfsrdma_header *header)
{
	struct nfsrdma_chunk *chunk = NULL;

	while (get_bool(reader)) {
		u32 position = get_word(reader);

		if (!chunk || chunk->position != position)
			chunk = nfsrdma_add_read_chunk(header, position);
		if (chunk)
			get_segment(reader, header, chunk);
		else
			reject(reader, NFSRDMA_FAULT_CHUNK_COUNT);
	}
}

static void get_write_list(struct reader *reader, struct nfsrdma_header *header)
{
	while (get_bool(reader)) {
		struct nfsrdma_chunk *chunk = nfsrdma_add_write_chunk(header);

		if (chunk)
			get_counted_segments(reader, header, chunk);
		else
			reject(reader, NFSRDMA_FAULT_CHUNK_COUNT);
	}
}

static void get_lists(struct reader *reader, struct nfsrdma_header *header)
{
	get_read_list(reader, header);
	get_write_list(reader, header);
	if (get_bool(reader))
		get_counted_segments(reader, header, nfsrdma_add_reply_chunk(header));
}

static void get_error(struct reader *reader, struct nfsrdma_header *header)
{
	header->error = get_word(reader);
	if (header->error == NFSRDMA_ERR_VERS) {
		header->lowest_version = get_word(reader);
		header->highest_version = get_word(reader);
	} else if (header->error != NFSRDMA_ERR_CHUNK) {
		reject(reader, NFSRDMA_FAULT_TYPE);
	}
}

/**
 * nfsrdma_header_decode - parse a received message
 * @header: the result. After a fault, only its first four fields mean anything,
 *	and those that the message lacks are zero.
 * @body: set to the RPC bytes of an RDMA_MSG, and empty for any other message
 * @message: the peer's bytes
 * @length: how many there are
 *
 * Return: the first thing that is wrong with the message.
 */
enum nfsrdma_fault nfsrdma_header_decode(struct nfsrdma_header *header, struct nfsrdma_body *body,
					 void *message, u32 length)
{
	struct reader reader = { .next = message, .left = length };

	*body = (struct nfsrdma_body){};
	nfsrdma_header_init(header, get_word(&reader), 0);
	header->version = get_word(&reader);
	header->credits = get_word(&reader);
	header->type = get_word(&reader);

	/* An ERR_CHUNK error is the only valid message that is shorter than the smallest header. */
	if (header->version == NFSRDMA_VERSION && header->type == NFSRDMA_ERROR) {
		get_error(&reader, header);
		return reader.fault;
	}
	if (length < NFSRDMA_MIN_HEADER)
		return NFSRDMA_FAULT_RUNT;
	if (header->version != NFSRDMA_VERSION)
		return NFSRDMA_FAULT_VERSION;
	if (header->type != NFSRDMA_MSG && header->type != NFSRDMA_NOMSG)
		return NFSRDMA_FAULT_TYPE;

	get_lists(&reader, header);
	if (reader.fault || header->type == NFSRDMA_NOMSG)
		return reader.fault;

	if (reader.left < WORD)
		return NFSRDMA_FAULT_TRUNCATED;
	if (be32_to_cpu(*reader.next) != header->xid)
		return NFSRDMA_FAULT_XID;
	*body = (struct nfsrdma_body){ .data = reader.next, .length = reader.left };
	return NFSRDMA_FAULT_NONE;
}

/**
 * nfsrdma_body_direction - tell a Call from a Reply
 * @body: the RPC bytes of a message
 *
 * Calls and callbacks number their XIDs apart, so nothing else tells them from each other.
 *
 * Context: Any. The caller owns the arguments.
 * Return: the direction that the RPC header gives.
 */
enum nfsrdma_direction nfsrdma_body_direction(const struct nfsrdma_body *body)
{
	const __be32 *words = body->data;

	if (body->length < 2 * WORD || be32_to_cpu(words[1]) > NFSRDMA_RPC_REPLY)
		return NFSRDMA_RPC_NEITHER;
	return be32_to_cpu(words[1]);
}
EXPORT_SYMBOL_GPL(nfsrdma_body_direction);
