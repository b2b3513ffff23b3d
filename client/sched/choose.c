// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the connection for a Call. File data goes where it would be done soonest, by what each
 * connection has in flight and how fast that has lately moved, so a slow rail never holds a fast
 * one up. All else takes the control connection. The caller holds transport->lock and
 * xprt.queue_lock.
 */
#include "xprtrdma.h"

/* A rate is the mean of about this many RPCs. */
#define METER_SPAN	8
/* So that one stuck RPC does not condemn a connection for long. */
#define LONGEST_SAMPLE	(4 * NSEC_PER_SEC)
/*
 * A connection of unknown speed gets this many RPCs, and then counts as very slow until it answers.
 */
#define TRIAL_RPCS	2
#define UNKNOWN_NS_PER_KIB	(100 * NSEC_PER_MSEC)
/*
 * An unused connection's estimate shrinks by this part of its idle time, until it is measured
 * again.
 */
#define IDLE_DISCOUNT	64

/* A transport is loaded once several Calls have found this much data ahead of them. */
#define LOAD_KIB	128

/* nfsd drops a GSS Call that 128 others have overtaken. Its threads reorder a few themselves. */
#define GSS_WINDOW	96
/* A connection that has answered nothing for this long has delivered its Calls, or never will. */
#define GSS_PATIENCE	(2 * HZ)

static u64 time_for(const struct meter *meter, u64 kib)
{
	return meter->moved_kib ? div64_u64(meter->busy_ns * kib, meter->moved_kib) :
				  kib * UNKNOWN_NS_PER_KIB;
}

/* Nanoseconds until @conn would have moved @kib more. */
static u64 estimate(const struct xprtrdma_conn *conn, u32 kib, ktime_t now)
{
	const struct meter *meter = &conn->meter;
	u64 own = time_for(meter, kib), since = max_t(s64, ktime_sub(now, meter->progress), 0);

	if (!meter->moved_kib && conn->rpcs < TRIAL_RPCS)
		return 0;
	if (meter->queued_kib)
		return own + max(time_for(meter, meter->queued_kib), since);
	return own - min(since / IDLE_DISCOUNT, own - own / IDLE_DISCOUNT);
}

/* Its estimate would not show that it can take nothing now. */
static bool is_blocked(const struct xprtrdma_conn *conn)
{
	return (conn->cautious && conn->rpcs) || (READ_ONCE(conn->starved) && !conn->meter.queued_kib);
}

static struct xprtrdma_conn *soonest(struct xprtrdma_xprt *transport, u32 kib)
{
	struct xprtrdma_conn *conn, *best = transport->main;
	ktime_t now = ktime_get();
	u64 least = U64_MAX;

	for_each_live_conn(conn, transport) {
		u64 time = conn_carries_data(conn) && !is_blocked(conn) ? estimate(conn, kib, now) :
									  U64_MAX;

		if (time < least) {
			least = time;
			best = conn;
		}
	}
	return best;
}

static bool is_behind(u32 older, u32 ticket, s32 distance)
{
	return (s32)(ticket - older) >= distance;
}

/*
 * Returns the connection's oldest GSS Call, if that may not have started and @ticket is too far
 * ahead.
 */
static const struct xprtrdma_request *laggard(struct xprtrdma_conn *conn, u32 ticket)
{
	struct xprtrdma_request *oldest, *next;

	list_for_each_entry_safe(oldest, next, &conn->unverified, in_order) {
		/* Small Replies say nothing of how its chunk gets on. */
		unsigned long progress = oldest->may_be_overtaken ? conn->last_data : conn->last_reply;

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
 * Keeps a GSS Call from getting too far ahead of one on another connection, by waiting for a Reply
 * there. But if all the Calls there are old, they may be stuck in the server's storage. Then it
 * follows them, and its own Reply shows that the server has seen them.
 */
static struct xprtrdma_conn *keep_in_window(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc,
					    struct xprtrdma_conn *chosen)
{
	const struct xprtrdma_request *oldest, *newest;
	struct xprtrdma_conn *conn, *result = chosen;

	for_each_live_conn(conn, transport) {
		oldest = laggard(conn, rpc->ticket);
		if (oldest && oldest->may_be_overtaken)
			return NULL;
		if (!oldest || conn == chosen || (result && result != chosen))
			continue;
		newest = list_last_entry(&conn->unverified, struct xprtrdma_request, in_order);
		result = is_behind(newest->ticket, rpc->ticket, GSS_WINDOW / 2) ? conn : NULL;
	}
	return result;
}

static struct xprtrdma_conn *choose(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	if (rpc->class == CLASS_DATA)
		return transport->data_conns > 1 ? soonest(transport, rpc_kib(rpc)) :
						   transport->main;
	/*
	 * Another server's callbacks must come on the connection that stays when the load is over.
	 */
	if (!transport->control ||
	    (!transport->trunked && xprtrdma_procedure_binds_session(rpc->rqst.rq_task)))
		return transport->main;
	return transport->control;
}

/* Returns NULL if @rpc has to wait, for a Reply or for the upkeep. */
struct xprtrdma_conn *xprtrdma_sched_choose(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn = choose(transport, rpc);

	return conn && rpc->ticket ? keep_in_window(transport, rpc, conn) : conn;
}

static void note_load(struct xprtrdma_xprt *transport)
{
	if (jiffies - transport->load_seen >= LOAD_MEMORY)
		transport->load_signs = 0;
	transport->load_seen = jiffies;
	if (transport->load_signs < LOAD_SIGNS && ++transport->load_signs == LOAD_SIGNS)
		upkeep_now(transport);
}

/* @request's Call, which is an RPC's, is about to be sent. */
void xprtrdma_sched_note_call(struct xprtrdma_request *request)
{
	struct xprtrdma_xprt *transport = request->conn->transport;
	struct meter *meter = &request->conn->meter;
	const struct xprtrdma_rpc *rpc = request->rpc;

	if (transport->queued_kib >= LOAD_KIB)
		note_load(transport);
	if (rpc->ticket) {
		transport->tickets = rpc->ticket;
		request->ticket = rpc->ticket;
		request->may_be_overtaken = request->call_map && transport->has_added_paths &&
					    !transport->trunked;
		list_add_tail(&request->in_order, &request->conn->unverified);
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
void xprtrdma_sched_note_end(struct xprtrdma_request *request, bool answered)
{
	struct xprtrdma_conn *conn = request->conn;
	struct meter *meter = &conn->meter;
	struct xprtrdma_request *earlier, *next;
	ktime_t now;

	conn->last_reply = jiffies;
	/* A server starts a connection's Calls in order, but only ours waits for Read chunks. */
	list_for_each_entry_safe(earlier, next, &conn->unverified, in_order) {
		if (list_empty(&request->in_order))
			break;
		if (earlier == request || !earlier->may_be_overtaken)
			list_del_init(&earlier->in_order);
	}
	if (!request->kib)
		return;

	conn->last_data = jiffies;
	meter->queued_kib -= request->kib;
	conn->transport->queued_kib -= request->kib;
	if (answered) {
		now = ktime_get();
		meter->busy_ns += min_t(u64, ktime_sub(now, meter->progress), LONGEST_SAMPLE) -
				  meter->busy_ns / METER_SPAN;
		meter->moved_kib += request->kib - meter->moved_kib / METER_SPAN;
		meter->progress = now;
	}
	request->kib = 0;
}
