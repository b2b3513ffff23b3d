// SPDX-License-Identifier: GPL-2.0
/* Servers that keep to the RFCs, or to their predecessors, in ways that ours does not. */
#include "responder.h"

#define CALLBACK_CREDITS	2
#define NFS3ERR_JUKEBOX		10008
/* Several of the timeouts that the case mounts with. */
#define LINGER_MS		1500

static bool hang_up(struct link *link, struct transaction *transaction,
		    const struct reply_case *reply_case)
{
	link_close(link);
	return true;
}

/* The two directions number their XIDs apart, so the pending Call's is as good as any. */
static bool call_back(struct link *link, struct transaction *transaction,
		      const struct reply_case *reply_case)
{
	struct header header = { transaction->call.xid, 1, CALLBACK_CREDITS, RDMA_MSG };
	struct message call = build_null_callback(header.xid);
	struct stream stream = encode(&header, &call.stream);

	link_send(link, &stream);
	stream = await_callback_answer(link);
	header = decode(&stream);
	require(header.type == RDMA_MSG && stream.cursor == SMALLEST_HEADER,
		"the callback's reply is not a plain inline message");
	require(header.xid == transaction->call.xid && get32(&stream) == header.xid,
		"the callback's reply has another XID");
	require(!word_at(&stream, SMALLEST_HEADER / 4 + RPC_ACCEPT_STATUS),
		"the callback was refused");
	send_reply(link, transaction);
	return true;
}

/* The client repeats the Call on this connection. No first copy runs, so the second is not lost. */
static bool refuse_then_linger(struct link *link, struct transaction *transaction,
			       const struct reply_case *reply_case)
{
	static bool refused;

	if (refused)
		sleep_ms(LINGER_MS);
	else
		set_word(&transaction->payload, RPC_ACCEPT_STATUS, RPC_GARBAGE_ARGS);
	refused = true;
	send_reply(link, transaction);
	return true;
}

/* As illumos: the error comes with the Write chunk's lengths as they were offered. */
static bool ask_to_retry(struct link *link, struct transaction *transaction,
			 const struct reply_case *reply_case)
{
	set_word(&transaction->payload, RPC_NFS_STATUS, NFS3ERR_JUKEBOX);
	set_word(&transaction->payload, RPC_NFS_STATUS + 1, false);
	transaction->payload.length = 4 * (RPC_NFS_STATUS + 2);
	transaction->reply.write[0] = transaction->call.write[0];
	send_reply(link, transaction);
	return true;
}

#define EVERYTHING	{ do_everything, 70001 }

static const struct reply_case cases[] = {
	{ "no-remote-invalidation", { do_everything, MIB } },
	{ "remote-invalidation", EVERYTHING, &offer_invalidation },
	{ "no-private-data", EVERYTHING, &offer_none },
	{ "private-data-at-offset", EVERYTHING, &offer_shifted },
	{ "private-data-unknown-version", EVERYTHING, &offer_unknown_version },
	{ "private-data-sends-more", EVERYTHING, &offer_sends_more },
	{ "private-data-receives-more", EVERYTHING, &offer_receives_more },
	{ "private-data-changes", { do_read, 32 * KIB, "rsize=2048" }, &offer_invalidation,
	  &offer_none, .grants = 1, .grant = { 4 }, .procedure = NFS3_READ, .trick = hang_up,
	  .reconnects = true, .logging = LOGS_ONE_LINE_AT_MOST },
	{ "write-chunk-length-padded", EVERYTHING, .counts_pad = true },
	{ "write-chunk-pad-inline", EVERYTHING, .leaves_pad_inline = true },
	{ "write-chunk-needs-pad-room", EVERYTHING, .needs_pad_room = true, .counts_pad = true },
	{ "write-chunk-unchanged-on-error", { do_read, 32 * KIB }, .procedure = NFS3_READ,
	  .trick = ask_to_retry },
	{ "reply-chunk-first-segment", EVERYTHING, &offer_none, .always_long_reply = true,
	  .fills_one_segment = true },
	{ "read-without-attributes", EVERYTHING, .omits_attributes = true },
	{ "reply-chunk-always-used", EVERYTHING, &offer_none, .always_long_reply = true },
	{ "reply-chunk-not-returned", EVERYTHING, .omits_unused_reply_chunk = true },
	{ "grant-1", { do_read, 64 * KIB, "rsize=8192" }, .grants = 2, .grant = { 1, 1 } },
	{ "grant-shrinks", { do_read, 256 * KIB, "rsize=8192" }, .grants = 6,
	  .grant = { 8, 8, 4, 2, 1, 6 } },
	{ "callback-with-pending-xid", { do_statfs, 4, "vers=4.1" }, .procedure = NFS4_COMPOUND,
	  .times = 4, .trick = call_back },
	{ "repeated-call-is-slow", { do_statfs, 1, "timeo=2,retrans=100" },
	  .procedure = NFS3_FSSTAT, .times = 2, .trick = refuse_then_linger },
};

static void run(size_t index)
{
	run_reply_case(&cases[index]);
}

const struct suite legal_replies = SUITE("legal-replies");
