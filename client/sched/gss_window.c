// SPDX-License-Identifier: GPL-2.0
/*
 * nfsd drops a GSS Call that 128 newer ones have overtaken. So no Call may get that far ahead of
 * one on another connection that the server may not have started. xprt.queue_lock guards it all.
 */
#include "rpc/request.h"

#define NFSD_WINDOW	128
/* No Call gets further ahead than this, as nfsd's threads reorder a few Calls themselves. */
#define WINDOW		96
/* A connection that has answered nothing for this long has delivered its Calls, or never will. */
#define PATIENCE	(2 * HZ)

static bool is_behind(const struct xprtrdma_request *request, const struct xprtrdma_rpc *rpc,
		      s32 distance)
{
	return (s32)(rpc->gss_order - request->sched.gss_order) >= distance;
}

static void leave_window(struct xprtrdma_request *request)
{
	list_del(&request->sched.gss_node);
	request->sched.gss_order = 0;
}

/*
 * Returns the connection's oldest GSS Call, if the server may not have started that one and @rpc's
 * sequence number is too far ahead of it. Otherwise returns NULL.
 */
static const struct xprtrdma_request *left_behind(struct xprtrdma_conn *conn,
						  const struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_request *oldest, *next;

	list_for_each_entry_safe(oldest, next, &conn->sched.gss_window, sched.gss_node) {
		/*
		 * For a Call whose Read chunk is being fetched, only Replies with file data show
		 * progress. Small Replies may overtake it.
		 */
		unsigned long progress = oldest->sched.may_be_overtaken ?
					 conn->sched.last_data : READ_ONCE(conn->rpc.last_reply);

		if (!is_behind(oldest, rpc, WINDOW))
			break;
		if (min(jiffies - oldest->sent, jiffies - progress) < PATIENCE)
			return oldest;
		if (!oldest->sched.may_be_overtaken)
			break;
		leave_window(oldest);
	}
	return NULL;
}

/*
 * Returns @chosen if @rpc may be sent there, or NULL if it has to wait for a Reply on another
 * connection that lags behind. If all the Calls on the lagging connection are old, they may be
 * stuck in the server's storage. Then this returns that connection, as the Reply to @rpc will show
 * that the server has seen them.
 */
struct xprtrdma_conn *xprtrdma_gss_window_admit(struct xprtrdma_xprt *transport,
						const struct xprtrdma_rpc *rpc,
						struct xprtrdma_conn *chosen)
{
	const struct xprtrdma_request *oldest, *newest;
	struct xprtrdma_conn *conn, *result = chosen;

	lockdep_assert_held(&transport->xprt.queue_lock);
	for_each_live_conn(conn, transport) {
		oldest = left_behind(conn, rpc);
		if (oldest && oldest->sched.may_be_overtaken)
			return NULL;
		if (!oldest || conn == chosen || (result && result != chosen))
			continue;
		newest = list_last_entry(&conn->sched.gss_window, struct xprtrdma_request,
					 sched.gss_node);
		result = is_behind(newest, rpc, WINDOW / 2) ? conn : NULL;
	}
	return result;
}

/*
 * Returns by how many numbers the Calls that were already sent have overtaken @rqst. sunrpc numbers
 * a Call before it queues it, and still sends one that has fallen almost a whole window behind.
 */
static u32 note_sequence(struct xprtrdma_xprt_sched *sched, struct rpc_rqst *rqst)
{
	u32 sequence = *nfsrdma_gss_sequence(rqst), lag = sched->gss_newest - sequence;

	if (rqst->rq_cred == sched->gss_cred && lag < NFSD_WINDOW)
		return lag;
	sched->gss_cred = rqst->rq_cred;
	sched->gss_newest = sequence;
	return 0;
}

/*
 * Enters a GSS Call in its connection's window. A server starts a connection's Calls in order, but
 * only ours keeps that order while it fetches Read chunks.
 */
void xprtrdma_gss_window_note_call(struct xprtrdma_request *request)
{
	struct xprtrdma_xprt *transport = request->conn->transport;
	u32 lag = note_sequence(&transport->sched, &request->rpc->rqst);
	struct list_head *window = &request->conn->sched.gss_window;
	struct xprtrdma_request *earlier;

	transport->sched.gss_calls = request->rpc->gss_order;
	request->sched.gss_order = request->rpc->gss_order - lag ?: U32_MAX;
	request->sched.may_be_overtaken = request->call_sgl && !transport_trunk(transport) &&
					  READ_ONCE(transport->server.has_added_paths);
	/* Only the window's first Call is checked, so it must count as the one furthest behind. */
	list_for_each_entry_reverse(earlier, window, sched.gss_node) {
		if ((s32)(earlier->sched.gss_order - request->sched.gss_order) <= 0)
			break;
		earlier->sched.gss_order = request->sched.gss_order;
	}
	list_add_tail(&request->sched.gss_node, window);
}

/*
 * A Reply shows that the server has started the request's Call, and also the earlier Calls that
 * this one cannot overtake. They all leave the window.
 */
void xprtrdma_gss_window_note_reply(struct xprtrdma_request *request)
{
	struct xprtrdma_request *earlier, *next;

	list_for_each_entry_safe(earlier, next, &request->conn->sched.gss_window, sched.gss_node) {
		if (!request->sched.gss_order)
			break;
		if (earlier == request || !earlier->sched.may_be_overtaken)
			leave_window(earlier);
	}
}
