/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The peer as a server: checks each Call of the kernel's client, relays it to
 * nfsd over TCP, and returns the reply in the manner that a case asks for.
 */
#ifndef PEER_RESPONDER_H
#define PEER_RESPONDER_H

#include "link.h"
#include "nfs.h"
#include "observe.h"
#include "workload.h"

/* A Call, and its reply with all chunks written but the Send still to come. */
struct transaction {
	struct header call;
	struct stream inline_part;
	struct header reply;
	struct stream payload;
	/* The Call that arrived next, if it is still unanswered. */
	struct transaction *next;
};

struct reply_case {
	const char *name;
	struct workload workload;
	const struct offer *offer;
	/* The private data of later connections, if it differs. */
	const struct offer *later_offer;

	/* Manners, which hold for every reply. */
	bool counts_pad;
	bool leaves_pad_inline;
	/* Leaves them out of READ replies, whose data then starts before the client expects. */
	bool omits_attributes;
	/* Returns the Write chunk empty, and sends the data inline. */
	bool ignores_write_chunk;
	bool always_long_reply;
	bool omits_unused_reply_chunk;
	/* As illumos: a READ needs room for its pad. */
	bool needs_pad_room;
	/* As NFS-Ganesha: a long reply must fit the Reply chunk's first segment. */
	bool fills_one_segment;
	/* With grants, each round of READs is held until it is full, then answered with the next. */
	unsigned int grants;
	uint32_t grant[6];

	/* Once mounted, @trick sends the first @times replies to @procedure (default once). */
	uint32_t procedure;
	unsigned int times;
	/* Returns false to pass this Call up, and be offered the next one. */
	bool (*trick)(struct link *link, struct transaction *transaction,
		      const struct reply_case *reply_case);
	struct damage damage;
	void (*spoil)(struct transaction *transaction);
	/* Runs when the workload next calls statfs(), so after the tricked RPC has ended. */
	void (*afterwards)(struct link *link, const struct transaction *tricked);

	bool reconnects;
	enum logging logging;
};

void send_reply(struct link *link, const struct transaction *transaction);

/* Takes in Calls until the client answers a callback, and returns that Send. */
struct stream await_callback_answer(struct link *link);

void run_reply_case(const struct reply_case *reply_case);

#endif
