// SPDX-License-Identifier: GPL-2.0
/* Replies that break the RFCs, and servers that reach for memory that is not theirs. */
#include "responder.h"

/* More than the client has Receives to lose. */
#define FLOOD		200
#define READ_SIZE	(32 * KIB)

static void send_broken(struct link *link, const struct transaction *transaction,
			const struct reply_case *reply_case)
{
	struct transaction copy = *transaction;
	struct stream stream;

	if (reply_case->spoil)
		reply_case->spoil(&copy);
	stream = encode(&copy.reply, &copy.payload);
	inflict(&stream, &reply_case->damage);
	link_send(link, &stream);
}

static bool instead(struct link *link, struct transaction *transaction,
		    const struct reply_case *reply_case)
{
	send_broken(link, transaction, reply_case);
	return true;
}

static bool before_reply(struct link *link, struct transaction *transaction,
			 const struct reply_case *reply_case)
{
	struct transaction decoy = *transaction;

	/* If the client takes the decoy for the reply, the workload gets an I/O error. */
	decoy.payload = (struct stream){};
	put_bytes(&decoy.payload, transaction->payload.data, transaction->payload.length);
	set_word(&decoy.payload, RPC_NFS_STATUS, EIO);
	send_broken(link, &decoy, reply_case);
	send_reply(link, transaction);
	require_bounded_memory();
	return true;
}

static bool after_reply(struct link *link, struct transaction *transaction,
			const struct reply_case *reply_case)
{
	send_reply(link, transaction);
	send_broken(link, transaction, reply_case);
	return true;
}

static bool normally(struct link *link, struct transaction *transaction,
		     const struct reply_case *reply_case)
{
	send_reply(link, transaction);
	return true;
}

static bool never(struct link *link, struct transaction *transaction,
		  const struct reply_case *reply_case)
{
	return true;
}

static void make_err_chunk(struct transaction *transaction)
{
	transaction->reply.type = RDMA_ERROR;
	transaction->reply.error = ERR_CHUNK;
}

static void make_err_vers(struct transaction *transaction)
{
	transaction->reply.type = RDMA_ERROR;
	transaction->reply.error = ERR_VERS;
	transaction->reply.lowest_version = 2;
	transaction->reply.highest_version = 2;
}

static void change_xid(struct transaction *transaction)
{
	transaction->reply.xid ^= 0x80000000;
	set_word(&transaction->payload, RPC_XID, transaction->reply.xid);
}

static void change_inner_xid(struct transaction *transaction)
{
	set_word(&transaction->payload, RPC_XID, ~transaction->reply.xid);
}

static void drop_payload(struct transaction *transaction)
{
	transaction->payload.length = 0;
}

static void make_callback(struct transaction *transaction)
{
	transaction->payload = build_null_callback(transaction->reply.xid).stream;
}

static void add_read_list(struct transaction *transaction)
{
	transaction->reply.reads = 1;
	transaction->reply.read[0] = transaction->reply.write[0];
	transaction->reply.read[0].position = transaction->payload.length;
}

static void add_write_chunk(struct transaction *transaction)
{
	transaction->reply.write[transaction->reply.writes++] = *first_chunk(&transaction->call);
}

static void return_half(struct transaction *transaction)
{
	struct chunk *returned = &transaction->reply.write[0];

	*returned = filled_chunk(returned, chunk_length(returned) / 2);
}

static void drop_write_list(struct transaction *transaction)
{
	transaction->reply.writes = 0;
}

static void make_long_reply(struct transaction *transaction)
{
	transaction->reply.type = RDMA_NOMSG;
	transaction->reply.has_reply = true;
	transaction->reply.reply = filled_chunk(&transaction->call.write[0],
						transaction->payload.length);
}

static void overstate_reply_chunk(struct transaction *transaction)
{
	struct chunk *chunk = &transaction->reply.reply;

	*chunk = filled_chunk(&transaction->call.reply, chunk_length(&transaction->call.reply));
	chunk->segment[chunk->count - 1].length += 4;
}

static void offer_reply_chunk(struct transaction *callback)
{
	callback->reply.has_reply = true;
	add_segment(&callback->reply.reply, (struct segment){ .length = KIB });
}

static void make_long_call(struct transaction *callback)
{
	callback->reply.type = RDMA_NOMSG;
	callback->reply.reads = 1;
	add_segment(callback->reply.read, (struct segment){ .length = callback->payload.length });
}

static bool call_back_with_chunk(struct link *link, struct transaction *transaction,
				 const struct reply_case *reply_case)
{
	struct transaction callback = { .reply = { ~transaction->call.xid, 1, 1, RDMA_MSG } };
	struct stream answer;
	struct header header;

	make_callback(&callback);
	send_broken(link, &callback, reply_case);
	answer = await_callback_answer(link);
	header = decode(&answer);
	require(header.error == ERR_CHUNK && header.xid == callback.reply.xid,
		"the callback did not get ERR_CHUNK");
	send_reply(link, transaction);
	return true;
}

static bool invalidate_neighbour(struct link *link, struct transaction *transaction,
				 const struct reply_case *reply_case)
{
	struct stream stream = encode(&transaction->reply, &transaction->payload);

	if (!transaction->next)
		return false;
	link_send_invalidate(link, &stream,
			     first_chunk(&transaction->next->call)->segment[0].handle);
	require(link_goes_down(link, PATIENCE_MS), "the client kept the connection");
	return true;
}

/* Touches one byte, @shift bytes into a segment. A refusal always ends the connection. */
static void require_no_access(struct link *link, bool write, struct segment segment, int64_t shift)
{
	uint8_t byte = 0;

	require(!link->down, "the connection was lost before its keys could be tried");
	segment.offset += shift;
	segment.length = 1;
	if (write)
		link_write(link, &segment, &byte);
	else
		require(!link_read(link, &segment, &byte), "the client let us read");
	/* On iWARP, a Write completes before the other end has seen it. */
	require(link_goes_down(link, PATIENCE_MS / 4), "the client let us write");
}

/* The same access that worked while the RPC was in progress. */
static void reuse_key(struct link *link, const struct transaction *tricked)
{
	require_no_access(link, !tricked->call.reads, first_chunk(&tricked->call)->segment[0], 0);
}

static bool wrong_direction(struct link *link, struct transaction *transaction,
			    const struct reply_case *reply_case)
{
	const struct header *call = &transaction->call;

	require_no_access(link, call->reads, first_chunk(call)->segment[0], 0);
	return true;
}

static bool before_start(struct link *link, struct transaction *transaction,
			 const struct reply_case *reply_case)
{
	const struct header *call = &transaction->call;

	require_no_access(link, !call->reads, first_chunk(call)->segment[0], -1);
	return true;
}

static bool past_end(struct link *link, struct transaction *transaction,
		     const struct reply_case *reply_case)
{
	const struct chunk *chunk = first_chunk(&transaction->call);
	struct segment last = chunk->segment[chunk->count - 1];

	require_no_access(link, !transaction->call.reads, last, last.length);
	return true;
}

/* Another server, mounted by the same host, tries the key while it is still good here. */
static bool lend_key(struct link *link, struct transaction *transaction,
		     const struct reply_case *reply_case)
{
	struct rdma_cm_id *listener = link_listen();
	const struct header *call = &transaction->call;
	pid_t mounter = start_second_mount(local_port(listener));
	struct link *other = link_accept(listener, &offer_plain, FEW_RECEIVES, PATIENCE_MS);

	require(other && link_receive(other, PATIENCE_MS), "the second mount sent no Call");
	require_no_access(other, !call->reads, first_chunk(call)->segment[0], 0);
	end_second_mount(mounter);
	link_close(other);
	send_reply(link, transaction);
	return true;
}

static bool kill_caller(struct link *link, struct transaction *transaction,
			const struct reply_case *reply_case)
{
	kill_lister();
	return true;
}

#define ON_READ		.procedure = NFS3_READ
#define READS		{ do_read, READ_SIZE }, ON_READ
#define WRITES		{ do_write, READ_SIZE }, .procedure = NFS3_WRITE
#define LISTS(how)	{ how }, .procedure = NFS3_READDIR

/* The client must drop the message, and take the true reply that follows. */
#define DROPPED		READS, .trick = before_reply, .logging = LOGS_ONE_LINE
/* That RPC must fail, and the next one work on the same connection. */
#define FAILS		.trick = instead, .logging = LOGS_ONE_LINE
#define READ_FAILS	{ do_failing_read, READ_SIZE }, ON_READ, FAILS
#define FLOODS(how)	{ do_statfs, FLOOD }, .procedure = NFS3_FSSTAT, .times = FLOOD, \
			.trick = how, .logging = LOGS_RATE_LIMITED
#define CALLS_BACK	{ do_statfs, 1, "vers=4.1" }, .procedure = NFS4_COMPOUND, \
			.trick = call_back_with_chunk, .logging = LOGS_ONE_LINE
/* The client must go on sending one Call at a time. */
#define STRAY_GRANT	{ do_read, 32 * KIB, "rsize=8192" }, .grants = 1, .grant = { 1 }, ON_READ, \
			.trick = after_reply, .damage = SET(WORD_CREDITS, 100), \
			.logging = LOGS_ONE_LINE
/* The connection must end, and the workload finish on a new one. */
#define CLOSES		.reconnects = true, .logging = LOGS_ONE_LINE
#define FENCED		.afterwards = reuse_key, CLOSES

static const struct reply_case cases[] = {
	{ "empty", DROPPED, .damage = RESIZED(0) },
	{ "runt", DROPPED, .damage = RESIZED(SMALLEST_HEADER - 1) },
	{ "truncated-list", DROPPED, .damage = RESIZED(4 * WORD_WRITE_LENGTH) },
	{ "write-count-huge", DROPPED, .damage = SET(WORD_WRITE_COUNT, 0x10000001) },
	{ "version-2", DROPPED, .damage = SET(WORD_VERSION, 2) },
	{ "type-msgp", DROPPED, .damage = SET(WORD_TYPE, RDMA_MSGP) },
	{ "type-done", DROPPED, .damage = SET(WORD_TYPE, RDMA_DONE) },
	{ "type-unknown", DROPPED, .damage = SET(WORD_TYPE, 5) },
	{ "header-alone", DROPPED, .spoil = drop_payload },
	{ "xid-mismatch", DROPPED, .spoil = change_inner_xid },
	{ "error-truncated", DROPPED, .spoil = make_err_vers, .damage = RESIZED(16) },
	{ "xid-unknown", DROPPED, .spoil = change_xid },
	{ "xid-duplicate", READS, .trick = after_reply, .logging = LOGS_ONE_LINE },

	{ "err-chunk", READ_FAILS, .spoil = make_err_chunk },
	{ "err-vers", READ_FAILS, .spoil = make_err_vers },
	{ "read-list", READ_FAILS, .spoil = add_read_list },
	{ "write-length-above-offer", READ_FAILS, .damage = ADD(WORD_WRITE_LENGTH, 4) },
	{ "write-length-huge", READ_FAILS, .damage = SET(WORD_WRITE_LENGTH, UINT32_MAX) },
	{ "write-length-below-count", READ_FAILS, .spoil = return_half },
	{ "inline-after-result", READ_FAILS, .damage = RESIZED(KIB) },
	{ "write-chunk-extra", READ_FAILS, .spoil = add_write_chunk },
	{ "write-chunk-ignored", READ_FAILS, .spoil = drop_write_list },
	{ "write-chunk-not-offered", LISTS(do_failing_list), FAILS, .spoil = add_write_chunk },
	{ "reply-chunk-not-offered", READ_FAILS, .spoil = make_long_reply },
	{ "reply-length-above-offer", LISTS(do_failing_list), FAILS,
	  .spoil = overstate_reply_chunk },

	{ "inline-longer-than-buffer", { do_statfs, 1 }, .procedure = NFS3_FSSTAT, .trick = instead,
	  .damage = RESIZED(4 * KIB), .logging = LOGS_ONE_LINE_AT_MOST },

	{ "grant-0", { do_read, 96 * KIB, "rsize=8192" }, .grants = 3, .grant = { 4, 4, 0 } },
	{ "grant-huge", { do_read, MIB, "rsize=4096" }, .grants = 1, .grant = { UINT32_MAX } },
	{ "grant-in-duplicate", STRAY_GRANT },
	{ "grant-in-callback", STRAY_GRANT, .spoil = make_callback },

	{ "flood-of-runts", FLOODS(before_reply), .damage = RESIZED(8) },
	{ "flood-of-unknown-xids", FLOODS(before_reply), .spoil = change_xid },
	{ "flood-of-duplicates", FLOODS(after_reply) },
	{ "flood-of-callbacks-on-v3", FLOODS(before_reply), .spoil = make_callback },
	{ "callback-with-reply-chunk", CALLS_BACK, .spoil = offer_reply_chunk },
	{ "callback-with-read-chunk", CALLS_BACK, .spoil = make_long_call },

	/* client_conformance.sh shortens rdma_slow_call_timeout, but not below 3 s. */
	{ "no-reply-hard", { do_statfs, 1, "hard,timeo=10" }, .procedure = NFS3_FSSTAT,
	  .trick = never, CLOSES },
	{ "no-reply-soft", { do_statfs, 1, "timeo=12,retrans=1" }, .procedure = NFS3_FSSTAT,
	  .trick = never, CLOSES },
	{ "no-reply-v4.1", { do_statfs, 1, "vers=4.1,hard,timeo=10" }, .procedure = NFS4_COMPOUND,
	  .trick = never, CLOSES },
	{ "no-reply-that-parses", { do_statfs, 1, "vers=4.1,hard,timeo=10" },
	  .procedure = NFS4_COMPOUND, .trick = instead, .damage = SET(WORD_TYPE, 5),
	  .reconnects = true, .logging = LOGS_RATE_LIMITED },

	{ "send-too-large", READS, .trick = instead, .damage = RESIZED(65 * KIB), CLOSES },
	{ "invalidates-other-rpc", { do_read, 64 * KIB, "rsize=8192" }, &offer_invalidation,
	  .grants = 1, .grant = { 4 }, ON_READ, .trick = invalidate_neighbour, CLOSES },

	{ "finished-read-chunk", WRITES, .trick = normally, FENCED },
	{ "finished-write-chunk", READS, .trick = normally, FENCED },
	{ "finished-reply-chunk", LISTS(do_list), .trick = normally, FENCED },
	{ "failed-write-chunk", { do_failing_read, READ_SIZE }, ON_READ, .trick = instead,
	  .spoil = make_err_chunk, .afterwards = reuse_key, .reconnects = true,
	  .logging = LOGS_RATE_LIMITED },
	{ "killed-reply-chunk", LISTS(do_killed_list), .trick = kill_caller, FENCED },
	{ "key-of-other-connection", WRITES, .trick = lend_key },
	{ "writes-to-read-chunk", WRITES, .trick = wrong_direction, CLOSES },
	{ "reads-from-write-chunk", READS, .trick = wrong_direction, CLOSES },
	{ "reads-before-chunk", WRITES, .trick = before_start, CLOSES },
	{ "writes-past-chunk", READS, .trick = past_end, CLOSES },
};

static void run(size_t index)
{
	run_reply_case(&cases[index]);
}

const struct suite broken_replies = SUITE("broken-replies");
