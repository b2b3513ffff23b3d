// SPDX-License-Identifier: GPL-2.0
/* Calls that break the RFCs or our limits, and clients that misbehave. */
#include <sys/param.h>

#include "observe.h"
#include "requester.h"
#include "session.h"

#define FLOOD		200
#define HOARD_STEP_MS	5

enum outcome {
	GETS_ERR_CHUNK,
	GETS_ERR_VERS,
	IS_DROPPED,
	/* The transport has no complaint, but the RPC layer does. */
	GETS_GARBAGE_ARGS,
	LOSES_CONNECTION,
};

struct broken_call {
	const char *name;
	enum outcome outcome;
	struct request request;
	struct layout layout;
	struct damage damage;
	/* Damage that takes more than one word. */
	void (*spoil)(struct link *link, struct exchange *exchange);
	const struct offer *offer;
	/* Replaces the single broken Call. */
	enum logging (*script)(struct link *link, const struct broken_call *broken);
};

static void require_service(struct link *link)
{
	static const struct request read = V3(READ, 5001);

	checked_call(link, &read, &(struct layout){ WRITE_CHUNK(1, 5001) });
}

static void expect_error(struct link *link, const struct stream *sent, uint32_t error)
{
	struct header reply = decode(&expect_arrival(link)->stream);

	require(reply.type == RDMA_ERROR, "a reply of type %u instead of an error", reply.type);
	require(reply.error == error, "error %u instead of %u", reply.error, error);
	require(reply.xid == word_at(sent, WORD_XID), "the error has another XID");
	require(reply.version == word_at(sent, WORD_VERSION), "the error has version %u, not %u",
		reply.version, word_at(sent, WORD_VERSION));
	require(error != ERR_VERS || (reply.lowest_version == 1 && reply.highest_version == 1),
		"the server claims versions %u to %u", reply.lowest_version, reply.highest_version);
}

static void expect_garbage_args(struct link *link)
{
	struct stream *reply = &expect_arrival(link)->stream;

	require(decode(reply).type == RDMA_MSG, "no inline RPC reply");
	get_bytes(reply, 4 * RPC_ACCEPT_STATUS);
	require(get32(reply) == RPC_GARBAGE_ARGS, "the Call was accepted");
}

/* The reply to a later Call must be the next message. That Call needs a second credit. */
static void expect_no_answer(struct link *link)
{
	static const struct request null = V3(END, 0);

	require(checked_call(link, &null, &(struct layout){}) > 1, "the grant has shrunk to 1");
}

static void expect(struct link *link, const struct stream *sent, enum outcome outcome)
{
	switch (outcome) {
	case GETS_ERR_CHUNK:
		return expect_error(link, sent, ERR_CHUNK);
	case GETS_ERR_VERS:
		return expect_error(link, sent, ERR_VERS);
	case IS_DROPPED:
		return expect_no_answer(link);
	case GETS_GARBAGE_ARGS:
		return expect_garbage_args(link);
	case LOSES_CONNECTION:
		require(link_goes_down(link, PATIENCE_MS), "the connection survived");
		require(!link_receive(link, 0), "the Call was answered");
	}
}

static void send_broken(struct link *link, const struct broken_call *broken, int times)
{
	struct exchange exchange = prepare_call(link, &broken->request, &broken->layout);
	struct stream stream;

	if (broken->spoil)
		broken->spoil(link, &exchange);
	stream = encode(&exchange.header, &exchange.payload);
	inflict(&stream, &broken->damage);
	while (times--) {
		link_send(link, &stream);
		expect(link, &stream, broken->outcome);
	}
	if (exchange.call.items)
		require(!stored_data().length, "the broken Call changed the file");
}

static enum logging send_once(struct link *link, const struct broken_call *broken)
{
	send_broken(link, broken, 1);
	return broken->outcome == GETS_GARBAGE_ARGS ? LOGS_NOTHING : LOGS_ONE_LINE;
}

/* On iWARP the server's Writes have completed by then, and siw logs our refusal in its place. */
static enum logging refuse_writes(struct link *link, const struct broken_call *broken)
{
	bool iwarp = link->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP;

	send_broken(link, broken, 1);
	return iwarp ? LOGS_ONE_LINE_AT_MOST : LOGS_ONE_LINE;
}

/* More often than there are Receives to lose, or lines to log. */
static enum logging flood(struct link *link, const struct broken_call *broken)
{
	send_broken(link, broken, FLOOD);
	return LOGS_RATE_LIMITED;
}

static enum logging cut_everywhere(struct link *link, const struct broken_call *broken)
{
	struct exchange exchange = prepare_call(link, &broken->request, &broken->layout);
	struct stream stream = encode(&exchange.header, &exchange.payload);

	/* The last cut leaves the whole header and three bytes of the RPC's XID. */
	stream.length -= exchange.payload.length - 4;
	while (stream.length--) {
		link_send(link, &stream);
		expect(link, &stream,
		       stream.length < SMALLEST_HEADER ? IS_DROPPED : GETS_ERR_CHUNK);
	}
	require_untouched_chunks(&exchange.header);
	return LOGS_RATE_LIMITED;
}

/* A Read chunk three bytes short of its length word: its pad would be stored as data. */
static enum logging store_the_pad(struct link *link, const struct broken_call *broken)
{
	struct exchange exchange = prepare_call(link, &broken->request, &broken->layout);
	size_t length = exchange.call.item[0].length;
	uint8_t *due = pattern(0, length);

	memset(due + length - 3, 0, 3);
	/* Each of nfsd's threads has pages of its own, so dirty and test several times. */
	for (int i = 0; i < 24; i++) {
		bool whole = i % 3 != 2;

		exchange.header.read[0].segment[0].length = whole ? length : length - 3;
		send_copies(link, &exchange, 1);
		expect_arrival(link);
		if (!whole)
			require_same("stored data", stored_data().data, due, length);
	}
	return LOGS_NOTHING;
}

static enum logging exceed_credits(struct link *link, const struct broken_call *broken)
{
	struct exchange exchange = prepare_call(link, &broken->request, &broken->layout);

	/* A server that is never asked for more has no reason to post more. */
	exchange.header.credits = 1;
	for (int sent = 0; sent < 2 * MANY_RECEIVES; sent += 32) {
		send_copies(link, &exchange, 32);
		require_bounded_memory();
	}
	require(link_goes_down(link, PATIENCE_MS), "the connection survived");
	/* Where our own device gives up first, the server sees only a disconnect. */
	return LOGS_ONE_LINE_AT_MOST;
}

/* Replies that nobody receives must hold up neither memory without end nor nfsd. */
static enum logging never_receive(struct link *link, const struct broken_call *broken)
{
	struct exchange exchange = prepare_call(link, &broken->request, &broken->layout);
	uint64_t credits = status_field("credits");
	struct link *neighbour;

	link->deaf = true;
	earn_credits(link, MANY_RECEIVES);
	/* The grant is less, but a server that grows with demand may accept these. */
	while (credits-- && !link_goes_down(link, HOARD_STEP_MS)) {
		send_copies(link, &exchange, 1);
		require_bounded_memory();
	}
	neighbour = link_connect(&offer_plain, FEW_RECEIVES);
	require_service(neighbour);
	link_close(neighbour);
	link_close(link);
	return LOGS_ONE_LINE_AT_MOST;
}

/*
 * The first reply shows that Writes are moving. For Reads it would come too late: it
 * queues behind those of all the other Calls.
 */
static enum logging leave_midway(struct link *link, const struct broken_call *broken)
{
	struct exchange exchange = prepare_call(link, &broken->request, &broken->layout);
	const uint32_t grant = earn_credits(link, 16), copies = MIN(grant, 16);

	send_copies(link, &exchange, copies);
	if (exchange.header.reads)
		await_read_chunks(copies);
	else
		expect_arrival(link);
	require_bounded_memory();
	link_close(link);
	return LOGS_ONE_LINE_AT_MOST;
}

/* nfsd would drop a duplicate that comes too soon. Each must give its Receive back. */
static enum logging repeat_xid(struct link *link, const struct broken_call *broken)
{
	const uint32_t grant = earn_credits(link, 16), copies = MIN(grant / 2, 4);
	struct arrival *arrival;

	require(copies > 1, "a grant of %u leaves no room for duplicates", grant);
	for (uint32_t sent = 0; sent < FLOOD; sent += copies) {
		struct exchange exchange = prepare_call(link, &broken->request, &broken->layout);

		for (uint32_t i = 0; i < copies; i++)
			send_call(link, &exchange);
		while (decode(&expect_arrival(link)->stream).xid != exchange.header.xid)
			;
		await_no_call_in_flight();
	}
	while ((arrival = link_receive(link, 10 * QUIET_MS)))
		require(decode(&arrival->stream).type == RDMA_MSG, "a duplicate got an error");
	return LOGS_NOTHING;
}

/* The next callback shows that the server took the true answer, and only that. */
static enum logging answer_twice(struct link *link, const struct broken_call *broken)
{
	struct session session = open_session(link);
	struct stream answer = provoke_callback(&session), decoy = {};

	put_bytes(&decoy, answer.data, answer.length);
	set_word(&decoy, SMALLEST_HEADER / 4 + RPC_ACCEPT_STATUS, RPC_GARBAGE_ARGS);
	inflict(&decoy, &broken->damage);
	set_word(&decoy, SMALLEST_HEADER / 4 + RPC_XID, word_at(&decoy, WORD_XID));
	link_send(link, &decoy);
	link_send(link, &answer);
	answer = provoke_callback(&session);
	link_send(link, &answer);
	return LOGS_ONE_LINE;
}

static enum logging answer_oddly(struct link *link, const struct broken_call *broken)
{
	struct session session = open_session(link);

	for (int i = 0; i < 2; i++) {
		struct stream answer = provoke_callback(&session);

		inflict(&answer, &broken->damage);
		link_send(link, &answer);
	}
	return LOGS_NOTHING;
}

/* Whether the callback fails is up to the server; the connection must go on. */
static enum logging answer_at_length(struct link *link, const struct broken_call *broken)
{
	struct session session = open_session(link);
	struct stream answer = provoke_callback(&session);

	inflict(&answer, &(struct damage)RESIZED(link->terms.send_size));
	link_send(link, &answer);
	return LOGS_ONE_LINE_AT_MOST;
}

static void make_reply(struct link *link, struct exchange *exchange)
{
	set_word(&exchange->payload, RPC_DIRECTION, RPC_REPLY);
}

static void drop_read_list(struct link *link, struct exchange *exchange)
{
	exchange->header.reads = 0;
}

static void send_inline_too(struct link *link, struct exchange *exchange)
{
	exchange->header.type = RDMA_MSG;
}

static void make_error(struct link *link, struct exchange *exchange)
{
	exchange->header.type = RDMA_ERROR;
	exchange->header.error = ERR_VERS;
}

static void overlap_chunks(struct link *link, struct exchange *exchange)
{
	exchange->header.read[1].position = exchange->header.read[0].position + 4;
}

static void swap_chunks(struct link *link, struct exchange *exchange)
{
	struct chunk first = exchange->header.read[0];

	exchange->header.read[0] = exchange->header.read[1];
	exchange->header.read[1] = first;
}

/* Two lengths that add up to little in 32 bits. */
static void wrap_length(struct link *link, struct exchange *exchange)
{
	exchange->header.read[0].segment[0].length += 1u << 31;
	exchange->header.read[0].segment[1].length += 1u << 31;
}

static void revoke_last_key(struct link *link, struct exchange *exchange)
{
	const struct chunk *chunk = first_chunk(&exchange->header);
	struct segment *last = &chunk->segment[chunk->count - 1];

	last->handle = link_stale_key(link, (void *)(uintptr_t)last->offset, last->length);
}

/* The length word and the count of an NFSv3 WRITE both claim more than there is. */
static void overstate_write(struct link *link, struct exchange *exchange)
{
	size_t length_word = exchange->call.item[0].offset / 4 - 1;

	set_word(&exchange->payload, length_word, 2000);
	set_word(&exchange->payload, length_word - 2, 2000);
}

/* Turns the 20 bytes of AUTH_SYS into a krb5p credential. */
static void seal(struct link *link, struct exchange *exchange)
{
	static const uint32_t credential[] = { 6, 20, 1, 0, 1, 3, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(credential); i++)
		set_word(&exchange->payload, RPC_PROCEDURE + 1 + i, credential[i]);
}

static void make_null(struct link *link, struct exchange *exchange)
{
	set_word(&exchange->payload, RPC_PROCEDURE, NFS3_NULL);
}

/* Only nfsd sees the direction of a Long Call, and it drops this one without a word. */
static void make_long_reply(struct link *link, struct exchange *exchange)
{
	struct stream exposed = { (void *)(uintptr_t)exchange->header.read[0].segment[0].offset,
				  8 };

	set_word(&exposed, RPC_DIRECTION, RPC_REPLY);
}

#define PULLED_FROM(at)	V3(WRITE, 9001), { .read_segments = 1, .position = at }
#define PLAIN		V3(READ, 101), {}
#define PULLED		V3(WRITE, 9001), { .read_segments = 1 }
#define PULLED_TWICE	V4({ WRITE, 5001 }, { WRITE, 5001 }), { .read_segments = 1 }
#define LONG_CALL	V3(READ, 101), { .long_segments = 1 }
#define PUSHED		V3(READ, 9001), { WRITE_CHUNK(1, 9001) }
#define LONG_REPLY	V3(READ, 9001), { .reply = { 1, 10000 } }
#define THREE(step...)	step, step, step
#define NINE(step...)	THREE(step), THREE(step), THREE(step)

static const struct broken_call cases[] = {
	{ "version-0", GETS_ERR_VERS, PLAIN, SET(WORD_VERSION, 0) },
	{ "version-2", GETS_ERR_VERS, PLAIN, SET(WORD_VERSION, 2) },
	{ "runt", IS_DROPPED, PLAIN, RESIZED(SMALLEST_HEADER - 1) },
	{ "type-done", IS_DROPPED, PLAIN, SET(WORD_TYPE, RDMA_DONE) },
	{ "type-error", IS_DROPPED, PLAIN, .spoil = make_error },
	{ "type-msgp", GETS_ERR_CHUNK, PLAIN, SET(WORD_TYPE, RDMA_MSGP) },
	{ "type-unknown", GETS_ERR_CHUNK, PLAIN, SET(WORD_TYPE, 5) },
	{ "xid-mismatch", GETS_ERR_CHUNK, PLAIN, ADD(WORD_XID, 1000) },
	{ "xid-mismatch-long-call", GETS_ERR_CHUNK, LONG_CALL, ADD(WORD_XID, 1000) },
	{ "nomsg-without-chunks", GETS_ERR_CHUNK, LONG_CALL, .spoil = drop_read_list },
	{ "nomsg-without-position-zero", GETS_ERR_CHUNK, LONG_CALL, SET(WORD_READ_POSITION, 4) },
	{ "msg-with-position-zero", GETS_ERR_CHUNK, LONG_CALL, .spoil = send_inline_too },
	{ "long-call-empty", GETS_ERR_CHUNK, LONG_CALL, SET(WORD_READ_LENGTH, 0) },
	{ "discriminator-2", GETS_ERR_CHUNK, PULLED, SET(WORD_READ_PRESENT, 2) },
	{ "truncated", GETS_ERR_CHUNK, V3(WRITE, 101),
	  { .read_segments = 1, WRITE_CHUNK(1, 100), .reply = { 1, 100 } },
	  .script = cut_everywhere },

	{ "position-unaligned", GETS_ERR_CHUNK, PULLED, ADD(WORD_READ_POSITION, -2) },
	{ "position-past-end", GETS_ERR_CHUNK, PULLED, ADD(WORD_READ_POSITION, 4) },
	{ "position-huge", GETS_ERR_CHUNK, PULLED, SET(WORD_READ_POSITION, -4) },
	{ "position-in-rpc-header", GETS_ERR_CHUNK, PULLED_FROM(20) },
	{ "position-in-credential", GETS_ERR_CHUNK, PULLED_FROM(40) },
	{ "position-in-verifier", GETS_ERR_CHUNK, PULLED_FROM(56) },
	{ "position-in-credential-long-call", GETS_ERR_CHUNK, V3(WRITE, 9001),
	  { .read_segments = 1, .position = 40, .long_segments = 1 } },
	{ "position-in-sealed-body", GETS_ERR_CHUNK, PULLED, .spoil = seal },
	{ "position-in-null-call", GETS_ERR_CHUNK, PULLED, .spoil = make_null },
	{ "positions-overlap", GETS_ERR_CHUNK, PULLED_TWICE, .spoil = overlap_chunks },
	{ "positions-descend", GETS_ERR_CHUNK, PULLED_TWICE, .spoil = swap_chunks },
	{ "read-length-2m", GETS_ERR_CHUNK, PULLED, SET(WORD_READ_LENGTH, 2 * MIB) },
	{ "read-length-huge", GETS_ERR_CHUNK, PULLED, SET(WORD_READ_LENGTH, UINT32_MAX) },
	{ "read-lengths-wrap", GETS_ERR_CHUNK, V3(WRITE, 9001), { .read_segments = 2 },
	  .spoil = wrap_length },
	{ "write-count-huge", GETS_ERR_CHUNK, PUSHED, SET(WORD_WRITE_COUNT, UINT32_MAX) },
	{ "write-count-wraps", GETS_ERR_CHUNK, PUSHED, SET(WORD_WRITE_COUNT, 0x10000001) },
	{ "reply-count-huge", GETS_ERR_CHUNK, LONG_REPLY, SET(WORD_REPLY_COUNT, 0x10000001) },
	{ "nine-read-chunks", GETS_ERR_CHUNK, V4(NINE({ WRITE, 101 })), { .read_segments = 1 } },
	{ "nine-write-chunks", GETS_ERR_CHUNK, V3(READ, 101),
	  { .writes = 9, .write = { NINE({ 1, 101 }) } } },
	{ "321-segments", GETS_ERR_CHUNK, V3(WRITE, 9001),
	  { .read_segments = 161, .reply = { 160, 1000 } }, .offer = &offer_large },

	{ "write-chunk-too-small", GETS_ERR_CHUNK, PUSHED, ADD(WORD_WRITE_LENGTH, -1) },
	{ "reply-chunk-too-small", GETS_ERR_CHUNK, LONG_REPLY, SET(WORD_REPLY_LENGTH, 9001) },
	{ "reply-chunk-missing", GETS_ERR_CHUNK, V3(READ, 9001), {} },
	{ "reply-chunk-missing-at-1k", GETS_ERR_CHUNK, V3(READ, 1001), {}, .offer = &offer_none },

	{ "write-overstated-inline", GETS_GARBAGE_ARGS, V3(WRITE, 101), {},
	  .spoil = overstate_write },
	{ "write-overstated-chunk", GETS_GARBAGE_ARGS, V3(WRITE, 101), { .read_segments = 1 },
	  .spoil = overstate_write },
	{ "read-chunk-pad-stored", .request = V3(WRITE, 6000), { .read_segments = 1 },
	  .script = store_the_pad },

	{ "stale-key-read-chunk", LOSES_CONNECTION, V3(WRITE, 70001), { .read_segments = 5 },
	  .spoil = revoke_last_key },
	{ "stale-key-long-call", LOSES_CONNECTION, LONG_CALL, .spoil = revoke_last_key },
	{ "stale-key-write-chunk", LOSES_CONNECTION, V3(READ, 70001), { WRITE_CHUNK(5, 70001) },
	  .spoil = revoke_last_key, .script = refuse_writes },
	{ "stale-key-reply-chunk", LOSES_CONNECTION, LONG_REPLY, .spoil = revoke_last_key,
	  .script = refuse_writes },
	{ "read-past-region", LOSES_CONNECTION, PULLED, ADD(WORD_READ_LENGTH, 8 * KIB) },
	{ "dropped-by-nfsd", LOSES_CONNECTION, LONG_CALL, .spoil = make_long_reply },
	{ "send-too-large", LOSES_CONNECTION, PLAIN, RESIZED(65 * KIB) },

	{ "reply-without-callback", IS_DROPPED, PLAIN, .spoil = make_reply },
	{ "callback-xid-unknown", .damage = ADD(WORD_XID, 1000), .script = answer_twice },
	{ "callback-grant-0", .damage = SET(WORD_CREDITS, 0), .script = answer_oddly },
	{ "callback-grant-huge", .damage = SET(WORD_CREDITS, UINT32_MAX), .script = answer_oddly },
	{ "callback-answer-too-long", .offer = &offer_large, .script = answer_at_length },

	{ "flood-of-duplicates", .request = V3(WRITE, 3001), .script = repeat_xid },
	{ "flood-of-runts", IS_DROPPED, PLAIN, RESIZED(8), .script = flood },
	{ "flood-of-errors", GETS_ERR_CHUNK, PLAIN, SET(WORD_TYPE, 5), .script = flood },
	{ "more-calls-than-credits", LOSES_CONNECTION, V3(WRITE, MIB), { .read_segments = 1 },
	  .script = exceed_credits },
	{ "never-receives", LOSES_CONNECTION, V3(READ, MIB), { WRITE_CHUNK(1, MIB) },
	  .script = never_receive },
	{ "leaves-amid-reads", LOSES_CONNECTION, V3(WRITE, MIB), { .read_segments = 8 },
	  .script = leave_midway },
	{ "leaves-amid-writes", LOSES_CONNECTION, V3(READ, MIB), { WRITE_CHUNK(8, MIB) },
	  .script = leave_midway },
};

static void run(size_t index)
{
	const struct broken_call *broken = &cases[index];
	struct link *link = requester_connect(broken->offer,
					      broken->script ? MANY_RECEIVES : FEW_RECEIVES);
	enum logging logging;

	require_service(link);
	logging = (broken->script ?: send_once)(link, broken);
	if (broken->outcome != LOSES_CONNECTION) {
		require_service(link);
		require_bounded_memory();
		require(!link_receive(link, QUIET_MS), "the server sent a message too many");
	}
	/* The server must notice a broken connection by itself. */
	if (!link->down)
		link_close(link);
	require_aftermath(logging);
}

const struct suite broken_calls = SUITE("broken-calls");
