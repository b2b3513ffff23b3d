// SPDX-License-Identifier: GPL-2.0
/*
 * The one work that changes a transport's paths and connections. Whatever happens to one only asks
 * for it to run. It waits for no connection, so a path that is slow to connect delays no other.
 */
#include "xprtrdma.h"

/* Between roster Calls under load, which bring news of the server's rails. */
#define LOADED_REFRESH	(5 * HZ)

/* Whether the trouble lies on the path, and not with one connection, one RPC or the server. */
static bool blames_path(enum nfsrdma_reason reason)
{
	switch (reason) {
	case NFSRDMA_PEER_SILENT:
	case NFSRDMA_PATH_SILENT:
	case NFSRDMA_PORT_DOWN:
	case NFSRDMA_PEER_LEFT_PATH:
	case NFSRDMA_LARGE_TRANSFERS:
	case NFSRDMA_DEVICE_REMOVED:
	case NFSRDMA_DEVICE_ERROR:
	case NFSRDMA_ADDRESS_REMOVED:
	case NFSRDMA_FLUSHED:
		return true;
	default:
		return false;
	}
}

/* At once, so that the path is not taken for one that has merely no connection yet. */
static void note_ending(struct xprtrdma_conn *conn)
{
	struct nfsrdma_cause cause = nfsrdma_conn_cause(&conn->core);
	struct xprtrdma_xprt *transport = conn->transport;

	if (conn->ending_noted)
		return;
	conn->ending_noted = true;
	conn->path->tried = true;
	xprtrdma_backoff_note_ending(conn, cause.reason);
	xprtrdma_health_note_ending(transport, cause);
	if (conn->use == USE_MAIN)
		transport->last_path = conn->path->record.id;
	if (cause.reason == NFSRDMA_CLOSED)
		return;
	xprtrdma_path_note_failure(conn->path, cause, blames_path(cause.reason));
	/* The server may not know yet, and have a callback waiting there. */
	transport_demand_roster(transport);
}

/* With transport->lock. Lets go of the failed connections whose teardown has ended. */
void xprtrdma_pm_reap(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_conn *conn, *next;

	list_for_each_entry_safe(conn, next, &transport->conns, node) {
		if (!nfsrdma_conn_failed(&conn->core))
			continue;
		note_ending(conn);
		if (completion_done(&conn->released))
			xprtrdma_conn_remove(conn);
	}
}

static bool has_any_conn(const struct xprtrdma_path *path)
{
	struct xprtrdma_conn *conn;

	list_for_each_entry(conn, &path->transport->conns, node)
		if (conn->path == path)
			return true;
	return false;
}

static void update_paths(struct xprtrdma_xprt *transport)
{
	bool new_device = test_and_clear_bit(EVENT_DEVICE, &transport->events);
	struct xprtrdma_path *path, *next;

	if (test_and_clear_bit(EVENT_ADDRESSES, &transport->events) || new_device)
		xprtrdma_discover_paths(transport);
	if (test_and_clear_bit(EVENT_RULES, &transport->events))
		xprtrdma_rules_apply(transport);
	if (test_and_clear_bit(EVENT_FLOATED, &transport->events))
		transport->mounted->untried = true;

	list_for_each_entry_safe(path, next, &transport->paths, node) {
		if (new_device)
			xprtrdma_backoff_restart(path);
		if (path->origins)
			continue;
		xprtrdma_attempt_cancel(path);
		if (!has_any_conn(path))
			xprtrdma_path_destroy(path);
	}
}

static bool may_stripe(struct xprtrdma_xprt *transport)
{
	/* They share their GSS sequence numbers, and none can keep another's inside the window. */
	if (transport->gss_data && (transport->sibling || atomic_read(&transport->siblings)))
		return false;
	/* Another server pays for each connection, so it gets more only if the operator says so. */
	return transport->trunked || (transport->has_added_paths && !transport->binds_explicitly);
}

static bool is_striping(struct xprtrdma_xprt *transport)
{
	unsigned long calm = jiffies - transport->load_seen;

	if (transport->load_signs < LOAD_SIGNS || calm >= LOAD_MEMORY || !may_stripe(transport))
		return false;
	upkeep_within(transport, min_t(unsigned long, LOAD_MEMORY - calm, LOADED_REFRESH));
	return true;
}

/* A connection that has no credit for its roster Call is tried again at the next upkeep. */
static void refresh_roster(struct xprtrdma_xprt *transport, bool striping)
{
	struct xprtrdma_conn *conn;

	if (transport_wants_roster(transport, striping ? LOADED_REFRESH : IDLE_REFRESH))
		WRITE_ONCE((transport->control ?: transport->main)->wants_roster, true);
	for_each_live_conn(conn, transport) {
		if (!transport->trunked || !READ_ONCE(conn->wants_roster) ||
		    !nfsrdma_conn_enter(&conn->core))
			continue;
		xprtrdma_trunk_send_roster(conn);
		nfsrdma_conn_leave(&conn->core);
	}
}

/* The errors on which mount.nfs tries again, as it does over TCP. */
static int error_for(enum nfsrdma_reason reason)
{
	switch (reason) {
	case NFSRDMA_NO_ROUTE:
	case NFSRDMA_NO_DEVICE:
	case NFSRDMA_NO_HOST:
	case NFSRDMA_NO_ANSWER:
	case NFSRDMA_DEVICE_REMOVED:
	case NFSRDMA_ADDRESS_CHANGED:
		return -EHOSTUNREACH;
	default:
		return -ECONNREFUSED;
	}
}

/*
 * Gives sunrpc's send lock back, after which the transport may be destroyed. Without an @error, the
 * transport is connected.
 */
static void end_connecting(struct xprtrdma_xprt *transport, int error)
{
	struct rpc_xprt *xprt = &transport->xprt;

	transport->state = error ? TRANSPORT_DOWN : TRANSPORT_UP;
	if (!error) {
		xprt->connect_cookie++;
		xprt->stat.connect_count++;
		xprt->stat.connect_time += jiffies - xprt->stat.connect_start;
		xprt_set_connected(xprt);
	}
	/* Before the unlock, so that the error reaches no task but the one that asked. */
	xprt_wake_pending_tasks(xprt, error ?: -EAGAIN);
	xprt_clear_connecting(xprt);
	xprt_unlock_connect(xprt, transport);
}

static bool all_are_tried(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_path *path;

	list_for_each_entry(path, &transport->paths, node)
		if (xprtrdma_demand_may_try(path) && !path->tried)
			return false;
	return true;
}

/*
 * Only the routing table can tell that a container has lost its network for good. An attempt that
 * fails for want of a route may only have met a slow subnet manager.
 */
static bool network_is_gone(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_path *path;

	list_for_each_entry(path, &transport->paths, node)
		if (xprtrdma_demand_may_try(path) && !xprtrdma_route_is_missing(transport->xprt.xprt_net, &path->peer))
			return false;
	return true;
}

static void keep_connecting(struct xprtrdma_xprt *transport)
{
	xprtrdma_uses_assign(transport, false, UNREST_NONE);
	if (transport->main) {
		end_connecting(transport, 0);
	} else if (transport->needs_route && network_is_gone(transport)) {
		if (transport->health.cause.reason != NFSRDMA_NO_ROUTE)
			pr_warn("there is no route to %pISc, so the RPCs of a mount with fatal_neterrors fail\n",
				&transport->mounted->peer);
		xprtrdma_health_note_failure(transport->mounted, nfsrdma_errno_cause(NFSRDMA_NO_ROUTE, 0));
		end_connecting(transport, -ENETUNREACH);
	} else if (all_are_tried(transport)) {
		end_connecting(transport, transport->soft_connect ?
					  error_for(transport->mounted->cause.reason) : -EAGAIN);
	} else {
		xprtrdma_demand_one(transport, true);
	}
}

static void keep_up(struct xprtrdma_xprt *transport)
{
	enum unrest unrest = xprtrdma_failover_check(transport);
	bool striping = is_striping(transport);

	xprtrdma_pm_reap(transport);
	xprtrdma_uses_assign(transport, striping, unrest);
	if (!transport->main) {
		transport->state = TRANSPORT_CLOSING;
		xprt_force_disconnect(&transport->xprt);
		return;
	}
	if (unrest == UNREST_NO_WITNESS || !path_is_usable(transport->main->path))
		xprtrdma_demand_one(transport, unrest);
	else
		xprtrdma_demand_more(transport, striping);
	refresh_roster(transport, striping);
	xprtrdma_trunk_upkeep(transport);
	queue_run(transport);
}

static void upkeep_work(struct work_struct *work)
{
	struct xprtrdma_xprt *transport = container_of(work, struct xprtrdma_xprt, upkeep.work);
	struct nfsrdma_reclaim_scope scope = transport_reclaim_enter(transport);
	struct xprtrdma_path *path;

	mutex_lock(&transport->lock);
	transport->upkeep_delay = MAX_JIFFY_OFFSET;
	xprtrdma_pm_reap(transport);
	list_for_each_entry(path, &transport->paths, node)
		xprtrdma_attempt_settle(path);
	update_paths(transport);

	if (transport->state == TRANSPORT_CONNECTING)
		keep_connecting(transport);
	if (transport->state == TRANSPORT_UP)
		keep_up(transport);
	/* If an event has queued the work meanwhile, this does not postpone it. */
	if (transport->upkeep_delay != MAX_JIFFY_OFFSET)
		queue_delayed_work(xprtrdma_workqueue, &transport->upkeep, transport->upkeep_delay);
	mutex_unlock(&transport->lock);
	nfsrdma_reclaim_leave(scope);
}

void xprtrdma_pm_init(struct xprtrdma_xprt *transport)
{
	INIT_DELAYED_WORK(&transport->upkeep, upkeep_work);
}
