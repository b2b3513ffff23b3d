// SPDX-License-Identifier: GPL-2.0
/* Calls that the RFCs allow, though Linux's client never sends most of them. */
#include "observe.h"
#include "requester.h"
#include "session.h"

struct legal_call {
	const char *name;
	struct request request;
	struct layout layout;
	const struct offer *offer;
	/* Replaces the single checked Call. */
	void (*script)(struct link *link, const struct legal_call *legal);
};

static void ask_for_credits(struct link *link, const struct legal_call *legal)
{
	static const uint32_t asked[] = { 0, 1, UINT32_MAX, 2, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(asked); i++) {
		struct exchange exchange = prepare_call(link, &legal->request, &legal->layout);

		exchange.header.credits = asked[i];
		send_call(link, &exchange);
		require(check_reply(link, &exchange, expect_arrival(link)) < UINT16_MAX,
			"the grant is more than any Receive queue holds");
	}
}

/* A credit without a Receive behind it would end the connection. */
static void use_every_credit(struct link *link, const struct legal_call *legal)
{
	struct exchange exchange = prepare_call(link, &legal->request, &legal->layout);

	require(send_on_every_credit(link, &exchange, 300) > 1, "the grant stays at 1");
}

/* Fills the server's buffers with data that has no zero, then looks at every pad length. */
static void dirty_then_pad(struct link *link, const struct legal_call *legal)
{
	for (uint32_t size = 2001; size < 2004; size++) {
		struct request dirty = legal->request, odd = legal->request;

		odd.step[0].size = size;
		for (int i = 0; i < 3; i++)
			checked_call(link, &dirty, &legal->layout);
		checked_call(link, &odd, &legal->layout);
	}
}

/* Every size about the point where the reply stops fitting a Send. */
static void cross_threshold(struct link *link, const struct legal_call *legal)
{
	struct request request = legal->request;

	for (uint32_t slack = 200; slack >= 120; slack -= 4) {
		request.step[0].size = link->terms.receive_size - slack;
		checked_call(link, &request, &legal->layout);
	}
}

/* Only nfsd's reply cache keeps a second SYMLINK of one name from failing. */
static void retransmit(struct link *link, const struct legal_call *legal)
{
	struct exchange exchange = prepare_call(link, &legal->request, &legal->layout);
	/* Keys are good on one connection only. */
	struct link *second = exchange.header.reads ? link :
						      link_connect(&offer_plain, FEW_RECEIVES);

	send_call(link, &exchange);
	check_reply(link, &exchange, expect_arrival(link));
	send_call(second, &exchange);
	check_reply(second, &exchange, expect_arrival(second));
	if (second != link)
		link_close(second);
}

/* The two directions number their XIDs apart, so a Call may share the pending callback's. */
static void answer_callbacks(struct link *link, const struct legal_call *legal)
{
	struct session session = open_session(link);

	for (int i = 0; i < 3; i++) {
		struct stream answer = provoke_callback(&session);
		struct exchange exchange = prepare_call(link, &legal->request, &legal->layout);

		exchange.header.xid = word_at(&answer, WORD_XID);
		set_word(&exchange.payload, RPC_XID, exchange.header.xid);
		set_word(&exchange.call.stream, RPC_XID, exchange.header.xid);
		send_call(link, &exchange);
		check_reply(link, &exchange, expect_arrival(link));
		link_send(link, &answer);
	}
}

#define THREE(operation)	{ operation, 5001 }, { operation, 2 }, { operation, 9003 }
#define FOUR(step...)		step, step, step, step
#define EIGHT(step...)		FOUR(step), FOUR(step)

static const struct legal_call cases[] = {
	{ "null", V3(END, 0), {} },
	{ "inline-write", V3(WRITE, 3001), {} },
	{ "inline-read", V3(READ, 3001), {} },
	{ "inline-read-then-more", V4({ READ, 3001 }), {} },
	{ "inline-reads", V4({ READ, 1001 }, { READLINK, 0 }, { READ, 4001 }), {}, &offer_large },

	{ "read-chunk-unpadded", V3(WRITE, 9001), { .read_segments = 1 } },
	{ "read-chunk-padded", V3(WRITE, 9001),
	  { .read_segments = 2, .read_pad = PAD_IN_LAST_SEGMENT } },
	{ "read-chunk-pad-segment", V3(WRITE, 9002),
	  { .read_segments = 2, .read_pad = PAD_IN_OWN_SEGMENT } },
	{ "read-chunk-one-byte", V3(WRITE, 1), { .read_segments = 1 } },
	{ "read-chunk-empty", V3(WRITE, 0), { .read_segments = 1 } },
	{ "read-chunk-empty-segments", V3(WRITE, 9001),
	  { .read_segments = 3, .empty_segments = true } },
	{ "read-chunk-320-segments", V3(WRITE, 100003), { .read_segments = 320 }, &offer_large },
	{ "read-chunk-1m", V3(WRITE, MIB), { .read_segments = 17 } },
	{ "read-chunk-symlink", V3(SYMLINK, 3001), { .read_segments = 3 } },
	{ "read-chunk-then-inline", V4({ WRITE, 9001 }), { .read_segments = 16 } },
	{ "read-chunk-1m-then-inline", V4({ WRITE, MIB }, { WRITE, 2001 }),
	  { .read_segments = 4, .first_only = true } },
	{ "read-chunk-after-header", V3(WRITE, 9001), { .read_segments = 1, .position = 60 } },
	{ "read-chunks-three", V4(THREE(WRITE)), { .read_segments = 2 } },
	{ "read-chunks-three-padded", V4(THREE(WRITE)),
	  { .read_segments = 2, .read_pad = PAD_IN_OWN_SEGMENT } },
	{ "read-chunks-eight", V4(EIGHT({ WRITE, 20001 })), { .read_segments = 3 } },

	{ "long-call-small", V3(READ, 100), { .long_segments = 7 } },
	{ "long-call-write", V3(WRITE, 70001), { .long_segments = 16 } },
	{ "long-call-writes", V4(THREE(WRITE)), { .long_segments = 2 } },
	{ "long-call-symlink", V3(SYMLINK, 4001), { .long_segments = 2 } },
	{ "long-call-1m", V3(WRITE, MIB), { .long_segments = 3 } },
	{ "long-call-and-read-chunk", V4({ WRITE, 9001 }),
	  { .read_segments = 16, .long_segments = 16 } },
	{ "long-call-and-read-chunk-v3", V3(WRITE, 9001),
	  { .read_segments = 1, .long_segments = 1 } },
	{ "long-call-and-read-chunks", V4(THREE(WRITE)),
	  { .read_segments = 2, .long_segments = 5, .empty_segments = true } },

	{ "write-chunk-exact", V3(READ, 9001), { WRITE_CHUNK(1, 9001) } },
	{ "write-chunk-room-for-pad", V3(READ, 9001), { WRITE_CHUNK(3, 9004) } },
	{ "write-chunk-half-used", V3(READ, 9001), { WRITE_CHUNK(16, 20000) } },
	{ "write-chunk-small-result", V3(READ, 1), { WRITE_CHUNK(2, 100) } },
	{ "write-chunk-end-of-file", V3(READ_AT_END, 9001), { WRITE_CHUNK(2, 9001) } },
	{ "write-chunk-failed-read", V3(READ_FAILING, 9001), { WRITE_CHUNK(2, 9001) } },
	{ "write-chunk-no-result", V3(READDIR, 2000), { WRITE_CHUNK(2, 9001) } },
	{ "write-chunk-empty", V3(READ, 1001), { WRITE_CHUNK(0, 0) } },
	{ "write-chunk-empty-segments", V3(READ, 9001),
	  { WRITE_CHUNK(3, 9001), .empty_segments = true } },
	{ "write-chunk-320-segments", V3(READ, 100003), { WRITE_CHUNK(320, 100003) },
	  &offer_large },
	{ "write-chunk-1m", V3(READ, MIB), { WRITE_CHUNK(17, MIB) } },
	{ "write-chunk-readlink-v3", V3(READLINK, 0), { WRITE_CHUNK(2, 4096) } },
	{ "write-chunk-readlink-v4", V4({ READLINK, 0 }), { WRITE_CHUNK(2, 4096) } },
	{ "write-chunk-then-inline", V4({ READ, 9001 }), { WRITE_CHUNK(2, 9001) } },
	{ "write-chunks-three", V4(THREE(READ)),
	  { .writes = 3, .write = { { 2, 9003 }, { 1, 9003 }, { 3, 9003 } } } },
	{ "write-chunks-eight", V4(EIGHT({ READ, 5001 })),
	  { .writes = 8, .write = { EIGHT({ 2, 5001 }) } } },
	{ "write-chunks-one-empty", V4({ READ, 5001 }, { READLINK, 0 }, { READ, 9003 }),
	  { .writes = 3, .write = { { 2, 9003 }, { 0, 0 }, { 3, 9003 } } } },
	{ "write-chunks-end-of-file", V4({ READ_AT_END, 100 }, { READ, 5001 }),
	  { .writes = 2, .write = { { 1, 5001 }, { 2, 5001 } } } },
	{ "write-chunks-second-is-short", V4({ READ, 1001 }, { READ_NEAR_END, 16 * KIB }),
	  { .writes = 2, .write = { { 1, 1001 }, { 2, 16 * KIB } } } },
	/* The chunks hold 1 MiB and 8 KiB between them, as the second READ meets the file's end. */
	{ "write-chunks-over-1m", V4({ READ, 8900 }, { READ, MIB }, { READ, 9190 }),
	  { .writes = 3, .write = { { 0, 0 }, { 4, MIB }, { 1, 9190 } } }, &offer_large },
	{ "write-chunks-fewer-than-results", V4({ READ, 5001 }, { READ, 1001 }),
	  { WRITE_CHUNK(1, 5001) } },
	{ "write-chunks-more-than-results", V4({ READ, 5001 }, { READ_FAILING, 100 }),
	  { .writes = 3, .write = { { 1, 5001 }, { 2, 5001 }, { 3, 5001 } } } },

	{ "reply-chunk-readdir", V3(READDIR, 16 * KIB), { .reply = { 5, 17 * KIB } } },
	{ "reply-chunk-read", V3(READ, 70001), { .reply = { 16, 71000 }, .empty_segments = true } },
	{ "reply-chunk-short-reply", V3(READ, 101), { .reply = { 2, 8 * KIB } } },
	{ "reply-chunk-at-threshold", V3(READ, 0), { .reply = { 1, 8 * KIB } },
	  .script = cross_threshold },
	{ "write-and-reply-chunks", V4(THREE(READ)),
	  { WRITE_CHUNK(2, 5001), .reply = { 3, 10000 } } },
	{ "all-chunks-at-once", V4({ WRITE, 9001 }, { READ, 5001 }, { READ, 9003 }),
	  { .read_segments = 2, .long_segments = 2, WRITE_CHUNK(2, 5001), .reply = { 2, 10000 } } },

	{ "no-private-data-write", V3(WRITE, 1025), { .read_segments = 1 }, &offer_none },
	{ "no-private-data-read", V3(READ, 0), { .reply = { 1, 2 * KIB } }, &offer_none,
	  cross_threshold },
	{ "private-data-at-offset", V3(READ, 3001), {}, &offer_shifted },
	{ "private-data-unknown-version", V3(READ, 2001), { .reply = { 1, 4 * KIB } },
	  &offer_unknown_version },
	{ "private-data-foreign", V3(READ, 2001), { .reply = { 1, 4 * KIB } }, &offer_foreign },
	{ "private-data-sends-more", V4({ WRITE, 7001 }, { READ, 2001 }),
	  { .reply = { 1, 4 * KIB } }, &offer_sends_more },
	{ "private-data-receives-more", V3(READ, 7001), {}, &offer_receives_more },
	{ "invalidation-read-chunk", V3(WRITE, 9001), { .read_segments = 2 }, &offer_invalidation },
	{ "invalidation-write-chunk", V3(READ, 9001), { WRITE_CHUNK(2, 9001) },
	  &offer_invalidation },
	{ "invalidation-no-chunk", V3(READ, 101), {}, &offer_invalidation },

	{ "odd-credit-requests", V3(READ, 101), {}, .script = ask_for_credits },
	{ "every-credit-used", V3(WRITE, 101), { .read_segments = 1 }, .script = use_every_credit },
	{ "retransmitted-read-chunk", V3(SYMLINK, 1001), { .read_segments = 2 },
	  .script = retransmit },
	{ "retransmitted-after-reconnect", V3(SYMLINK, 1001), {}, .script = retransmit },
	{ "callbacks", V3(READ, 101), {}, .script = answer_callbacks },
	{ "pads-inline", V3(READ, 3000), {}, .script = dirty_then_pad },
	{ "pads-inline-v4", V4({ READ, 3000 }), {}, .script = dirty_then_pad },
	{ "pads-reply-chunk", V3(READ, 9000), { .reply = { 1, 10000 } }, &offer_none,
	  dirty_then_pad },
};

static void run(size_t index)
{
	const struct legal_call *legal = &cases[index];
	struct link *link = requester_connect(legal->offer,
					      legal->script ? MANY_RECEIVES : FEW_RECEIVES);

	if (legal->script)
		legal->script(link, legal);
	else
		checked_call(link, &legal->request, &legal->layout);
	link_close(link);
	require_aftermath(LOGS_NOTHING);
}

const struct suite legal_calls = SUITE("legal-calls");
