/* SPDX-License-Identifier: GPL-2.0 */
/* XDR streams, and RPC messages with the items that may travel in chunks. */
#ifndef PEER_STREAM_H
#define PEER_STREAM_H

#include "case.h"

#define MAX_ITEMS	10

/* Grows at its end; is read from @cursor. Reading past the end fails the case. */
struct stream {
	uint8_t *data;
	size_t length;
	size_t capacity;
	size_t cursor;
};

/* The bytes of a DDP-eligible opaque, without its length word and its pad. */
struct item {
	size_t offset;
	size_t length;
};

struct message {
	struct stream stream;
	unsigned int items;
	struct item item[MAX_ITEMS];
};

static inline size_t padded(size_t length)
{
	return (length + 3) & ~(size_t)3;
}

/* Returns the new bytes, which are zero. */
uint8_t *extend(struct stream *stream, size_t length);
void put_bytes(struct stream *stream, const void *bytes, size_t length);
void put32(struct stream *stream, uint32_t value);
void put64(struct stream *stream, uint64_t value);
void put_opaque(struct stream *stream, const void *bytes, size_t length);
void put_string(struct stream *stream, const char *string);
void put_item(struct message *message, const void *bytes, size_t length);

const uint8_t *get_bytes(struct stream *stream, size_t length);
uint32_t get32(struct stream *stream);
uint64_t get64(struct stream *stream);
void skip_opaque(struct stream *stream);
void get_item(struct message *message);

uint32_t word_at(const struct stream *stream, size_t index);
void set_word(struct stream *stream, size_t index, uint32_t value);

/* The message without the items whose bits are set in @removed, or their pads. */
struct stream reduce(const struct message *message, unsigned int removed);

#endif
