// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "observe.h"
#include "requester.h"

#define CREDITS_ASKED	128
#define GUARD		5

static uint8_t *memory_of(const struct segment *segment)
{
	return (uint8_t *)(uintptr_t)segment->offset;
}

/*
 * Adds segments under one key, holding @data or else open for writing. They lie
 * in memory last first, unaligned and with guards, to catch a server that joins
 * or overruns them.
 */
static void expose(struct link *link, struct chunk *chunk, struct shape shape, const uint8_t *data,
		   bool empty_segments)
{
	size_t size = shape.length + shape.segments * GUARD;
	uint8_t *memory = memset(zalloc(size), FILLER, size), *cursor = memory + size;
	struct segment empty = { .offset = (uintptr_t)cursor - GUARD };
	uint32_t done = 0;

	if (!shape.segments)
		return;
	empty.handle = link_expose(link, memory, size,
				   data ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE);
	if (empty_segments)
		add_segment(chunk, empty);
	for (uint32_t left = shape.segments; left; left--) {
		uint32_t length = (shape.length - done) / left;

		cursor -= length + GUARD;
		if (data)
			memcpy(cursor, data + done, length);
		done += length;
		add_segment(chunk, (struct segment){ empty.handle, length, (uintptr_t)cursor });
		if (empty_segments)
			add_segment(chunk, empty);
	}
}

static void expose_argument(struct link *link, struct exchange *exchange, const struct item *item,
			    const struct layout *layout)
{
	struct chunk *chunk = &exchange->header.read[exchange->header.reads++];
	const uint8_t *data = exchange->call.stream.data + item->offset;
	struct shape shape = { layout->read_segments, item->length };
	struct shape pad = { 1, padded(item->length) - item->length };

	if (layout->read_pad == PAD_IN_LAST_SEGMENT)
		shape.length += pad.length;
	chunk->position = item->offset;
	expose(link, chunk, shape, data, layout->empty_segments);
	if (layout->read_pad == PAD_IN_OWN_SEGMENT)
		expose(link, chunk, pad, data + item->length, false);
}

struct link *requester_connect(const struct offer *offer, unsigned int receives)
{
	struct link *link = link_connect(offer ?: &offer_plain, receives);

	observe(local_port(link->id));
	/* Soft-iWARP overlooks a message that comes just after its MPA reply, until the next. */
	if (link->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP)
		await_established();
	return link;
}

struct exchange prepare_call(struct link *link, const struct request *request,
			     const struct layout *layout)
{
	struct exchange exchange = { .request = request, .call = build_call(request) };
	struct header *header = &exchange.header;
	struct message cut = exchange.call;

	if (layout->first_only)
		cut.items = 1;
	if (layout->position)
		cut.item[0] = (struct item){ layout->position,
					     cut.item[0].offset + cut.item[0].length - layout->position };
	header->xid = word_at(&exchange.call.stream, RPC_XID);
	header->version = 1;
	header->credits = CREDITS_ASKED;
	header->type = layout->long_segments ? RDMA_NOMSG : RDMA_MSG;
	exchange.payload = reduce(&cut, layout->read_segments ? ~0u : 0);
	if (layout->long_segments)
		expose(link, &header->read[header->reads++],
		       (struct shape){ layout->long_segments, exchange.payload.length },
		       exchange.payload.data, layout->empty_segments);
	for (unsigned int i = 0; layout->read_segments && i < cut.items; i++)
		expose_argument(link, &exchange, &cut.item[i], layout);

	header->writes = layout->writes;
	for (unsigned int i = 0; i < layout->writes; i++)
		expose(link, &header->write[i], layout->write[i], NULL, layout->empty_segments);
	header->has_reply = layout->reply.segments;
	expose(link, &header->reply, layout->reply, NULL, layout->empty_segments);
	return exchange;
}

void send_call(struct link *link, const struct exchange *exchange)
{
	struct stream stream = encode(&exchange->header, &exchange->payload);

	require(stream.length <= link->terms.send_size,
		"the case needs an inline threshold of %zu, not %u", stream.length,
		link->terms.send_size);
	link_send(link, &stream);
}

struct arrival *expect_arrival(struct link *link)
{
	struct arrival *arrival = link_receive(link, PATIENCE_MS);

	require(arrival, link->down ? "the connection was lost" : "no reply");
	return arrival;
}

/* @offered must hold the @length bytes at @data, and nothing more. */
static void check_contents(const char *what, const struct chunk *offered, const uint8_t *data,
			   size_t length)
{
	for (uint32_t i = 0; i < offered->count; i++) {
		const struct segment *segment = &offered->segment[i];
		size_t used = MIN(segment->length, length);

		require_same(what, memory_of(segment), data, used);
		require_filler("what follows the returned bytes", memory_of(segment) + used,
			       segment->length - used + GUARD);
		data += used;
		length -= used;
	}
}

void require_untouched_chunks(const struct header *call)
{
	for (unsigned int i = 0; i < call->writes; i++)
		check_contents("Write chunk", &call->write[i], NULL, 0);
	check_contents("Reply chunk", &call->reply, NULL, 0);
}

static void check_returned(const char *what, const struct chunk *returned,
			   const struct chunk *offered, size_t length)
{
	struct chunk due = filled_chunk(offered, length);

	require(returned->count == due.count, "%s: %u segments came back, not %u", what,
		returned->count, due.count);
	require(chunk_length(returned) == length, "%s: its length is %zu, not %zu", what,
		chunk_length(returned), length);
	require_same("returned segments", returned->segment, due.segment,
		     due.count * sizeof(*due.segment));
}

/* Returns the bits of the results that belong in Write chunks. */
static unsigned int check_write_list(const struct header *call, const struct header *reply,
				     const struct message *due)
{
	unsigned int placed = 0;

	require(reply->writes == call->writes, "%u Write chunks came back, not %u", reply->writes,
		call->writes);
	for (unsigned int i = 0; i < call->writes; i++) {
		struct item item = {};

		if (i < due->items && call->write[i].count) {
			item = due->item[i];
			placed |= 1u << i;
		}
		check_returned("Write chunk", &reply->write[i], &call->write[i], item.length);
		check_contents("Write chunk", &call->write[i], due->stream.data + item.offset,
			       item.length);
	}
	return placed;
}

/* The reduced reply, from the Send or from the Reply chunk. */
static struct stream take_payload(const struct header *call, const struct header *reply,
				  struct stream *inline_part)
{
	size_t length = reply->type == RDMA_NOMSG ? chunk_length(&reply->reply) : 0;
	struct stream payload = {};

	require(reply->has_reply == call->has_reply, "the Reply chunk did not come back as it went");
	check_returned("Reply chunk", &reply->reply, &call->reply, length);
	for (uint32_t i = 0; i < reply->reply.count; i++)
		put_bytes(&payload, memory_of(&reply->reply.segment[i]),
			  reply->reply.segment[i].length);
	check_contents("Reply chunk", &call->reply, payload.data, length);
	put_bytes(&payload, inline_part->data + inline_part->cursor,
		  inline_part->length - inline_part->cursor);
	return payload;
}

static bool chunks_have_key(const struct chunk *chunks, unsigned int count, uint32_t key)
{
	for (const struct chunk *chunk = chunks; chunk < chunks + count; chunk++)
		for (uint32_t i = 0; i < chunk->count; i++)
			if (chunk->segment[i].handle == key)
				return true;
	return false;
}

static void check_invalidation(struct link *link, const struct header *call,
			       const struct arrival *arrival)
{
	uint32_t key = arrival->invalidated_key;

	if (!arrival->invalidated) {
		require(!link->terms.invalidation || !link_sees_invalidation(link) ||
			!(call->reads || call->writes || call->has_reply),
			"remote invalidation was agreed, but not used");
		return;
	}
	require(link->offer->terms.invalidation, "a key was invalidated without our consent");
	require(chunks_have_key(call->read, call->reads, key) ||
		chunks_have_key(call->write, call->writes, key) ||
		chunks_have_key(&call->reply, 1, key), "key %#x is not of this Call", key);
}

/* Returns whether the Call had anything to store. */
static bool check_stored(const struct exchange *exchange, const struct stream *reply)
{
	struct stream stored;
	size_t length = 0;

	if (!exchange->call.items)
		return false;
	require(!word_at(reply, RPC_ACCEPT_STATUS), "the RPC was refused with status %u",
		word_at(reply, RPC_ACCEPT_STATUS));
	require(!word_at(reply, RPC_NFS_STATUS), "NFS error %u", word_at(reply, RPC_NFS_STATUS));
	for (unsigned int i = 0; i < exchange->call.items; i++)
		length += exchange->call.item[i].length;
	stored = exchange->request->step[0].operation == SYMLINK ? stored_link() : stored_data();
	require(stored.length == length, "%zu bytes were stored, not %zu", stored.length, length);
	require_same("stored data", stored.data, pattern(0, length), length);
	return true;
}

uint32_t check_reply(struct link *link, const struct exchange *exchange, struct arrival *arrival)
{
	const struct header *call = &exchange->header, reply = decode(&arrival->stream);
	bool version3 = exchange->request->version == 3;
	struct stream payload, reduced;
	struct message due = {};

	require(reply.type != RDMA_ERROR, "the server answered with error %u", reply.error);
	require(reply.xid == call->xid, "the XID is %#x, not %#x", reply.xid, call->xid);
	require(!reply.reads, "the reply has a Read list");
	check_invalidation(link, call, arrival);
	payload = take_payload(call, &reply, &arrival->stream);
	require(word_at(&payload, RPC_XID) == call->xid, "the payload has another XID");

	/* NFSv3 reports times before and after a change, so no second reply is the same. */
	if (check_stored(exchange, &payload) && version3)
		due.stream = payload;
	else
		due = ask_over_tcp(&exchange->call.stream);
	find_results(&exchange->call.stream, &due);
	fill_results(exchange->request, &due);
	reduced = reduce(&due, check_write_list(call, &reply, &due));
	if (version3) {
		forget_access_time(&reduced);
		forget_access_time(&payload);
	}
	require(payload.length == reduced.length, "the reply has %zu bytes, not %zu",
		payload.length, reduced.length);
	require_same("reply", payload.data, reduced.data, reduced.length);
	return reply.credits;
}

uint32_t checked_call(struct link *link, const struct request *request,
		      const struct layout *layout)
{
	struct exchange exchange = prepare_call(link, request, layout);

	send_call(link, &exchange);
	return check_reply(link, &exchange, expect_arrival(link));
}

void send_copies(struct link *link, const struct exchange *exchange, uint32_t count)
{
	static uint32_t copies;
	struct exchange copy = *exchange;

	while (count--) {
		copy.header.xid = exchange->header.xid + ++copies;
		set_word(&copy.payload, RPC_XID, copy.header.xid);
		send_call(link, &copy);
	}
}

uint32_t send_on_every_credit(struct link *link, const struct exchange *exchange, uint32_t count)
{
	uint32_t grant = 1, sent = 0;

	for (uint32_t answered = 0; answered < count; answered++) {
		struct header reply;

		for (; sent < count && sent - answered < grant; sent++)
			send_copies(link, exchange, 1);
		reply = decode(&expect_arrival(link)->stream);
		require(reply.type == RDMA_MSG, "Call %u of %u failed", answered, count);
		grant = MIN(reply.credits, CREDITS_ASKED);
	}
	return grant;
}

uint32_t earn_credits(struct link *link, uint32_t calls)
{
	static const struct request null = V3(END, 0);
	struct exchange exchange = prepare_call(link, &null, &(struct layout){});

	return send_on_every_credit(link, &exchange, calls);
}
