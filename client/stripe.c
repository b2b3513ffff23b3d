// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the link for a Call. File data goes where it would be done soonest, by what each link
 * has in flight and how fast that has lately moved, so a slow rail never holds a fast one up.
 * All else takes the control link. The caller holds transport->lock and xprt.queue_lock.
 */
#include "client.h"

/* A rate is the mean of about this many RPCs. */
#define METER_SPAN	8
/* So that one stuck RPC does not condemn a link for long. */
#define LONGEST_SAMPLE	(4 * NSEC_PER_SEC)
/* A link of unknown speed gets this many RPCs, and then counts as very slow until it answers. */
#define TRIAL_RPCS	2
#define UNKNOWN_NS_PER_KIB	(100 * NSEC_PER_MSEC)
/* An unused link's estimate shrinks by this part of its idle time, until it is measured again. */
#define IDLE_DISCOUNT	64

/* A transport is loaded once several Calls have found this much data ahead of them. */
#define LOAD_KIB	128

/* nfsd drops a GSS Call that 128 others have overtaken. Its threads reorder a few themselves. */
#define GSS_WINDOW	96
/* A link that has answered nothing for this long has delivered its Calls, or never will. */
#define GSS_PATIENCE	(2 * HZ)

static u64 time_for(const struct meter *meter, u64 kib)
{
	return meter->moved_kib ? div64_u64(meter->busy_ns * kib, meter->moved_kib) :
				  kib * UNKNOWN_NS_PER_KIB;
}

/* Nanoseconds until @link would have moved @kib more. */
static u64 estimate(const struct link *link, u32 kib, ktime_t now)
{
	const struct meter *meter = &link->meter;
	u64 own = time_for(meter, kib), since = max_t(s64, ktime_sub(now, meter->progress), 0);

	if (!meter->moved_kib && link->rpcs < TRIAL_RPCS)
		return 0;
	if (meter->queued_kib)
		return own + max(time_for(meter, meter->queued_kib), since);
	return own - min(since / IDLE_DISCOUNT, own - own / IDLE_DISCOUNT);
}

/* Its estimate would not show that it can take nothing now. */
static bool is_blocked(const struct link *link)
{
	return (link->cautious && link->rpcs) || (READ_ONCE(link->starved) && !link->meter.queued_kib);
}

static struct link *soonest(struct transport *transport, u32 kib)
{
	struct link *link, *best = transport->main;
	ktime_t now = ktime_get();
	u64 least = U64_MAX;

	for_each_live_link(link, transport) {
		u64 time = link_carries_data(link) && !is_blocked(link) ? estimate(link, kib, now) :
									  U64_MAX;

		if (time < least) {
			least = time;
			best = link;
		}
	}
	return best;
}

static bool is_behind(u32 older, u32 ticket, s32 distance)
{
	return (s32)(ticket - older) >= distance;
}

/* Returns the link's oldest GSS Call, if that may not have started and @ticket is too far ahead. */
static const struct client_request *laggard(struct link *link, u32 ticket)
{
	struct client_request *oldest, *next;

	list_for_each_entry_safe(oldest, next, &link->unverified, in_order) {
		/* Small Replies say nothing of how its chunk gets on. */
		unsigned long progress = oldest->may_be_overtaken ? link->last_data : link->last_reply;

		if (!is_behind(oldest->ticket, ticket, GSS_WINDOW))
			break;
		if (min(jiffies - oldest->sent, jiffies - progress) < GSS_PATIENCE)
			return oldest;
		if (!oldest->may_be_overtaken)
			break;
		list_del_init(&oldest->in_order);
	}
	return NULL;
}

/*
 * Keeps a GSS Call from getting too far ahead of one on another link, by waiting for a Reply
 * there. But if all the Calls there are old, they may be stuck in the server's storage. Then it
 * follows them, and its own Reply shows that the server has seen them.
 */
static struct link *keep_in_window(struct transport *transport, const struct client_rpc *rpc,
				   struct link *chosen)
{
	const struct client_request *oldest, *newest;
	struct link *link, *result = chosen;

	for_each_live_link(link, transport) {
		oldest = laggard(link, rpc->ticket);
		if (oldest && oldest->may_be_overtaken)
			return NULL;
		if (!oldest || link == chosen || (result && result != chosen))
			continue;
		newest = list_last_entry(&link->unverified, struct client_request, in_order);
		result = is_behind(newest->ticket, rpc->ticket, GSS_WINDOW / 2) ? link : NULL;
	}
	return result;
}

static struct link *choose(struct transport *transport, const struct client_rpc *rpc)
{
	if (rpc->class == CLASS_DATA)
		return transport->data_links > 1 ? soonest(transport, rpc_kib(rpc)) :
						   transport->main;
	/* Another server's callbacks must come on the link that stays when the load is over. */
	if (!transport->control ||
	    (!transport->grouped && procedure_binds_session(rpc->rqst.rq_task)))
		return transport->main;
	return transport->control;
}

/* Returns NULL if @rpc has to wait, for a Reply or for the upkeep. */
struct link *stripe_choose(struct transport *transport, const struct client_rpc *rpc)
{
	struct link *link = choose(transport, rpc);

	return link && rpc->ticket ? keep_in_window(transport, rpc, link) : link;
}

static void note_load(struct transport *transport)
{
	if (jiffies - transport->load_seen >= LOAD_MEMORY)
		transport->load_signs = 0;
	transport->load_seen = jiffies;
	if (transport->load_signs < LOAD_SIGNS && ++transport->load_signs == LOAD_SIGNS)
		upkeep_now(transport);
}

/* @request's Call, which is an RPC's, is about to be sent. */
void stripe_note_call(struct client_request *request)
{
	struct transport *transport = request->link->transport;
	struct meter *meter = &request->link->meter;
	const struct client_rpc *rpc = request->rpc;

	if (transport->queued_kib >= LOAD_KIB)
		note_load(transport);
	if (rpc->ticket) {
		transport->tickets = rpc->ticket;
		request->ticket = rpc->ticket;
		request->may_be_overtaken = request->call_map && transport->has_added_paths &&
					    !transport->grouped;
		list_add_tail(&request->in_order, &request->link->unverified);
	}
	if (rpc->class != CLASS_DATA)
		return;

	if (!meter->queued_kib) {
		/* What was measured long ago counts for little. */
		if (ktime_sub(rpc->rqst.rq_xtime, meter->progress) > METER_SPAN * meter->busy_ns) {
			meter->busy_ns /= 2;
			meter->moved_kib = DIV_ROUND_UP(meter->moved_kib, 2);
		}
		meter->progress = rpc->rqst.rq_xtime;
	}
	request->kib = rpc_kib(rpc);
	meter->queued_kib += request->kib;
	transport->queued_kib += request->kib;
}

/* With xprt.queue_lock alone: @request has its Reply or, unless @answered, will get none. */
void stripe_note_end(struct client_request *request, bool answered)
{
	struct link *link = request->link;
	struct meter *meter = &link->meter;
	struct client_request *earlier, *next;
	ktime_t now;

	link->last_reply = jiffies;
	/* A server starts a connection's Calls in order, but only ours waits for Read chunks. */
	list_for_each_entry_safe(earlier, next, &link->unverified, in_order) {
		if (list_empty(&request->in_order))
			break;
		if (earlier == request || !earlier->may_be_overtaken)
			list_del_init(&earlier->in_order);
	}
	if (!request->kib)
		return;

	link->last_data = jiffies;
	meter->queued_kib -= request->kib;
	link->transport->queued_kib -= request->kib;
	if (answered) {
		now = ktime_get();
		meter->busy_ns += min_t(u64, ktime_sub(now, meter->progress), LONGEST_SAMPLE) -
				  meter->busy_ns / METER_SPAN;
		meter->moved_kib += request->kib - meter->moved_kib / METER_SPAN;
		meter->progress = now;
	}
	request->kib = 0;
}
