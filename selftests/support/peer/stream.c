// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <stdlib.h>

#include "stream.h"

uint8_t *extend(struct stream *stream, size_t length)
{
	size_t start = stream->length;

	stream->length += length;
	if (stream->length >= stream->capacity) {
		stream->capacity = 2 * stream->length + 256;
		stream->data = realloc(stream->data, stream->capacity);
		require_success(stream->data, "realloc");
	}
	return memset(stream->data + start, 0, length);
}

void put_bytes(struct stream *stream, const void *bytes, size_t length)
{
	if (length)
		memcpy(extend(stream, length), bytes, length);
}

void put32(struct stream *stream, uint32_t value)
{
	value = htobe32(value);
	put_bytes(stream, &value, sizeof(value));
}

void put64(struct stream *stream, uint64_t value)
{
	put32(stream, value >> 32);
	put32(stream, value);
}

void put_opaque(struct stream *stream, const void *bytes, size_t length)
{
	put32(stream, length);
	put_bytes(stream, bytes, length);
	extend(stream, padded(length) - length);
}

void put_string(struct stream *stream, const char *string)
{
	put_opaque(stream, string, strlen(string));
}

static void note_item(struct message *message, size_t offset, size_t length)
{
	require(message->items < MAX_ITEMS, "more than %d items in a message", MAX_ITEMS);
	message->item[message->items++] = (struct item){ offset, length };
}

void put_item(struct message *message, const void *bytes, size_t length)
{
	note_item(message, message->stream.length + 4, length);
	put_opaque(&message->stream, bytes, length);
}

const uint8_t *get_bytes(struct stream *stream, size_t length)
{
	size_t start = stream->cursor;

	require(start + length <= stream->length, "a message of %zu bytes lacks %zu at offset %zu",
		stream->length, length, start);
	stream->cursor += length;
	return stream->data + start;
}

uint32_t get32(struct stream *stream)
{
	uint32_t value;

	memcpy(&value, get_bytes(stream, sizeof(value)), sizeof(value));
	return be32toh(value);
}

uint64_t get64(struct stream *stream)
{
	uint64_t high = get32(stream);

	return high << 32 | get32(stream);
}

void skip_opaque(struct stream *stream)
{
	get_bytes(stream, padded(get32(stream)));
}

void get_item(struct message *message)
{
	size_t length = get32(&message->stream);

	note_item(message, message->stream.cursor, length);
	get_bytes(&message->stream, padded(length));
}

uint32_t word_at(const struct stream *stream, size_t index)
{
	struct stream view = *stream;

	view.cursor = 4 * index;
	return get32(&view);
}

void set_word(struct stream *stream, size_t index, uint32_t value)
{
	require(4 * index + 4 <= stream->length, "the message has no word %zu", index);
	value = htobe32(value);
	memcpy(stream->data + 4 * index, &value, sizeof(value));
}

struct stream reduce(const struct message *message, unsigned int removed)
{
	const struct stream *whole = &message->stream;
	struct stream reduced = {};
	size_t from = 0;

	for (unsigned int i = 0; i < message->items; i++) {
		const struct item *item = &message->item[i];

		if (!(removed & 1u << i))
			continue;
		put_bytes(&reduced, whole->data + from, item->offset - from);
		from = item->offset + padded(item->length);
	}
	put_bytes(&reduced, whole->data + from, whole->length - from);
	return reduced;
}
