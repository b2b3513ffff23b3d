// SPDX-License-Identifier: GPL-2.0
/* What the core tells a link: see struct nfsrdma_conn_ops. */
#include <linux/module.h>

#include "client.h"

static void link_established(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	/* Pairs with link_is_ready(). */
	smp_store_release(&link->ready, true);
	spin_lock(&link->lock);
	if (link->owner)
		wake_up(&link->owner->attempt_settled);
	if (link->suspect)
		stale_confirm(link->suspect);
	spin_unlock(&link->lock);
}

static void link_failed(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	link_drop(link->parallel);
	spin_lock(&link->lock);
	if (link->owner && link->transport)
		xprt_force_disconnect(&link->owner->xprt);
	else if (link->owner)
		wake_up(&link->owner->attempt_settled);
	spin_unlock(&link->lock);
}

static void link_tick(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	if (!READ_ONCE(link->transport))
		return;
	timeout_tick(link);
	stale_tick(link);
}

/* Only a link that has been adopted sends. */
static void link_retry(struct nfsrdma_conn *conn)
{
	xprt_write_space(&to_link(conn)->transport->xprt);
}

static void link_report(struct nfsrdma_conn *conn, const struct nfsrdma_ending *ending)
{
	if (ending->cause.reason == NFSRDMA_CLOSED)
		return;
	if (ending->established)
		nfsrdma_log_cause("lost the connection to", &conn->peer, ending->cause);
	else if (!(to_link(conn)->quiet_reasons & BIT_ULL(ending->cause.reason)))
		nfsrdma_log_cause("cannot make a connection to", &conn->peer, ending->cause);
}

static void link_release(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	cancel_delayed_work_sync(&link->timer);
	request_end_all(link);
	complete(&link->released);
}

const struct nfsrdma_conn_ops link_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_CLIENT,
	.gfp = CLIENT_GFP,
	.host_size = sizeof(struct nfsrdma_host),
	.resolve = resolve_server,
	.established = link_established,
	.failed = link_failed,
	.receive = reply_receive,
	.tick = link_tick,
	.retry = link_retry,
	.report = link_report,
	.release = link_release,
	.free = link_free,
};
