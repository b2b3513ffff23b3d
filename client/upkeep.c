// SPDX-License-Identifier: GPL-2.0
/*
 * The one work that changes a transport's paths and links. Whatever happens to one only asks for
 * it to run. It waits for no connection, so a path that is slow to connect delays no other.
 */
#include "client.h"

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

/* At once, so that the path is not taken for one that has merely no link yet. */
static void note_ending(struct link *link)
{
	struct nfsrdma_cause cause = nfsrdma_conn_cause(&link->conn);
	struct transport *transport = link->transport;

	if (link->ending_noted)
		return;
	link->ending_noted = true;
	link->path->tried = true;
	pace_note_ending(link, cause.reason);
	health_note_ending(transport, cause);
	if (link->use == USE_MAIN)
		transport->last_path = link->path->record.id;
	if (cause.reason == NFSRDMA_CLOSED)
		return;
	path_note_failure(link->path, cause, blames_path(cause.reason));
	/* The server may not know yet, and have a callback waiting there. */
	transport_demand_roster(transport);
}

/* With transport->lock. Lets go of the failed links whose teardown has ended. */
void upkeep_reap(struct transport *transport)
{
	struct link *link, *next;

	list_for_each_entry_safe(link, next, &transport->links, node) {
		if (!nfsrdma_conn_failed(&link->conn))
			continue;
		note_ending(link);
		if (completion_done(&link->released))
			link_remove(link);
	}
}

static bool has_any_link(const struct client_path *path)
{
	struct link *link;

	list_for_each_entry(link, &path->transport->links, node)
		if (link->path == path)
			return true;
	return false;
}

static void update_paths(struct transport *transport)
{
	bool new_device = test_and_clear_bit(EVENT_DEVICE, &transport->events);
	struct client_path *path, *next;

	if (test_and_clear_bit(EVENT_ADDRESSES, &transport->events) || new_device)
		discover_paths(transport);
	if (test_and_clear_bit(EVENT_RULES, &transport->events))
		rules_apply(transport);
	if (test_and_clear_bit(EVENT_FLOATED, &transport->events))
		transport->mounted->untried = true;

	list_for_each_entry_safe(path, next, &transport->paths, node) {
		if (new_device)
			pace_restart(path);
		if (path->origins)
			continue;
		attempt_cancel(path);
		if (!has_any_link(path))
			path_destroy(path);
	}
}

static bool may_stripe(struct transport *transport)
{
	/* They share their GSS sequence numbers, and none can keep another's inside the window. */
	if (transport->gss_data && (transport->sibling || atomic_read(&transport->siblings)))
		return false;
	/* Another server pays for each connection, so it gets more only if the operator says so. */
	return transport->grouped || (transport->has_added_paths && !transport->binds_explicitly);
}

static bool is_striping(struct transport *transport)
{
	unsigned long calm = jiffies - transport->load_seen;

	if (transport->load_signs < LOAD_SIGNS || calm >= LOAD_MEMORY || !may_stripe(transport))
		return false;
	upkeep_within(transport, min_t(unsigned long, LOAD_MEMORY - calm, LOADED_REFRESH));
	return true;
}

/* A link that has no credit for its roster Call is tried again at the next upkeep. */
static void refresh_roster(struct transport *transport, bool striping)
{
	struct link *link;

	if (transport_wants_roster(transport, striping ? LOADED_REFRESH : IDLE_REFRESH))
		WRITE_ONCE((transport->control ?: transport->main)->wants_roster, true);
	for_each_live_link(link, transport) {
		if (!transport->grouped || !READ_ONCE(link->wants_roster) ||
		    !nfsrdma_conn_enter(&link->conn))
			continue;
		group_send_roster(link);
		nfsrdma_conn_leave(&link->conn);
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
static void end_connecting(struct transport *transport, int error)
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

static bool all_are_tried(struct transport *transport)
{
	struct client_path *path;

	list_for_each_entry(path, &transport->paths, node)
		if (demand_may_try(path) && !path->tried)
			return false;
	return true;
}

/*
 * Only the routing table can tell that a container has lost its network for good. An attempt that
 * fails for want of a route may only have met a slow subnet manager.
 */
static bool network_is_gone(struct transport *transport)
{
	struct client_path *path;

	list_for_each_entry(path, &transport->paths, node)
		if (demand_may_try(path) && !route_is_missing(transport->xprt.xprt_net, &path->peer))
			return false;
	return true;
}

static void keep_connecting(struct transport *transport)
{
	uses_assign(transport, false, UNREST_NONE);
	if (transport->main) {
		end_connecting(transport, 0);
	} else if (transport->needs_route && network_is_gone(transport)) {
		if (transport->health.cause.reason != NFSRDMA_NO_ROUTE)
			pr_warn("there is no route to %pISc, so the RPCs of a mount with fatal_neterrors fail\n",
				&transport->mounted->peer);
		health_note_failure(transport->mounted, nfsrdma_errno_cause(NFSRDMA_NO_ROUTE, 0));
		end_connecting(transport, -ENETUNREACH);
	} else if (all_are_tried(transport)) {
		end_connecting(transport, transport->soft_connect ?
					  error_for(transport->mounted->cause.reason) : -EAGAIN);
	} else {
		demand_one(transport, true);
	}
}

static void keep_up(struct transport *transport)
{
	enum unrest unrest = failover_check(transport);
	bool striping = is_striping(transport);

	upkeep_reap(transport);
	uses_assign(transport, striping, unrest);
	if (!transport->main) {
		transport->state = TRANSPORT_CLOSING;
		xprt_force_disconnect(&transport->xprt);
		return;
	}
	if (unrest == UNREST_NO_WITNESS || !path_is_usable(transport->main->path))
		demand_one(transport, unrest);
	else
		demand_more(transport, striping);
	refresh_roster(transport, striping);
	group_upkeep(transport);
	queue_run(transport);
}

static void upkeep_work(struct work_struct *work)
{
	struct transport *transport = container_of(work, struct transport, upkeep.work);
	struct nfsrdma_reclaim_scope scope = transport_reclaim_enter(transport);
	struct client_path *path;

	mutex_lock(&transport->lock);
	transport->upkeep_delay = MAX_JIFFY_OFFSET;
	upkeep_reap(transport);
	list_for_each_entry(path, &transport->paths, node)
		attempt_settle(path);
	update_paths(transport);

	if (transport->state == TRANSPORT_CONNECTING)
		keep_connecting(transport);
	if (transport->state == TRANSPORT_UP)
		keep_up(transport);
	/* If an event has queued the work meanwhile, this does not postpone it. */
	if (transport->upkeep_delay != MAX_JIFFY_OFFSET)
		queue_delayed_work(client_workqueue, &transport->upkeep, transport->upkeep_delay);
	mutex_unlock(&transport->lock);
	nfsrdma_reclaim_leave(scope);
}

void upkeep_init(struct transport *transport)
{
	INIT_DELAYED_WORK(&transport->upkeep, upkeep_work);
}
