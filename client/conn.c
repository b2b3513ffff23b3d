// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's place in its transport, and the core's events, which this passes on to the
 * folders. No event takes transport->send_mutex or the path manager's mutex.
 */
#include <linux/module.h>

#include "admin/admin.h"
#include "pm/pm.h"
#include "rpc/request.h"

static void conn_established(struct nfsrdma_conn *core)
{
	xprtrdma_pm_note_established(to_conn(core));
}

static void conn_failed(struct nfsrdma_conn *core)
{
	xprtrdma_pm_note_conn(to_conn(core));
}

/* The path manager wants to hear of the first grant, and of the Replies to its own Calls. */
static bool is_news(const struct xprtrdma_request *answered)
{
	const struct xprtrdma_conn_rpc *rpc = &answered->conn->rpc;

	return rpc->replies == 1 || READ_ONCE(rpc->wants_membership) ||
	       answered->kind == REQUEST_MEMBERSHIP ||
	       (answered->kind == REQUEST_NULL_CALL && rpc->open_nulls == 1);
}

static void conn_receive(struct nfsrdma_conn *core, struct nfsrdma_recv *recv)
{
	struct xprtrdma_conn *conn = to_conn(core);
	struct xprtrdma_request *request;
	struct nfsrdma_body body;

	if (!xprtrdma_reply_parse(conn, recv, &body))
		return;
	spin_lock(conn_table_lock(conn));
	request = xprtrdma_reply_match(conn, recv, &body);
	if (!request) {
		spin_unlock(conn_table_lock(conn));
		nfsrdma_recv_put(core, recv);
		return;
	}
	conn->batch.replies = true;
	conn->batch.news |= is_news(request);
	xprtrdma_sched_note_reply(request);
	xprtrdma_request_finish(request);
}

/* The credits of the batch's Replies are back by now, so Calls that wait for one can go on. */
static void conn_batch_done(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	if (!conn->batch.replies)
		return;
	xprtrdma_call_note_credits(conn);
	xprtrdma_sched_run(conn->transport);
	if (unlikely(conn->batch.news))
		xprtrdma_pm_note_conn(conn);
	conn->batch.replies = false;
	conn->batch.news = false;
}

static void conn_tick(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	if (!READ_ONCE(conn->transport))
		return;
	xprtrdma_deadline_tick(conn);
	xprtrdma_pm_tick(conn);
}

/*
 * Wakes the Calls that wait for the device. Only a connection that its transport has adopted has
 * any.
 */
static void conn_retry(struct nfsrdma_conn *core)
{
	xprtrdma_sched_run(to_conn(core)->transport);
}

static void conn_trim(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	if (READ_ONCE(conn->sched.role) == XPRTRDMA_MAIN)
		xprtrdma_slots_trim(conn->transport);
}

static void conn_release(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	if (READ_ONCE(conn->transport)) {
		xprtrdma_sched_note_release(conn);
		xprtrdma_request_end_all(conn);
	}
	xprtrdma_pm_note_released(conn);
}

static void conn_free(struct nfsrdma_conn *core)
{
	xprtrdma_rpc_free_conn(to_conn(core));
	xprtrdma_pm_free_conn(to_conn(core));
}

static const struct nfsrdma_conn_ops conn_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_CLIENT,
	.gfp = XPRTRDMA_GFP,
	.host_size = sizeof(struct nfsrdma_host),
	.resolve = xprtrdma_pm_resolve,
	.introduce = xprtrdma_pm_introduce,
	.established = conn_established,
	.failed = conn_failed,
	.receive = conn_receive,
	.received = conn_batch_done,
	.tick = conn_tick,
	.retry = conn_retry,
	.trim = conn_trim,
	.show = xprtrdma_pm_show_conn,
	.report = xprtrdma_pm_report,
	.release = conn_release,
	.free = conn_free,
};

static void lock_lists(struct xprtrdma_xprt *transport)
	__acquires(&transport->xprt.queue_lock)
{
	mutex_lock(&transport->send_mutex);
	spin_lock(&transport->xprt.queue_lock);
}

static void unlock_lists(struct xprtrdma_xprt *transport)
	__releases(&transport->xprt.queue_lock)
{
	spin_unlock(&transport->xprt.queue_lock);
	mutex_unlock(&transport->send_mutex);
}

/*
 * Makes the zeroed @conn an attempt of @transport. Unless this fails, the caller goes on to
 * nfsrdma_connect(), and in the end to xprtrdma_conn_remove(). Only the path manager changes the
 * transport's lists, so it can read them without a lock.
 */
int xprtrdma_conn_init(struct xprtrdma_conn *conn, struct xprtrdma_xprt *transport,
		       const struct nfsrdma_conn_attr *attr)
{
	if (xprtrdma_rpc_alloc_conn(conn, nfsrdma_setup_gfp(attr)) ||
	    nfsrdma_conn_init(&conn->core, &conn_ops, attr)) {
		xprtrdma_rpc_free_conn(conn);
		return -ENOMEM;
	}
	init_completion(&conn->released);
	xprtrdma_rpc_init_conn(conn);

	lock_lists(transport);
	conn->serial = ++transport->serial;
	list_add_tail(&conn->node, &transport->attempts);
	unlock_lists(transport);
	return 0;
}

void xprtrdma_conn_adopt(struct xprtrdma_conn *conn, struct xprtrdma_xprt *transport)
{
	lock_lists(transport);
	WRITE_ONCE(conn->transport, transport);
	list_move_tail(&conn->node, &transport->conns);
	nfsrdma_conn_set_swap(&conn->core, atomic_read(&transport->xprt.swapper));
	unlock_lists(transport);
}

/*
 * Takes @conn off the transport's lists. It is an attempt that has failed, or a connection that has
 * been released.
 */
void xprtrdma_conn_remove(struct xprtrdma_conn *conn, struct xprtrdma_xprt *transport)
{
	lock_lists(transport);
	if (conn->transport) {
		xprtrdma_sched_set_role(conn, XPRTRDMA_SPARE);
		xprtrdma_stats_absorb(transport, conn);
	}
	list_del(&conn->node);
	unlock_lists(transport);
}
