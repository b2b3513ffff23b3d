/* SPDX-License-Identifier: GPL-2.0 */
/* The peer as a client: lays a Call out in chunks, and checks all of its reply. */
#ifndef PEER_REQUESTER_H
#define PEER_REQUESTER_H

#include "link.h"
#include "nfs.h"

struct shape {
	uint32_t segments;
	uint32_t length;
};

/* How a Call travels, and what it offers for its reply. All zero means inline. */
struct layout {
	/* Segments in the Read chunk of each DDP-eligible argument. */
	uint32_t read_segments;
	enum { UNPADDED, PAD_IN_LAST_SEGMENT, PAD_IN_OWN_SEGMENT } read_pad;
	/* Leaves the arguments after the first inline. */
	bool first_only;
	/* Starts the first Read chunk here, before its argument. */
	uint32_t position;
	/* Segments in a position-zero chunk that holds the rest of the Call. */
	uint32_t long_segments;
	unsigned int writes;
	struct shape write[MAX_ITEMS];
	struct shape reply;
	/* Puts an empty segment before and after every other one. */
	bool empty_segments;
};

#define WRITE_CHUNK(segments, length)	.writes = 1, .write = { { segments, length } }

struct exchange {
	const struct request *request;
	struct message call;
	struct header header;
	struct stream payload;
};

/* Connects, and starts to observe the connection. */
struct link *requester_connect(const struct offer *offer, unsigned int receives);

struct exchange prepare_call(struct link *link, const struct request *request,
			     const struct layout *layout);
void send_call(struct link *link, const struct exchange *exchange);

/* The next message, which must come. */
struct arrival *expect_arrival(struct link *link);

/*
 * The reply must follow RFC 8166 and equal the server's reply over TCP, and what
 * the Call stored must be what it sent. Returns the grant.
 */
uint32_t check_reply(struct link *link, const struct exchange *exchange, struct arrival *arrival);

/* The three steps above in one. */
uint32_t checked_call(struct link *link, const struct request *request,
		      const struct layout *layout);

/* Sends @count copies of a Call at once, each with an XID of its own. */
void send_copies(struct link *link, const struct exchange *exchange, uint32_t count);

/* Sends @count copies, each as soon as a credit allows. Returns the last grant. */
uint32_t send_on_every_credit(struct link *link, const struct exchange *exchange, uint32_t count);

/* The same with NULL Calls. */
uint32_t earn_credits(struct link *link, uint32_t calls);

/* The server must not have written to any Write or Reply chunk. */
void require_untouched_chunks(const struct header *call);

#endif
