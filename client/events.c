// SPDX-License-Identifier: GPL-2.0
/* What the core tells a link: see struct nfsrdma_conn_ops. None of it takes transport->lock. */
#include <linux/module.h>

#include "client.h"

static void tell_owner(struct link *link)
{
	lockdep_assert_held(&link->lock);
	if (link->owner)
		upkeep_now(link->owner);
}

static void link_established(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	/* Pairs with link_is_ready(). */
	smp_store_release(&link->ready, true);
	spin_lock(&link->lock);
	tell_owner(link);
	if (link->suspect)
		stale_confirm(link->suspect);
	spin_unlock(&link->lock);
}

static void link_failed(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	link_drop(link->parallel);
	spin_lock(&link->lock);
	tell_owner(link);
	spin_unlock(&link->lock);
}

static void link_tick(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);
	struct transport *transport = READ_ONCE(link->transport);

	if (!transport)
		return;
	timeout_tick(link);
	stale_tick(link);
	if (transport_wants_roster(transport, IDLE_REFRESH) ||
	    (READ_ONCE(transport->path_count) > 1 &&
	     (nfsrdma_conn_port_down(conn) || nfsrdma_conn_silence(conn))))
		upkeep_now(transport);
}

/* Only a link that has been adopted sends. */
static void link_retry(struct nfsrdma_conn *conn)
{
	queue_run(to_link(conn)->transport);
}

static void link_trim(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	if (READ_ONCE(link->use) == USE_MAIN)
		slots_trim(link->transport);
}

static void link_show(struct seq_file *file, struct nfsrdma_conn *conn)
{
	static const char *const uses[] = {
		[USE_SPARE] = "spare", [USE_MAIN] = "main", [USE_DATA] = "data",
		[USE_CONTROL] = "control",
	};
	struct link *link = to_link(conn);

	nfsrdma_show(file, NFSRDMA_KEY_SERVER, "%pISpc", &link->server);
	nfsrdma_show(file, NFSRDMA_KEY_PATH, "%lu", link->path_id);
	nfsrdma_show(file, NFSRDMA_KEY_USE, "%s", uses[READ_ONCE(link->use)]);
}

static void link_report(struct nfsrdma_conn *conn, const struct nfsrdma_ending *ending)
{
	struct link *link = to_link(conn);

	if (ending->cause.reason == NFSRDMA_CLOSED)
		return;
	if (READ_ONCE(link->transport))
		nfsrdma_log_cause("lost the connection to", &conn->peer, ending->cause);
	else if (!(link->quiet_reasons & BIT_ULL(ending->cause.reason)))
		nfsrdma_log_cause("cannot make a connection to", &conn->peer, ending->cause);
}

static void link_release(struct nfsrdma_conn *conn)
{
	struct link *link = to_link(conn);

	cancel_delayed_work_sync(&link->timer);
	request_end_all(link);
	/* The transport disowns the link under this lock, before it can be destroyed. */
	spin_lock(&link->lock);
	complete_all(&link->released);
	tell_owner(link);
	spin_unlock(&link->lock);
}

const struct nfsrdma_conn_ops link_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_CLIENT,
	.gfp = CLIENT_GFP,
	.host_size = sizeof(struct nfsrdma_host),
	.resolve = resolve_server,
	.introduce = group_introduce,
	.established = link_established,
	.failed = link_failed,
	.receive = reply_receive,
	.tick = link_tick,
	.retry = link_retry,
	.trim = link_trim,
	.show = link_show,
	.report = link_report,
	.release = link_release,
	.free = link_free,
};
