// SPDX-License-Identifier: GPL-2.0
/*
 * An attempt to connect on a path, from its start until it fails or becomes one of the
 * transport's connections. Nothing here waits for it. The caller holds transport->lock.
 */
#include <linux/sunrpc/addr.h>
#include <net/sock.h>

#include "xprtrdma.h"

/* How long a cause that has been logged stays out of the log, if RPCs wait for the path. */
#define QUIET_PERIOD		(60 * HZ)

/* TCP's own RPC clients take reserved ports too, and may well hold half of them. */
#define RESERVED_PORT_PICKS	32

/*
 * The connection manager repeats a lost request only after seconds. To find a rail soon once it
 * is back, most attempts that no RPC waits for are brief, and the rest allow for a slow one.
 */
#define BRIEF_ATTEMPTS		4
#define BRIEF_TIMEOUT		1
/* Of unanswered attempts to reconnect, one in this many lasts that many times as long. */
#define PATIENCE		4

static u32 reserved_picks(const struct xprtrdma_path *path)
{
	return path->transport->xprt.resvport ? RESERVED_PORT_PICKS : 0;
}

static bool may_pick_again(const struct xprtrdma_path *path)
{
	return path->port_picks + 1 < reserved_picks(path) + NFSRDMA_PORT_PICKS;
}

static struct xprtrdma_conn *open_conn(struct xprtrdma_path *path, u64 quiet_reasons, u32 timeout, bool in_parallel)
{
	struct xprtrdma_xprt *transport = path->transport;
	struct sockaddr_storage peer = path->peer;
	struct xprtrdma_conn *conn = xprtrdma_conn_create(transport, &xprtrdma_conn_ops, timeout, in_parallel);

	path->last_try = jiffies;
	if (!conn)
		return NULL;
	conn->owner = transport;
	conn->path = path;
	conn->path_id = path->record.id;
	conn->server = transport->mounted->peer;
	rpc_set_port((struct sockaddr *)&conn->server, transport->port);
	conn->source = path->source;
	rpc_set_port((struct sockaddr *)&conn->source, 0);
	conn->quiet_reasons = quiet_reasons;
	conn->reserved_port = path->port_picks < reserved_picks(path);
	xprtrdma_trunk_prepare(conn);
	rpc_set_port((struct sockaddr *)&peer, transport->port);
	nfsrdma_connect(&conn->core, &peer);
	return conn;
}

/* Whether the server would take the connection, but not as one of our trunk. */
static bool refuses_group(enum nfsrdma_reason reason)
{
	return reason == NFSRDMA_UNKNOWN_GROUP || reason == NFSRDMA_OTHER_SERVER ||
	       reason == NFSRDMA_JOIN_FORBIDDEN || reason == NFSRDMA_UNRESERVED_PORT;
}

static void note_failure(struct xprtrdma_path *path, struct nfsrdma_cause cause)
{
	struct xprtrdma_xprt *transport = path->transport;
	struct history *history = &path->history;

	if (!history->logged_reasons)
		history->logged_at = jiffies;
	history->logged_reasons |= BIT_ULL(cause.reason);
	path->port_picks = 0;
	path->tried = true;
	xprtrdma_backoff_note_failure(path, cause.from_server);
	xprtrdma_path_note_failure(path, cause, true);
	if (transport_has_conn(transport))
		return;
	xprtrdma_health_note_failure(path, cause);

	/* No join will do, as where addresses are translated. That must not lock the mount out. */
	if ((cause.reason == NFSRDMA_WRONG_PROOF || cause.reason == NFSRDMA_REPLAYED_JOIN) &&
	    cause.from_server && path == transport->mounted)
		xprtrdma_trunk_forget(transport);
	/* The server is up, but only the mounted path can found a new trunk. */
	if (refuses_group(cause.reason) && !transport->doubted) {
		transport->doubted = jiffies ?: 1;
		transport->hurried_path = transport->mounted;
	}
}

static void launch(struct xprtrdma_path *path, u32 timeout)
{
	u64 quiet = path->history.logged_reasons |
		    (may_pick_again(path) ? BIT_ULL(NFSRDMA_PORT_TAKEN) : 0);
	struct nfsrdma_cause cause = { NFSRDMA_NO_MEMORY };

	path->attempt = open_conn(path, quiet, timeout, false);
	if (path->attempt)
		return;
	nfsrdma_log_cause("cannot make a connection to", &path->peer, cause);
	note_failure(path, cause);
	upkeep_now(path->transport);
}

/* A server that all its clients return to at once may be slow. Parallel attempts hide the wait. */
static bool calls_for_patience(const struct xprtrdma_path *path)
{
	const struct history *history = &path->history;

	return history->failures % PATIENCE == PATIENCE - 1 && path->cause.reason == NFSRDMA_NO_ANSWER &&
	       path->transport->xprt.stat.connect_count && !history->iwarp && !history->infiniband;
}

/* For a path that has no attempt. It is @urgent if RPCs wait for it. */
void xprtrdma_attempt_start(struct xprtrdma_path *path, bool urgent)
{
	u32 timeout = path->transport->tunables.connect_timeout;
	struct history *history = &path->history;

	if (urgent && time_after(jiffies, history->logged_at + QUIET_PERIOD))
		history->logged_reasons = 0;
	if (!urgent && path->down && (history->failures + 1) % BRIEF_ATTEMPTS && !history->iwarp)
		timeout = BRIEF_TIMEOUT;
	if (urgent && calls_for_patience(path))
		timeout *= PATIENCE;
	xprtrdma_backoff_note_attempt(path, urgent);
	path->untried = false;
	launch(path, timeout);
}

/*
 * A shorter deadline would shut out a slow server. So when one that we have reached before is
 * silent, parallel attempts are started afresh, to find it as soon as it is back.
 *
 * iWARP's TCP repeats its own requests, and its attempts cannot be cut short. On InfiniBand each
 * asks the subnet manager.
 */
bool xprtrdma_attempt_may_double(const struct xprtrdma_path *path)
{
	return path->transport->xprt.stat.connect_count && !path->attempt->core.iwarp &&
	       !path->attempt->core.infiniband && !path->history.infiniband && !xprtrdma_path_links(path);
}

void xprtrdma_attempt_double(struct xprtrdma_path *path)
{
	path->last_try = jiffies;
	/* More attempts would only make a slow host slower, until none met its deadline. */
	if (nfsrdma_conn_held_up(&path->attempt->core) ||
	    (path->parallel && nfsrdma_conn_held_up(&path->parallel->core)))
		return;
	xprtrdma_conn_drop(path->parallel);
	path->parallel = open_conn(path, U64_MAX, path->transport->tunables.connect_timeout, true);
}

void xprtrdma_attempt_cancel(struct xprtrdma_path *path)
{
	xprtrdma_conn_drop(path->attempt);
	xprtrdma_conn_drop(path->parallel);
	path->attempt = NULL;
	path->parallel = NULL;
}

/*
 * A new connection has one credit. A first Call that waited for the server's storage would
 * stall all behind it, so one of our own goes ahead and fetches the grant. After a relapse the
 * first RPC goes alone, so that a lossy path still makes progress.
 */
static void greet(struct xprtrdma_conn *conn, bool further)
{
	struct xprtrdma_xprt *transport = conn->transport;
	int error = 0;

	conn->cautious = conn->path->history.resends_failed;
	conn->losses_told = READ_ONCE(transport->losses) - 1;
	if (!nfsrdma_conn_enter(&conn->core))
		return;
	if (transport->trunked)
		error = xprtrdma_trunk_send_roster(conn);
	else if (further || !(conn->cautious || transport->pinging))
		error = xprtrdma_call_send_null(conn);
	/* Only the first connection gets RPCs without a grant. */
	if (error && further)
		nfsrdma_conn_fail(&conn->core, NFSRDMA_NO_MEMORY);
	nfsrdma_conn_leave(&conn->core);
}

static void adopt(struct xprtrdma_path *path, struct xprtrdma_conn *conn)
{
	struct xprtrdma_xprt *transport = path->transport;
	const struct nfsrdma_params *params = &conn->core.params;
	bool further = transport_has_conn(transport);

	if ((path->history.logged_reasons || (path->down && transport->path_count > 1)) &&
	    transport->xprt.stat.connect_count)
		pr_info_ratelimited("connected to %pISpc again\n", &conn->core.peer);
	if (transport->xprt.resvport &&
	    rpc_get_port((struct sockaddr *)&conn->core.local) >= PROT_SOCK) {
		pr_warn_ratelimited("no reserved port is free for the connection to %pISpc; only exports with the option 'insecure' admit it\n",
				    &conn->core.peer);
		transport->founded_insecurely |= conn->core.answer.type == NFSRDMA_JOIN_FOUNDED;
	}
	xprtrdma_backoff_note_success(path);
	path->history.logged_reasons = 0;
	path->port_picks = 0;
	path->down = false;
	path->left_behind = false;
	transport->doubted = 0;

	if (!further) {
		WRITE_ONCE(transport->callback_credits, params->callback_credits);
		WRITE_ONCE(transport->callback_size, params->callback_size);
	}
	xprtrdma_conn_adopt(conn, transport);
	xprtrdma_health_note_link(transport);
	greet(conn, further);
}

/* Returns false if the attempt has failed after all. */
static bool take(struct xprtrdma_path *path, struct xprtrdma_conn *conn)
{
	enum transport_state state = path->transport->state;
	enum nfsrdma_reason reason = NFSRDMA_CLOSED;

	if (state == TRANSPORT_CONNECTING || state == TRANSPORT_UP)
		reason = xprtrdma_trunk_accept(conn);
	if (reason) {
		nfsrdma_conn_fail(&conn->core, reason);
		return false;
	}
	adopt(path, conn);
	return true;
}

/*
 * The mounted address was silent, and now a server that is not the trunk's answers there. So a
 * cluster has moved it, and with it the exports, which the other paths do not follow.
 */
static bool address_has_floated(const struct xprtrdma_conn *attempt, enum nfsrdma_reason reason)
{
	const struct xprtrdma_path *path = attempt->path;
	const struct xprtrdma_xprt *transport = path->transport;

	return (reason == NFSRDMA_UNKNOWN_GROUP || reason == NFSRDMA_OTHER_SERVER) &&
	       path == transport->mounted && path->down && !xprtrdma_path_links(path) &&
	       transport->trunked && attempt->key.id == transport->key.id;
}

static void leave_server(struct xprtrdma_xprt *transport)
{
	const struct sockaddr_storage *address = &transport->mounted->peer;
	struct xprtrdma_path *path;
	struct xprtrdma_conn *conn;

	xprtrdma_trunk_forget(transport);
	for_each_live_conn(conn, transport)
		nfsrdma_conn_fail(&conn->core, NFSRDMA_OTHER_SERVER);
	list_for_each_entry(path, &transport->paths, node)
		path->left_behind = !same_address(&path->peer, address);
	/* With nconnect, the mount's other transports may have no connection there to lose. */
	xprtrdma_rules_broadcast(transport->xprt.xprt_net, address, EVENT_FLOATED);
}

/* Acts on the path's attempt, if that has got anywhere. */
void xprtrdma_attempt_settle(struct xprtrdma_path *path)
{
	struct nfsrdma_cause cause;
	struct xprtrdma_conn *conn;
	u32 timeout;

	if (!conn_is_ready(path->attempt) && conn_is_ready(path->parallel))
		swap(path->attempt, path->parallel);
	conn = path->attempt;
	if (!conn || !(conn_is_ready(conn) || nfsrdma_conn_failed(&conn->core)))
		return;

	xprtrdma_conn_drop(path->parallel);
	path->parallel = NULL;
	path->attempt = NULL;
	path->history.infiniband |= conn->core.infiniband;
	path->history.iwarp = conn->core.iwarp;
	xprtrdma_path_note_device(path, &conn->core);
	if (conn_is_ready(conn) && take(path, conn))
		return;

	cause = nfsrdma_conn_cause(&conn->core);
	timeout = conn->timeout;
	if (address_has_floated(conn, cause.reason))
		leave_server(path->transport);
	xprtrdma_conn_drop(conn);
	if (cause.reason == NFSRDMA_PORT_TAKEN && may_pick_again(path)) {
		path->port_picks++;
		launch(path, timeout);
	} else if (cause.reason != NFSRDMA_CLOSED) {
		note_failure(path, cause);
	}
}
