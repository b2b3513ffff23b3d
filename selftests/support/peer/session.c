// SPDX-License-Identifier: GPL-2.0
#include "requester.h"
#include "session.h"

#define SESSION_ID_SIZE		16
#define SEQUENCE_RESULT_SIZE	(SESSION_ID_SIZE + 20)
#define CONN_BACK_CHAN		2
#define READ_WITH_DELEGATION	0x101
#define CLAIM_FH		4
#define DELEGATE_READ		1
#define CALLBACK_GRANT		1

enum { OP_CB_RECALL = 4, OP_CB_SEQUENCE = 11 };

static void put_words(struct stream *stream, const uint32_t *words, size_t count)
{
	while (count--)
		put32(stream, *words++);
}

#define PUT_WORDS(stream, words...) \
	put_words(stream, (uint32_t[]){ words }, sizeof((uint32_t[]){ words }) / sizeof(uint32_t))

/* Returns the reply with its cursor at the first operation's own results. */
static struct stream *run_compound(struct link *link, const struct compound *compound)
{
	const struct stream *call = &compound->call.stream;
	struct exchange exchange = { .header = { word_at(call, RPC_XID), 1, 8, RDMA_MSG },
				     .payload = *call };
	struct stream *reply;
	uint32_t status;

	send_call(link, &exchange);
	reply = &expect_arrival(link)->stream;
	require(decode(reply).type == RDMA_MSG && get32(reply) == exchange.header.xid,
		"a COMPOUND got no inline reply");
	get_bytes(reply, 4 * (RPC_NFS_STATUS - 1));
	status = get32(reply);
	require(!status, "NFSv4.1 error %u", status);
	get_bytes(reply, 16);			/* empty tag, count, operation, status */
	return reply;
}

static struct compound start_sequence(struct session *session)
{
	struct compound compound = start_compound(1);
	struct stream *arguments = add_operation(&compound, OP_SEQUENCE);

	put_bytes(arguments, session->id, SESSION_ID_SIZE);
	PUT_WORDS(arguments, ++session->calls, 0, 0, false);
	return compound;
}

struct session open_session(struct link *link)
{
	struct compound compound = start_compound(1);
	struct stream *arguments = add_operation(&compound, OP_EXCHANGE_ID), *reply;
	struct session session = { link };

	put64(arguments, 1);			/* verifier */
	put_string(arguments, scratch_name());
	extend(arguments, 12);			/* no flag, state protection or implementation */
	reply = run_compound(link, &compound);
	session.client_id = get64(reply);

	compound = start_compound(1);
	arguments = add_operation(&compound, OP_CREATE_SESSION);
	put64(arguments, session.client_id);
	PUT_WORDS(arguments, get32(reply), CONN_BACK_CHAN);
	/* Each channel: pad, the sizes of Call, reply and cached reply, operations, slots, IRD. */
	PUT_WORDS(arguments, 0, 4000, 4000, 1000, 8, 1, 0);
	PUT_WORDS(arguments, 0, 4000, 4000, 0, 2, 1, 0);
	PUT_WORDS(arguments, CALLBACK_PROGRAM, 1, 0);	/* one flavour: AUTH_NONE */
	session.id = get_bytes(run_compound(link, &compound), SESSION_ID_SIZE);

	compound = start_sequence(&session);
	put32(add_operation(&compound, OP_RECLAIM_COMPLETE), false);
	run_compound(link, &compound);
	return session;
}

static bool obtain_delegation(struct session *session, struct handle file)
{
	struct compound compound = start_sequence(session);
	struct stream *arguments, *reply;

	put_handle(add_operation(&compound, OP_PUTFH), file);
	arguments = add_operation(&compound, OP_OPEN);
	PUT_WORDS(arguments, 0, READ_WITH_DELEGATION, 0);
	put64(arguments, session->client_id);
	put_string(arguments, "owner");
	PUT_WORDS(arguments, false, CLAIM_FH);

	reply = run_compound(session->link, &compound);
	/* Two operations with their statuses; OPEN's state ID, change and flags. */
	get_bytes(reply, SEQUENCE_RESULT_SIZE + 16 + STATEID_SIZE + 24);
	get_bytes(reply, 4 * get32(reply));	/* attributes set */
	return get32(reply) == DELEGATE_READ;
}

/* nfsd keeps recalled files in a small Bloom filter, and so now and then declines a new one. */
static struct handle create_delegated_file(struct session *session)
{
	for (int tries = 1;; tries++) {
		struct handle file = create_file();

		if (obtain_delegation(session, file))
			return file;
		require(tries < 5, "the server granted no delegation");
	}
}

/* Returns its XID. */
static uint32_t check_callback(struct session *session, struct arrival *arrival)
{
	struct stream *call = &arrival->stream;
	struct header header = decode(call);
	uint32_t sequence;

	require(header.type == RDMA_MSG && call->cursor == SMALLEST_HEADER && !arrival->invalidated,
		"the callback is not a plain inline message");
	require(get32(call) == header.xid, "the header and the callback differ in XID");
	require(get32(call) == RPC_CALL, "the callback is not a Call");
	get_bytes(call, 20);			/* up to the credential's body */
	skip_opaque(call);
	get32(call);
	skip_opaque(call);			/* verifier */
	skip_opaque(call);			/* tag */
	get_bytes(call, 12);			/* minor version, identifier, count */
	require(get32(call) == OP_CB_SEQUENCE, "the callback does not start with CB_SEQUENCE");
	require_same("session", get_bytes(call, SESSION_ID_SIZE), session->id, SESSION_ID_SIZE);
	sequence = get32(call);
	require(sequence == ++session->callbacks, "callback %u has sequence number %u",
		session->callbacks, sequence);
	return header.xid;
}

struct stream provoke_callback(struct session *session)
{
	struct header header = { 0, 1, CALLBACK_GRANT, RDMA_MSG };
	struct handle file = create_delegated_file(session);
	struct stream answer = {};

	try_to_write(file);
	header.xid = check_callback(session, expect_arrival(session->link));

	PUT_WORDS(&answer, header.xid, RPC_REPLY);
	extend(&answer, 24);			/* accepted, no verifier, success, no tag */
	PUT_WORDS(&answer, 2, OP_CB_SEQUENCE, 0);
	put_bytes(&answer, session->id, SESSION_ID_SIZE);
	PUT_WORDS(&answer, session->callbacks, 0, 0, 0, OP_CB_RECALL, 0);
	return encode(&header, &answer);
}
