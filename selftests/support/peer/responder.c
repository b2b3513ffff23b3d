// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "responder.h"

#define DEFAULT_GRANT	(FEW_RECEIVES / 2)
#define POLL_MS		10

static const struct reply_case *current;

/* Of the present connection. */
static struct transaction *unanswered;
static unsigned int in_flight;
/* The most Calls that the client may believe it can have in flight. */
static uint32_t allowed;

static unsigned int rounds, tricks;
static struct transaction *tricked;

static bool is_call(const struct header *header, const struct stream *stream)
{
	return header->type == RDMA_NOMSG ||
	       (header->type == RDMA_MSG &&
		word_at(stream, stream->cursor / 4 + RPC_DIRECTION) == RPC_CALL);
}

/* Queues the message if it is a Call. */
static bool take_call(struct arrival *arrival)
{
	struct header header = decode(&arrival->stream);
	struct transaction **last = &unanswered;

	if (!is_call(&header, &arrival->stream))
		return false;
	while (*last)
		last = &(*last)->next;
	*last = zalloc(sizeof(**last));
	(*last)->call = header;
	(*last)->inline_part = arrival->stream;
	require(++in_flight <= allowed, "%u Calls are in flight on a grant of %u", in_flight,
		allowed);
	return true;
}

static bool receive_call(struct link *link, int timeout_ms)
{
	struct arrival *arrival = link_receive(link, timeout_ms);

	require(!arrival || take_call(arrival), "the client sent something that is not a Call");
	return arrival;
}

struct stream await_callback_answer(struct link *link)
{
	struct arrival *arrival;

	do {
		arrival = link_receive(link, PATIENCE_MS);
		require(arrival, "the callback got no answer");
	} while (take_call(arrival));
	arrival->stream.cursor = 0;
	return arrival->stream;
}

static void pull(struct link *link, const struct chunk *chunk, struct stream *to)
{
	for (const struct segment *from = chunk->segment; from < chunk->segment + chunk->count; from++)
		require(link_read(link, from, extend(to, from->length)), "an RDMA Read failed");
}

static void push(struct link *link, const struct chunk *chunk, const uint8_t *data)
{
	for (const struct segment *to = chunk->segment; to < chunk->segment + chunk->count; to++) {
		require(!to->length || link_write(link, to, data), "an RDMA Write failed");
		data += to->length;
	}
}

static void insert_argument(struct link *link, const struct chunk *chunk, struct stream *reduced,
			    struct stream *call)
{
	size_t length = chunk_length(chunk), before = chunk->position - call->length;
	uint32_t procedure;

	require(chunk->position % 4 == 0 && chunk->position > call->length,
		"a Read chunk has position %u", chunk->position);
	put_bytes(call, get_bytes(reduced, before), before);
	procedure = word_at(call, RPC_PROCEDURE);
	require(procedure == NFS3_WRITE || procedure == NFS3_SYMLINK,
		"procedure %u has no DDP-eligible argument", procedure);
	require(word_at(call, call->length / 4 - 1) == length,
		"a Read chunk of %zu bytes is not the whole of one unpadded item", length);
	pull(link, chunk, call);
	extend(call, padded(length) - length);
}

static struct stream assemble_call(struct link *link, const struct transaction *transaction)
{
	const struct header *header = &transaction->call;
	struct stream reduced = transaction->inline_part, call = {};
	unsigned int next = 0;

	if (header->type == RDMA_NOMSG) {
		require(header->reads && !header->read[0].position, "NOMSG lacks position zero");
		reduced = (struct stream){};
		pull(link, &header->read[next++], &reduced);
	}
	while (next < header->reads)
		insert_argument(link, &header->read[next++], &reduced, &call);
	put_bytes(&call, reduced.data + reduced.cursor, reduced.length - reduced.cursor);
	require(call.length % 4 == 0, "a Call of %zu bytes is not whole words", call.length);
	require(word_at(&call, RPC_XID) == header->xid, "the header and the Call differ in XID");
	require_clean_pad(call);
	return call;
}

static void place_result(struct link *link, struct transaction *transaction,
			 const struct stream *call, struct message *reply)
{
	const struct chunk *offered = &transaction->call.write[0];
	uint32_t procedure = word_at(call, RPC_PROCEDURE);
	struct chunk *returned = &transaction->reply.write[0];

	require(transaction->call.writes == 1, "more than one Write chunk");
	require(procedure == NFS3_READ || procedure == NFS3_READLINK,
		"procedure %u has no DDP-eligible result", procedure);
	find_results(call, reply);
	require(!current->needs_pad_room || chunk_length(offered) % 4 == 0,
		"a Write chunk of %zu bytes has no room for the pad", chunk_length(offered));
	transaction->reply.writes = 1;
	if (current->ignores_write_chunk) {
		*returned = filled_chunk(offered, 0);
		return;
	}
	*returned = filled_chunk(offered, reply->item[0].length);
	push(link, returned, reply->stream.data + reply->item[0].offset);
	if (current->counts_pad)
		*returned = filled_chunk(offered, MIN(padded(reply->item[0].length),
						      chunk_length(offered)));
}

static void place_payload(struct link *link, struct transaction *transaction)
{
	const struct header *call = &transaction->call;
	struct header *reply = &transaction->reply;
	bool fits;

	reply->has_reply = call->has_reply && !current->omits_unused_reply_chunk;
	reply->reply = filled_chunk(&call->reply, 0);
	fits = encode(reply, &transaction->payload).length <= link->terms.send_size;
	require(fits || call->has_reply, "no Reply chunk for a reply of %zu bytes",
		transaction->payload.length);
	if (fits && !(call->has_reply && current->always_long_reply))
		return;
	require(!current->fills_one_segment ||
		transaction->payload.length <= call->reply.segment[0].length,
		"a reply of %zu bytes does not fit the first segment, of %u",
		transaction->payload.length, call->reply.segment[0].length);
	reply->type = RDMA_NOMSG;
	reply->has_reply = true;
	reply->reply = filled_chunk(&call->reply, transaction->payload.length);
	push(link, &reply->reply, transaction->payload.data);
}

void send_reply(struct link *link, const struct transaction *transaction)
{
	struct stream stream = encode(&transaction->reply, &transaction->payload);
	const struct chunk *chunk = first_chunk(&transaction->call);

	if (link->terms.invalidation && chunk->count)
		link_send_invalidate(link, &stream, chunk->segment[0].handle);
	else
		link_send(link, &stream);
}

static bool play_trick(struct link *link, struct transaction *transaction, uint32_t procedure)
{
	if (tricked && current->afterwards && procedure == NFS3_FSSTAT) {
		current->afterwards(link, tricked);
		tricked = NULL;
	}
	if (!current->trick || procedure != current->procedure || !workload_has_mounted() ||
	    tricks == (current->times ?: 1) || !current->trick(link, transaction, current))
		return false;
	tricks++;
	tricked = transaction;
	return true;
}

static void answer(struct link *link, struct transaction *transaction, uint32_t grant)
{
	struct stream call = assemble_call(link, transaction);
	struct message reply = ask_over_tcp(&call);

	if (current->omits_attributes && word_at(&call, RPC_PROCEDURE) == NFS3_READ)
		remove_attributes(&reply.stream);
	transaction->reply = (struct header){ transaction->call.xid, 1, grant, RDMA_MSG };
	if (transaction->call.writes)
		place_result(link, transaction, &call, &reply);
	transaction->payload = reduce(&reply, current->ignores_write_chunk ? 0 : ~0u);
	if (current->leaves_pad_inline && reply.item[0].length % 4)
		extend(&transaction->payload, 4);
	place_payload(link, transaction);
	if (!play_trick(link, transaction, word_at(&call, RPC_PROCEDURE)))
		send_reply(link, transaction);
}

static uint32_t present_grant(void)
{
	return current->grants ? current->grant[MIN(rounds, current->grants - 1)] : DEFAULT_GRANT;
}

/* The workload must have enough READs to fill the window of every grant in its case. */
static void await_full_window(struct link *link)
{
	while (in_flight < allowed)
		require(receive_call(link, PATIENCE_MS), "the client sent %u Calls on a grant of %u",
			in_flight, allowed);
}

/*
 * Answers the Calls that have arrived. With grants to test, it first gives the
 * client time to send all that it may, and so to send one too many.
 */
static void serve_round(struct link *link)
{
	bool counts = workload_has_mounted() && unanswered->call.writes;
	uint32_t grant, window;
	bool full;

	if (counts && rounds < current->grants)
		await_full_window(link);
	while (current->grants && receive_call(link, QUIET_MS))
		;
	full = in_flight == allowed;
	rounds += counts;
	grant = present_grant();
	window = MIN(MAX(grant, 1), unanswered->call.credits);
	/* Unless the window was full, a Call under the old grant may be on its way. */
	allowed = full ? window : MAX(allowed, window);
	for (unsigned int count = in_flight; count && !link->down; count--) {
		struct transaction *transaction = unanswered;

		in_flight--;
		answer(link, transaction, grant);
		unanswered = transaction->next;
	}
}

/* Returns the number of connections that it took. */
static unsigned int serve(struct rdma_cm_id *listener)
{
	const struct offer *offer = current->offer ?: &offer_plain;
	unsigned int receives = current->grants ? MANY_RECEIVES : FEW_RECEIVES;
	int64_t last_call = now_ms();
	unsigned int connections = 0;
	struct link *link = NULL;

	while (!workload_has_ended()) {
		require(now_ms() - last_call < PATIENCE_MS, "the client has stalled");
		if (!link) {
			link = link_accept(listener, offer, receives, POLL_MS);
			connections += !!link;
			unanswered = NULL;
			in_flight = 0;
			allowed = 1;
		} else if (link->down) {
			link_close(link);
			link = NULL;
			offer = current->later_offer ?: offer;
		} else if (unanswered || receive_call(link, POLL_MS)) {
			serve_round(link);
			last_call = now_ms();
		}
	}
	require(!link || link_goes_down(link, PATIENCE_MS), "the connection outlives the mount");
	if (link)
		link_close(link);
	return connections;
}

void run_reply_case(const struct reply_case *reply_case)
{
	struct rdma_cm_id *listener = link_listen();
	unsigned int connections;

	current = reply_case;
	observe(local_port(listener));
	start_workload(&current->workload, local_port(listener));
	connections = serve(listener);
	require(!current->trick || tricks == (current->times ?: 1),
		"the client made %u Calls that suit the case", tricks);
	require(!current->afterwards || !tricked, "the case did not reach its last step");
	require(rounds >= current->grants, "the client sent READs in %u rounds only", rounds);
	require(connections == 1u + current->reconnects, "the client made %u connections",
		connections);
	require_aftermath(current->logging);
}
