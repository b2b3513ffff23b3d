// SPDX-License-Identifier: GPL-2.0
/* Every limit of a connection, for both roles, from one pure function. */
#include <nfsrdma/proto/negotiate.h>
#include <nfsrdma/proto/plan.h>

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
				       struct nfsrdma_params *params)
{
	/*
	 * Both queues share one CQ, and a flush completes every slot of both, so each may take half
	 * of the CQ.
	 */
	u32 depth = min(device->queue_depth, device->cq_depth / 2);
	u32 for_calls, half;

	if (depth < NFSRDMA_MIN_QUEUE_DEPTH)
		return NFSRDMA_SHALLOW_QUEUES;

	for_calls = depth - NFSRDMA_RECV_SLACK;
	params->callback_credits = clamp(for_calls / 4, 1U, NFSRDMA_CALLBACK_CREDITS);
	params->credits = clamp(tunables->credits, NFSRDMA_CREDITS_MIN, NFSRDMA_CREDITS_MAX);
	lower(&params->credits, &params->by.credits, for_calls - params->callback_credits,
	      NFSRDMA_BY_DEVICE);
	params->recv_depth = params->credits + params->callback_credits + NFSRDMA_RECV_SLACK;

	if (role == NFSRDMA_SERVER)
		params->spare = min(max(tunables->spare, NFSRDMA_SPARE_MIN), params->credits);
	else
		params->spare = params->callback_credits;

	/*
	 * Work that finds the send queue full is parked, so its depth is a matter of
	 * speed. But the longest burst must fit beside the longest unsignalled run, or
	 * it would wait for a completion that nothing has asked for.
	 */
	params->send_depth = max(NFSRDMA_SEND_DEPTH, 2 * params->credits - 1);
	params->send_depth = min(params->send_depth, depth);
	half = (params->send_depth - 1) / 2;
	params->burst = min(half, NFSRDMA_MAX_BURST);
	params->signal_interval = min(half, NFSRDMA_SIGNAL_INTERVAL);
	/* Where the device never gives up, only completions tell a slow peer from a dead one. */
	params->progress_bytes = device->software ? NFSRDMA_PROGRESS_BYTES : U32_MAX;

	params->cq_depth = params->send_depth + params->recv_depth;
	return NFSRDMA_OK;
}

static enum nfsrdma_reason size_lists(enum nfsrdma_role role,
				      const struct nfsrdma_device_limits *device,
				      struct nfsrdma_params *params)
{
	if (!device->send_sges || !device->recv_sges)
		return NFSRDMA_NO_SGES;

	/* A Send is one buffer. Only the server's Reads and Writes gather. */
	params->send_sges = role == NFSRDMA_SERVER ? min(device->send_sges, NFSRDMA_MAX_SGES) : 1;
	params->read_sges = device->iwarp ? 1 : clamp(device->read_sges, 1U, params->send_sges);
	return NFSRDMA_OK;
}

/*
 * Decides a server's IRD and ORD. The server reads the client's chunks, so its ORD must not be
 * zero.
 */
static enum nfsrdma_reason agree_server_reads(const struct nfsrdma_tunables *tunables,
					      const struct nfsrdma_device_limits *device,
					      const struct nfsrdma_offer *peer,
					      struct nfsrdma_params *params)
{
	params->ord = clamp(tunables->reads, NFSRDMA_READS_MIN, NFSRDMA_READS_MAX);
	lower(&params->ord, &params->by.ord, device->ord, NFSRDMA_BY_DEVICE);
	if (!params->ord)
		return NFSRDMA_NO_READS;
	lower(&params->ord, &params->by.ord, peer->ird, NFSRDMA_BY_PEER);
	if (!params->ord)
		return NFSRDMA_PEER_NO_READS;
	while (device->rounds_ord_up && params->ord & (params->ord - 1))
		lower(&params->ord, &params->by.ord, params->ord - 1, NFSRDMA_BY_DEVICE);

	/*
	 * The client has nothing to read on the server, but iWARP may refuse an IRD that is smaller
	 * than the client's ORD.
	 */
	params->ird = min(peer->ord, NFSRDMA_READS_MAX);
	params->by.ird = NFSRDMA_BY_PEER;
	lower(&params->ird, &params->by.ird, device->ird, NFSRDMA_BY_DEVICE);

	params->offer.ird = params->ird;
	params->offer.ord = params->ord;
	return NFSRDMA_OK;
}

/*
 * Decides a client's IRD and ORD. The client never reads, but iWARP's handshake may end with an
 * RDMA Read (RFC 6581).
 */
static enum nfsrdma_reason agree_client_reads(const struct nfsrdma_tunables *tunables,
					      const struct nfsrdma_device_limits *device,
					      const struct nfsrdma_offer *peer,
					      struct nfsrdma_params *params)
{
	params->ird = clamp(tunables->reads, NFSRDMA_READS_MIN, NFSRDMA_READS_MAX);
	lower(&params->ird, &params->by.ird, device->ird, NFSRDMA_BY_DEVICE);
	if (!params->ird)
		return NFSRDMA_NO_READS;

	params->ord = device->iwarp;
	params->by.ord = NFSRDMA_BY_DESIGN;
	lower(&params->ord, &params->by.ord, device->ord, NFSRDMA_BY_DEVICE);

	params->offer.ird = params->ird;
	params->offer.ord = params->ord;
	if (peer) {
		lower(&params->ird, &params->by.ird, peer->ord, NFSRDMA_BY_PEER);
		lower(&params->ord, &params->by.ord, peer->ird, NFSRDMA_BY_PEER);
	}
	return NFSRDMA_OK;
}

static u32 inline_size(u32 tunable)
{
	u32 size = clamp(tunable, NFSRDMA_INLINE_MIN, NFSRDMA_INLINE_MAX);

	return size - size % NFSRDMA_INLINE_UNIT;
}

static void agree_inline(enum nfsrdma_role role, const struct nfsrdma_tunables *tunables,
			 const struct nfsrdma_offer *peer, struct nfsrdma_params *params)
{
	params->send_inline = inline_size(tunables->send_inline);
	params->recv_inline = inline_size(tunables->recv_inline);
	params->offer.has_private_data = true;
	params->offer.send_size = params->send_inline;
	params->offer.recv_size = params->recv_inline;
	if (!peer)
		return;

	lower(&params->send_inline, &params->by.send_inline, peer->recv_size, NFSRDMA_BY_PEER);
	lower(&params->recv_inline, &params->by.recv_inline, peer->send_size, NFSRDMA_BY_PEER);

	/*
	 * The server knows the client's sizes by now, so it allocates no larger buffers than the
	 * client can fill. If the client named no sizes, the server keeps its own, which that
	 * client may have been set up for.
	 */
	if (role == NFSRDMA_SERVER && peer->has_private_data) {
		params->offer.send_size = params->send_inline;
		params->offer.recv_size = params->recv_inline;
	}
}

/*
 * Decides whether a server uses an SRQ. An empty SRQ must only delay the peer, which takes RNR
 * retries, and iWARP has none.
 */
static void agree_sharing(enum nfsrdma_role role, const struct nfsrdma_tunables *tunables,
			  const struct nfsrdma_device_limits *device, struct nfsrdma_params *params)
{
	u32 needed = device->srq_unsafe ? NFSRDMA_SHARING_ALWAYS : NFSRDMA_SHARING_WHERE_SAFE;

	if (role != NFSRDMA_SERVER || device->iwarp || tunables->sharing < needed)
		return;
	params->srq_depth = min(device->srq_depth, NFSRDMA_SRQ_DEPTH);
	if (!params->srq_depth)
		return;
	/*
	 * The SRQ's buffers have the tunable's size, and not this connection's, so that clients
	 * with smaller inline sizes can share it too.
	 */
	params->srq_buffer_size = inline_size(tunables->recv_inline);
	params->spare = params->credits;
	/*
	 * The CQ holds all that is posted to a quiet SRQ. A peer that ignores its credits can take
	 * more than that from a busy one, and then loses its connection to the overflow.
	 */
	params->cq_depth = min(params->cq_depth + NFSRDMA_SRQ_BATCH + NFSRDMA_SRQ_MEMBERS,
			       device->cq_depth);
}

/*
 * Returns the largest callback or Reply to one. The client announces one size for both directions,
 * and encodes its Replies in one page.
 */
static u32 callback_size(enum nfsrdma_role role, const struct nfsrdma_params *params)
{
	u32 size = params->send_inline;

	if (role == NFSRDMA_CLIENT)
		size = min(min(size, params->recv_inline), (u32)PAGE_SIZE);
	return size - NFSRDMA_MIN_HEADER;
}

/* Whether a Call can name its two largest chunks, and a Reply return one of them. */
static bool chunk_lists_fit(const struct nfsrdma_params *params)
{
	u32 segments = nfsrdma_most_segments(params->mr_pages);
	u32 reply = NFSRDMA_MIN_HEADER + NFSRDMA_WRITE_CHUNK_SIZE + segments * NFSRDMA_SEGMENT_SIZE;

	return 2 * segments <= NFSRDMA_MAX_SEGMENTS && reply <= params->recv_inline &&
	       reply + segments * NFSRDMA_READ_SEGMENT_SIZE <= params->send_inline;
}

static enum nfsrdma_reason agree_registration(enum nfsrdma_role role,
					      const struct nfsrdma_tunables *tunables,
					      const struct nfsrdma_device_limits *device,
					      const struct nfsrdma_offer *peer,
					      struct nfsrdma_params *params)
{
	params->mr_pages = clamp(tunables->mr_pages, NFSRDMA_MR_PAGES_MIN, NFSRDMA_MR_PAGES_MAX);
	lower(&params->mr_pages, &params->by.mr_pages, device->mr_pages, NFSRDMA_BY_DEVICE);
	/*
	 * At the default size, an MR also has room for a head and a tail beside the largest
	 * payload.
	 */
	params->mr_room = params->mr_pages < NFSRDMA_MR_PAGES_MAX ? params->mr_pages :
			  min(device->mr_pages, NFSRDMA_MAX_SPAN);
	/* The server's sinks are whole pages, for which a plain page list is quicker. */
	params->sg_gaps = device->sg_gaps && role == NFSRDMA_CLIENT;
	/* On iWARP, read_entries stays zero, as each RDMA Read needs an MR for its sink. */
	if (!device->iwarp)
		params->read_entries = device->mr_pages ? device->read_entries ?: U32_MAX : U32_MAX;

	params->offer.remote_invalidation = device->mr_pages;
	params->remote_invalidation = device->mr_pages && peer && peer->remote_invalidation;

	if (!params->mr_pages && (role == NFSRDMA_CLIENT || device->iwarp))
		return NFSRDMA_NO_FAST_REGISTRATION;
	if (role == NFSRDMA_CLIENT && !chunk_lists_fit(params))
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
 * @params: the result
 *
 * Between two ends that each use their result:
 *  - a Send is no larger than the peer's Receives;
 *  - ORD is no larger than the peer's IRD, or than the device allows;
 *  - the receive queue holds a Receive for every credit of both directions, or is shared;
 *  - the send queue can always take its next burst, and a request to drain it;
 *  - the CQ holds a flush of both queues.
 *
 * Return: NFSRDMA_OK, or why no connection is possible.
 */
enum nfsrdma_reason nfsrdma_negotiate(enum nfsrdma_role role,
				      const struct nfsrdma_tunables *tunables,
				      const struct nfsrdma_device_limits *device,
				      const struct nfsrdma_offer *peer,
				      struct nfsrdma_params *params)
{
	enum nfsrdma_reason reason;

	memset(params, 0, sizeof(*params));
	agree_inline(role, tunables, peer, params);
	params->callback_size = callback_size(role, params);

	reason = size_queues(role, tunables, device, params) ?: size_lists(role, device, params);
	if (reason)
		return reason;
	agree_sharing(role, tunables, device, params);

	if (role == NFSRDMA_SERVER)
		reason = agree_server_reads(tunables, device, peer, params);
	else
		reason = agree_client_reads(tunables, device, peer, params);
	return reason ?: agree_registration(role, tunables, device, peer, params);
}

/*
 * Devices advertise limits that they cannot reach all at once. After queues with the @failed
 * parameters could not be made, this lowers @dev to negotiate again with. Repeated calls first give
 * up the SRQ, then halve the queues, and in the end lead to NFSRDMA_SHALLOW_QUEUES.
 */
void nfsrdma_shrink_limits(struct nfsrdma_device_limits *dev, const struct nfsrdma_params *failed)
{
	u32 depth = max(failed->send_depth, failed->recv_depth);

	if (failed->srq_depth) {
		dev->srq_depth = 0;
		return;
	}
	if (depth > NFSRDMA_MIN_QUEUE_DEPTH)
		dev->queue_depth = max(depth / 2, NFSRDMA_MIN_QUEUE_DEPTH);
	else
		dev->queue_depth = 0;
	dev->send_sges = DIV_ROUND_UP(failed->send_sges, 2);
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
