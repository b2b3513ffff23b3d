/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The header of RFC 8166 and the private data of RFC 8797. Nothing here is
 * shared with the modules, so that a mistake in their codec is not repeated.
 */
#ifndef PEER_WIRE_H
#define PEER_WIRE_H

#include "stream.h"

enum { RDMA_MSG, RDMA_NOMSG, RDMA_MSGP, RDMA_DONE, RDMA_ERROR };
enum { ERR_VERS = 1, ERR_CHUNK };

#define SMALLEST_HEADER	28

struct segment {
	uint32_t handle;
	uint32_t length;
	uint64_t offset;
};

struct chunk {
	uint32_t position;
	uint32_t count;
	struct segment *segment;
};

struct header {
	uint32_t xid;
	uint32_t version;
	uint32_t credits;
	uint32_t type;
	unsigned int reads;
	unsigned int writes;
	bool has_reply;
	struct chunk read[MAX_ITEMS];
	struct chunk write[MAX_ITEMS];
	struct chunk reply;
	uint32_t error;
	uint32_t lowest_version;
	uint32_t highest_version;
};

void add_segment(struct chunk *chunk, struct segment segment);
size_t chunk_length(const struct chunk *chunk);

/* Has no segments if the header has no chunk. */
const struct chunk *first_chunk(const struct header *header);

/* @offered as a responder returns it after writing @length bytes. */
struct chunk filled_chunk(const struct chunk *offered, size_t length);

/* The bytes of one Send: @header, then @payload unless the type has none. */
struct stream encode(const struct header *header, const struct stream *payload);

/* Leaves the cursor at the payload. */
struct header decode(struct stream *stream);

/* Word indexes, for damage. Each list's words assume that the lists before it are empty. */
enum {
	WORD_XID, WORD_VERSION, WORD_CREDITS, WORD_TYPE,
	WORD_READ_PRESENT, WORD_READ_POSITION, WORD_READ_HANDLE, WORD_READ_LENGTH,
	WORD_WRITE_PRESENT = 5, WORD_WRITE_COUNT, WORD_WRITE_HANDLE, WORD_WRITE_LENGTH,
	WORD_REPLY_PRESENT = 6, WORD_REPLY_COUNT, WORD_REPLY_HANDLE, WORD_REPLY_LENGTH,
};

/* A change to an encoded message. */
struct damage {
	enum { INTACT, SET_WORD, ADD_TO_WORD, RESIZE } kind;
	unsigned int word;
	uint32_t value;
};

#define SET(word, value)	{ SET_WORD, word, value }
#define ADD(word, value)	{ ADD_TO_WORD, word, value }
#define RESIZED(length)		{ RESIZE, 0, length }

void inflict(struct stream *stream, const struct damage *damage);

/* What private data says. */
struct terms {
	uint32_t send_size;
	uint32_t receive_size;
	bool invalidation;
};

/* Private data, byte for byte, and what the other end must make of it. */
struct offer {
	uint8_t bytes[16];
	uint8_t length;
	struct terms terms;
};

extern const struct offer offer_plain, offer_invalidation, offer_large, offer_sends_more,
			  offer_receives_more, offer_none, offer_shifted, offer_unknown_version,
			  offer_foreign;

struct terms decode_private_data(const uint8_t *bytes, size_t length);

#endif
