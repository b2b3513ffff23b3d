// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the connection for a Call, from the roles that the path manager has given out. File data
 * goes where rate.c says, and all other RPCs take the control connection. xprt.queue_lock guards
 * all the state here.
 */
#include "rpc/request.h"

/* A transport is loaded once several Calls have found this much data ahead of them. */
#define LOAD_KIB	128
#define LOAD_SIGNS	4
/* A transport stays loaded until no Call has found that much data ahead of it for this long. */
#define LOAD_MEMORY	(15 * HZ)

/*
 * Returns the weight of an RPC for the rate estimates: the KiB of its data, and a little for what
 * any RPC costs.
 */
static u32 rpc_kib(const struct xprtrdma_rpc *rpc)
{
	return (rpc->rqst.rq_snd_buf.page_len + rpc->rqst.rq_rcv_buf.page_len) / SZ_1K + 4;
}

/* Sets up the scheduler's part of a connection, before that is adopted. */
void xprtrdma_sched_add_conn(struct xprtrdma_conn *conn, bool cautious)
{
	conn->sched.cautious = cautious;
	INIT_LIST_HEAD(&conn->sched.gss_window);
}

/*
 * Sets which kinds of RPC the connection is given. The caller holds transport->send_mutex and
 * xprt.queue_lock.
 */
void xprtrdma_sched_set_role(struct xprtrdma_conn *conn, enum xprtrdma_role role)
{
	struct xprtrdma_xprt_sched *sched = &conn->transport->sched;

	lockdep_assert_held(&conn->transport->send_mutex);
	lockdep_assert_held(conn_table_lock(conn));
	sched->data_conns += (role == XPRTRDMA_DATA) - (conn->sched.role == XPRTRDMA_DATA);
	if (role == XPRTRDMA_MAIN || sched->main == conn)
		sched->main = role == XPRTRDMA_MAIN ? conn : NULL;
	if (role == XPRTRDMA_CONTROL || sched->control == conn)
		sched->control = role == XPRTRDMA_CONTROL ? conn : NULL;
	WRITE_ONCE(conn->sched.role, role);
}

/*
 * sunrpc deals a mount's RPCs out to its @count transports, so each sees only a part of the load.
 * This lowers the threshold to match.
 */
void xprtrdma_sched_set_siblings(struct xprtrdma_xprt *transport, u32 count, bool spare_main)
{
	lockdep_assert_held(&transport->xprt.queue_lock);
	transport->sched.load_threshold = count > 1 ? LOAD_KIB / count : 0;
	transport->sched.spare_main = spare_main;
}

void xprtrdma_sched_seed(struct xprtrdma_conn *conn, struct xprtrdma_measure probe)
{
	lockdep_assert_held(conn_table_lock(conn));
	xprtrdma_rate_seed(&conn->sched.rate, probe, ktime_get_ns());
}

/* Whether the connection can take no Call right now, which its rate would not show. */
static bool is_blocked(const struct xprtrdma_conn *conn)
{
	return (conn->sched.cautious && conn->rpc.rpcs) ||
	       (READ_ONCE(conn->rpc.starved) && !conn->sched.rate.queued_kib);
}

bool xprtrdma_sched_reaches(struct xprtrdma_conn *conn, const struct xprtrdma_rpc *rpc)
{
	return likely(!rpc->memory.device) ||
	       xprtrdma_memory_distance(rpc, conn) != XPRTRDMA_OUT_OF_REACH;
}

/* Whether the transport is connected, but has no connection that can reach the RPC's payload. */
bool xprtrdma_sched_is_stranded(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn;

	if (!transport->sched.main || xprtrdma_sched_reaches(transport->sched.main, rpc))
		return false;
	for_each_live_conn(conn, transport)
		if (conn->sched.role == XPRTRDMA_DATA && xprtrdma_sched_reaches(conn, rpc))
			return false;
	return true;
}

/* The connections that can reach an RPC's payload. */
struct shortlist {
	struct xprtrdma_candidate candidates[NFSRDMA_MAX_PATHS + 1];
	u32 distances[NFSRDMA_MAX_PATHS + 1];
	u32 count;
	u32 nearest;			/* This is the least distance of those that have a credit. */
};

static void consider(struct shortlist *list, struct xprtrdma_conn *conn,
		     const struct xprtrdma_rpc *rpc)
{
	u32 distance = xprtrdma_memory_distance(rpc, conn);

	if (distance == XPRTRDMA_OUT_OF_REACH || list->count == ARRAY_SIZE(list->candidates))
		return;
	list->candidates[list->count].rate = &conn->sched.rate;
	list->distances[list->count++] = distance;
	if (!READ_ONCE(conn->rpc.starved))
		list->nearest = min(list->nearest, distance);
}

static struct xprtrdma_conn *choose_for_data(struct xprtrdma_xprt *transport,
					     const struct xprtrdma_rpc *rpc)
{
	struct shortlist list = { .nearest = XPRTRDMA_OUT_OF_REACH };
	struct xprtrdma_choice choice = { .candidates = list.candidates };
	const struct xprtrdma_rate *best;
	struct xprtrdma_conn *conn;

	consider(&list, transport->sched.main, rpc);
	choice.spare_main = transport->sched.spare_main && list.count;
	for_each_live_conn(conn, transport)
		if (conn->sched.role == XPRTRDMA_DATA && !is_blocked(conn))
			consider(&list, conn, rpc);
	if (!list.count)
		return NULL;

	for (; choice.count < list.count; choice.count++)
		list.candidates[choice.count].handicap =
			xprtrdma_memory_handicap(rpc, list.distances[choice.count], list.nearest);
	best = xprtrdma_rate_choose(&choice, rpc_kib(rpc), ktime_get_ns());
	return container_of(best, struct xprtrdma_conn, sched.rate);
}

static struct xprtrdma_conn *choose(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_xprt_sched *sched = &transport->sched;

	if (rpc->class == CLASS_DATA)
		return sched->main && sched->data_conns ? choose_for_data(transport, rpc) :
							  sched->main;
	/*
	 * A server that is not ours sends callbacks on the connection that binds the session. That
	 * must be the main one, which stays when the load is over.
	 */
	if (!sched->control ||
	    (!transport_trunk(transport) && xprtrdma_procedure_binds_session(rpc->rqst.rq_task)))
		return sched->main;
	return sched->control;
}

/*
 * Returns the connection for @rpc, or NULL if it has to wait for a Reply or for the path manager.
 */
struct xprtrdma_conn *xprtrdma_sched_choose(struct xprtrdma_xprt *transport,
					    const struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_conn *conn = choose(transport, rpc);

	lockdep_assert_held(&transport->xprt.queue_lock);
	if (conn && rpc->gss_order)
		conn = xprtrdma_gss_window_admit(transport, rpc, conn);
	return conn && xprtrdma_sched_reaches(conn, rpc) ? conn : NULL;
}

/*
 * Returns the jiffies for which the transport still wants a connection on every path, because of a
 * device's memory, or zero. The caller needs no lock.
 */
unsigned long xprtrdma_sched_device_load_left(const struct xprtrdma_xprt *transport)
{
	unsigned long seen = READ_ONCE(transport->sched.device_seen), calm = jiffies - seen;

	return seen && calm < LOAD_MEMORY ? LOAD_MEMORY - calm : 0;
}

/* The very first RPC for a device's memory wants the nearest path, whichever that is. */
static bool note_device_load(struct xprtrdma_xprt *transport)
{
	bool first = !xprtrdma_sched_device_load_left(transport);

	WRITE_ONCE(transport->sched.device_seen, jiffies ?: -1UL);
	return first;
}

/* Counts each new Call towards the load. Returns true if the transport has just become loaded. */
bool xprtrdma_sched_note_load(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_xprt_sched *sched = &transport->sched;

	if (unlikely(rpc->memory.device))
		return note_device_load(transport);
	if (sched->queued_kib < LOAD_KIB &&
	    !(sched->load_threshold && rpc->class == CLASS_DATA &&
	      sched->queued_kib + rpc_kib(rpc) >= sched->load_threshold))
		return false;
	if (jiffies - sched->load_seen >= LOAD_MEMORY)
		WRITE_ONCE(sched->load_signs, 0);
	WRITE_ONCE(sched->load_seen, jiffies);
	if (sched->load_signs == LOAD_SIGNS)
		return false;
	WRITE_ONCE(sched->load_signs, sched->load_signs + 1);
	return sched->load_signs == LOAD_SIGNS;
}

/*
 * Returns the jiffies for which the transport still counts as loaded, or zero. The caller needs no
 * lock.
 */
unsigned long xprtrdma_sched_load_left(const struct xprtrdma_xprt *transport)
{
	unsigned long calm = jiffies - READ_ONCE(transport->sched.load_seen);

	return READ_ONCE(transport->sched.load_signs) == LOAD_SIGNS && calm < LOAD_MEMORY ?
	       LOAD_MEMORY - calm : 0;
}

/*
 * Accounts for a request that has entered its connection's table of Calls in flight, and is about
 * to be posted.
 */
void xprtrdma_sched_note_call(struct xprtrdma_request *request)
{
	const struct xprtrdma_rpc *rpc = request->rpc;
	struct xprtrdma_conn *conn = request->conn;

	lockdep_assert_held(conn_table_lock(conn));
	if (request->kind == REQUEST_NEW)
		conn->transport->sched.credit_wait += request->sent - rpc->taken;
	if (rpc->gss_order)
		xprtrdma_gss_window_note_call(request);
	if (rpc->class != CLASS_DATA)
		return;
	request->sched.kib = rpc_kib(rpc);
	request->sched.sent = rpc->rqst.rq_xtime;
	conn->transport->sched.queued_kib += request->sched.kib;
	xprtrdma_rate_note_call(&conn->sched.rate, request->sched.kib, request->sched.sent);
}

void xprtrdma_sched_note_reply(struct xprtrdma_request *request)
{
	struct xprtrdma_conn *conn = request->conn;

	lockdep_assert_held(conn_table_lock(conn));
	conn->sched.cautious &= request_is_ours(request);
	if (request->sched.gss_order)
		xprtrdma_gss_window_note_reply(request);
	if (!request->sched.kib)
		return;
	conn->sched.last_data = jiffies;
	conn->transport->sched.queued_kib -= request->sched.kib;
	xprtrdma_rate_note_reply(&conn->sched.rate, request->sched.kib, request->sched.sent,
				 ktime_get_ns());
}

/*
 * This runs at a connection's teardown, before its requests end. The connection's rate is kept for
 * the path manager.
 */
void xprtrdma_sched_note_release(struct xprtrdma_conn *conn)
{
	spin_lock(conn_table_lock(conn));
	conn->transport->sched.queued_kib -= conn->sched.rate.queued_kib;
	INIT_LIST_HEAD(&conn->sched.gss_window);
	spin_unlock(conn_table_lock(conn));
}
