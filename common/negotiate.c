// SPDX-License-Identifier: GPL-2.0
/* Every limit of a connection, for both roles, from one pure function. */
#include <nfsrdma/negotiate.h>
#include <nfsrdma/plan.h>

/* Lowers *@value to @limit, and remembers whose limit it was. */
static void lower(u32 *value, enum nfsrdma_bound *by, u32 limit, enum nfsrdma_bound whose)
{
	if (limit < *value) {
		*value = limit;
		*by = whose;
	}
}

static enum nfsrdma_reason size_queues(enum nfsrdma_role role,
				       const struct nfsrdma_tunables *tunables,
				       const struct nfsrdma_device_limits *device,
				       struct nfsrdma_terms *terms)
{
	/* A flush completes every slot of both queues, on one CQ. */
	u32 depth = min(device->queue_depth, device->cq_depth / 2);
	u32 for_calls, half;

	if (depth < NFSRDMA_MIN_QUEUE_DEPTH)
		return NFSRDMA_SHALLOW_QUEUES;

	for_calls = depth - NFSRDMA_RECV_SLACK;
	terms->callback_credits = clamp(for_calls / 4, 1U, NFSRDMA_CALLBACK_CREDITS);
	terms->credits = clamp(tunables->credits, NFSRDMA_CREDITS_MIN, NFSRDMA_CREDITS_MAX);
	lower(&terms->credits, &terms->by.credits, for_calls - terms->callback_credits,
	      NFSRDMA_BY_DEVICE);
	terms->recv_depth = terms->credits + terms->callback_credits + NFSRDMA_RECV_SLACK;

	if (role == NFSRDMA_SERVER)
		terms->spare = min(max(tunables->spare, NFSRDMA_SPARE_MIN), terms->credits);
	else
		terms->spare = terms->callback_credits;

	/*
	 * Work that finds the send queue full is parked, so its depth is a matter of
	 * speed. But the longest burst must fit beside the longest unsignalled run, or
	 * it would wait for a completion that nothing has asked for.
	 */
	terms->send_depth = max(NFSRDMA_SEND_DEPTH, 2 * terms->credits - 1);
	terms->send_depth = min(terms->send_depth, depth);
	half = (terms->send_depth - 1) / 2;
	terms->burst = min(half, NFSRDMA_MAX_BURST);
	terms->signal_interval = min(half, NFSRDMA_SIGNAL_INTERVAL);
	/* Where the device never gives up, only completions tell a slow peer from a dead one. */
	terms->progress_bytes = device->software ? NFSRDMA_PROGRESS_BYTES : U32_MAX;

	terms->cq_depth = terms->send_depth + terms->recv_depth;
	return NFSRDMA_OK;
}

static enum nfsrdma_reason size_lists(enum nfsrdma_role role,
				      const struct nfsrdma_device_limits *device,
				      struct nfsrdma_terms *terms)
{
	if (!device->send_sges || !device->recv_sges)
		return NFSRDMA_NO_SGES;

	/* A Send is one buffer. Only the server's Reads and Writes gather. */
	terms->send_sges = role == NFSRDMA_SERVER ? min(device->send_sges, NFSRDMA_MAX_SGES) : 1;
	terms->reads_need_mr = device->iwarp;
	terms->read_sges = device->iwarp ? 1 : clamp(device->read_sges, 1U, terms->send_sges);
	return NFSRDMA_OK;
}

/* The server reads the client's chunks. */
static enum nfsrdma_reason agree_server_reads(const struct nfsrdma_tunables *tunables,
					      const struct nfsrdma_device_limits *device,
					      const struct nfsrdma_offer *peer,
					      struct nfsrdma_terms *terms)
{
	terms->ord = clamp(tunables->reads, NFSRDMA_READS_MIN, NFSRDMA_READS_MAX);
	lower(&terms->ord, &terms->by.ord, device->ord, NFSRDMA_BY_DEVICE);
	if (!terms->ord)
		return NFSRDMA_NO_READS;
	lower(&terms->ord, &terms->by.ord, peer->ird, NFSRDMA_BY_PEER);
	if (!terms->ord)
		return NFSRDMA_PEER_NO_READS;

	/* There is nothing here to read, but iWARP may refuse a smaller answer. */
	terms->ird = min(peer->ord, NFSRDMA_READS_MAX);
	terms->by.ird = NFSRDMA_BY_PEER;
	lower(&terms->ird, &terms->by.ird, device->ird, NFSRDMA_BY_DEVICE);

	terms->offer.ird = terms->ird;
	terms->offer.ord = terms->ord;
	return NFSRDMA_OK;
}

/* The client never reads, but iWARP's handshake may end with a Read (RFC 6581). */
static enum nfsrdma_reason agree_client_reads(const struct nfsrdma_tunables *tunables,
					      const struct nfsrdma_device_limits *device,
					      const struct nfsrdma_offer *peer,
					      struct nfsrdma_terms *terms)
{
	terms->ird = clamp(tunables->reads, NFSRDMA_READS_MIN, NFSRDMA_READS_MAX);
	lower(&terms->ird, &terms->by.ird, device->ird, NFSRDMA_BY_DEVICE);
	if (!terms->ird)
		return NFSRDMA_NO_READS;

	terms->ord = device->iwarp;
	terms->by.ord = NFSRDMA_BY_DESIGN;
	lower(&terms->ord, &terms->by.ord, device->ord, NFSRDMA_BY_DEVICE);

	terms->offer.ird = terms->ird;
	terms->offer.ord = terms->ord;
	if (peer) {
		lower(&terms->ird, &terms->by.ird, peer->ord, NFSRDMA_BY_PEER);
		lower(&terms->ord, &terms->by.ord, peer->ird, NFSRDMA_BY_PEER);
	}
	return NFSRDMA_OK;
}

static u32 inline_size(u32 tunable)
{
	u32 size = clamp(tunable, NFSRDMA_INLINE_MIN, NFSRDMA_INLINE_MAX);

	return size - size % NFSRDMA_INLINE_UNIT;
}

static void agree_inline(enum nfsrdma_role role, const struct nfsrdma_tunables *tunables,
			 const struct nfsrdma_offer *peer, struct nfsrdma_terms *terms)
{
	terms->send_inline = inline_size(tunables->send_inline);
	terms->recv_inline = inline_size(tunables->recv_inline);
	terms->offer.has_private_data = true;
	terms->offer.send_size = terms->send_inline;
	terms->offer.recv_size = terms->recv_inline;
	if (!peer)
		return;

	lower(&terms->send_inline, &terms->by.send_inline, peer->recv_size, NFSRDMA_BY_PEER);
	lower(&terms->recv_inline, &terms->by.recv_inline, peer->send_size, NFSRDMA_BY_PEER);

	/*
	 * The server answers second, so it need not pay for buffers that the client
	 * cannot fill. A client that named no sizes may have been set up for ours.
	 */
	if (role == NFSRDMA_SERVER && peer->has_private_data) {
		terms->offer.send_size = terms->send_inline;
		terms->offer.recv_size = terms->recv_inline;
	}
}

/* The client announces one size for both directions, and encodes its Replies in one page. */
static u32 callback_size(enum nfsrdma_role role, const struct nfsrdma_terms *terms)
{
	u32 size = terms->send_inline;

	if (role == NFSRDMA_CLIENT)
		size = min(min(size, terms->recv_inline), (u32)PAGE_SIZE);
	return size - NFSRDMA_MIN_HEADER;
}

/* Whether a Call can name its two largest chunks, and a Reply return one of them. */
static bool chunk_lists_fit(const struct nfsrdma_terms *terms)
{
	u32 segments = nfsrdma_most_segments(terms->mr_pages);
	u32 reply = NFSRDMA_MIN_HEADER + NFSRDMA_WRITE_CHUNK_SIZE + segments * NFSRDMA_SEGMENT_SIZE;

	return 2 * segments <= NFSRDMA_MAX_SEGMENTS && reply <= terms->recv_inline &&
	       reply + segments * NFSRDMA_READ_SEGMENT_SIZE <= terms->send_inline;
}

static enum nfsrdma_reason agree_registration(enum nfsrdma_role role,
					      const struct nfsrdma_tunables *tunables,
					      const struct nfsrdma_device_limits *device,
					      const struct nfsrdma_offer *peer,
					      struct nfsrdma_terms *terms)
{
	terms->mr_pages = clamp(tunables->mr_pages, NFSRDMA_MR_PAGES_MIN, NFSRDMA_MR_PAGES_MAX);
	lower(&terms->mr_pages, &terms->by.mr_pages, device->mr_pages, NFSRDMA_BY_DEVICE);
	terms->offer.remote_invalidation = device->mr_pages;
	terms->remote_invalidation = device->mr_pages && peer && peer->remote_invalidation;

	if (!terms->mr_pages && (role == NFSRDMA_CLIENT || terms->reads_need_mr))
		return NFSRDMA_NO_FAST_REGISTRATION;
	if (role == NFSRDMA_CLIENT && !chunk_lists_fit(terms))
		return NFSRDMA_SHORT_REGISTRATION;
	return NFSRDMA_OK;
}

/**
 * nfsrdma_negotiate - decide every limit of a connection
 * @role: which end we are
 * @tunables: the administrator's wishes; one out of range counts as its nearest bound
 * @device: what the device can do
 * @peer: the peer's offer. A client calls first with NULL, to size its queues and make
 *	its own offer, and again with the answer, which changes neither.
 * @terms: the result
 *
 * Between two ends that each use their result:
 *  - a Send is no larger than the peer's Receives;
 *  - ORD is no larger than the peer's IRD, or than the device allows;
 *  - the receive queue holds a Receive for every credit of both directions;
 *  - the send queue can always take its next burst, and a marker to drain it;
 *  - the CQ holds a flush of both queues.
 *
 * Return: NFSRDMA_OK, or why no connection is possible.
 */
enum nfsrdma_reason nfsrdma_negotiate(enum nfsrdma_role role,
				      const struct nfsrdma_tunables *tunables,
				      const struct nfsrdma_device_limits *device,
				      const struct nfsrdma_offer *peer,
				      struct nfsrdma_terms *terms)
{
	enum nfsrdma_reason reason;

	memset(terms, 0, sizeof(*terms));
	agree_inline(role, tunables, peer, terms);
	terms->callback_size = callback_size(role, terms);

	reason = size_queues(role, tunables, device, terms) ?: size_lists(role, device, terms);
	if (reason)
		return reason;

	if (role == NFSRDMA_SERVER)
		reason = agree_server_reads(tunables, device, peer, terms);
	else
		reason = agree_client_reads(tunables, device, peer, terms);
	return reason ?: agree_registration(role, tunables, device, peer, terms);
}

/*
 * Devices advertise limits that they cannot reach all at once. After queues of @failed
 * terms could not be made, this gives smaller limits to negotiate again with. Repeated,
 * it comes to the smallest queues and then to NFSRDMA_SHALLOW_QUEUES.
 */
void nfsrdma_expect_less(struct nfsrdma_device_limits *device, const struct nfsrdma_terms *failed)
{
	u32 depth = max(failed->send_depth, failed->recv_depth);

	if (depth > NFSRDMA_MIN_QUEUE_DEPTH)
		device->queue_depth = max(depth / 2, NFSRDMA_MIN_QUEUE_DEPTH);
	else
		device->queue_depth = 0;
	device->send_sges = DIV_ROUND_UP(failed->send_sges, 2);
}

const char *nfsrdma_bound_word(enum nfsrdma_bound bound)
{
	static const char *const words[] = {
		[NFSRDMA_BY_TUNABLE]	= "tunable",
		[NFSRDMA_BY_DEVICE]	= "device",
		[NFSRDMA_BY_PEER]	= "peer",
		[NFSRDMA_BY_DESIGN]	= "design",
	};

	return words[bound];
}
