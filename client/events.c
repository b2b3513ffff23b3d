// SPDX-License-Identifier: GPL-2.0
/*
 * What the core tells a connection: see struct nfsrdma_conn_ops. None of it takes transport->lock.
 */
#include <linux/module.h>

#include "xprtrdma.h"

static void tell_owner(struct xprtrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (conn->owner)
		upkeep_now(conn->owner);
}

static void conn_established(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	/* Pairs with link_is_ready(). */
	smp_store_release(&conn->ready, true);
	spin_lock(&conn->lock);
	tell_owner(conn);
	if (conn->suspect)
		xprtrdma_stale_confirm(conn->suspect);
	spin_unlock(&conn->lock);
}

static void conn_failed(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	xprtrdma_conn_drop(conn->parallel);
	spin_lock(&conn->lock);
	tell_owner(conn);
	spin_unlock(&conn->lock);
}

static void conn_tick(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);
	struct xprtrdma_xprt *transport = READ_ONCE(conn->transport);

	if (!transport)
		return;
	xprtrdma_deadline_tick(conn);
	xprtrdma_stale_tick(conn);
	if (transport_wants_roster(transport, IDLE_REFRESH) ||
	    (READ_ONCE(transport->path_count) > 1 &&
	     (nfsrdma_conn_port_down(core) || nfsrdma_conn_silence(core))))
		upkeep_now(transport);
}

/* Only a connection that has been adopted sends. */
static void conn_retry(struct nfsrdma_conn *core)
{
	queue_run(to_conn(core)->transport);
}

static void conn_trim(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	if (READ_ONCE(conn->use) == USE_MAIN)
		xprtrdma_slots_trim(conn->transport);
}

static void conn_show(struct seq_file *file, struct nfsrdma_conn *core)
{
	static const char *const uses[] = {
		[USE_SPARE] = "spare", [USE_MAIN] = "main", [USE_DATA] = "data",
		[USE_CONTROL] = "control",
	};
	struct xprtrdma_conn *conn = to_conn(core);

	nfsrdma_show(file, NFSRDMA_KEY_SERVER, "%pISpc", &conn->server);
	nfsrdma_show(file, NFSRDMA_KEY_PATH, "%lu", conn->path_id);
	nfsrdma_show(file, NFSRDMA_KEY_USE, "%s", uses[READ_ONCE(conn->use)]);
}

static void conn_report(struct nfsrdma_conn *core, const struct nfsrdma_ending *ending)
{
	struct xprtrdma_conn *conn = to_conn(core);

	if (ending->cause.reason == NFSRDMA_CLOSED)
		return;
	if (READ_ONCE(conn->transport))
		nfsrdma_log_cause("lost the connection to", &core->peer, ending->cause);
	else if (!(conn->quiet_reasons & BIT_ULL(ending->cause.reason)))
		nfsrdma_log_cause("cannot make a connection to", &core->peer, ending->cause);
}

static void conn_release(struct nfsrdma_conn *core)
{
	struct xprtrdma_conn *conn = to_conn(core);

	cancel_delayed_work_sync(&conn->timer);
	xprtrdma_request_end_all(conn);
	/* The transport disowns the connection under this lock, before it can be destroyed. */
	spin_lock(&conn->lock);
	complete_all(&conn->released);
	tell_owner(conn);
	spin_unlock(&conn->lock);
}

const struct nfsrdma_conn_ops xprtrdma_conn_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_CLIENT,
	.gfp = CLIENT_GFP,
	.host_size = sizeof(struct nfsrdma_host),
	.resolve = xprtrdma_resolve_server,
	.introduce = xprtrdma_trunk_introduce,
	.established = conn_established,
	.failed = conn_failed,
	.receive = xprtrdma_reply_receive,
	.tick = conn_tick,
	.retry = conn_retry,
	.trim = conn_trim,
	.show = conn_show,
	.report = conn_report,
	.release = conn_release,
	.free = xprtrdma_conn_free,
};
