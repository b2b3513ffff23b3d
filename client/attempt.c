// SPDX-License-Identifier: GPL-2.0
/*
 * An attempt to connect on a path, from its start until it fails or becomes one of the
 * transport's links. Nothing here waits for it. The caller holds transport->lock.
 */
#include <linux/sunrpc/addr.h>
#include <net/sock.h>

#include "client.h"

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

static u32 reserved_picks(const struct client_path *path)
{
	return path->transport->xprt.resvport ? RESERVED_PORT_PICKS : 0;
}

static bool may_pick_again(const struct client_path *path)
{
	return path->port_picks + 1 < reserved_picks(path) + NFSRDMA_PORT_PICKS;
}

static struct link *open_link(struct client_path *path, u64 quiet_reasons, u32 timeout, bool in_parallel)
{
	struct transport *transport = path->transport;
	struct sockaddr_storage peer = path->peer;
	struct link *link = link_create(transport, &link_ops, timeout, in_parallel);

	path->last_try = jiffies;
	if (!link)
		return NULL;
	link->owner = transport;
	link->path = path;
	link->path_id = path->record.id;
	link->server = transport->mounted->peer;
	rpc_set_port((struct sockaddr *)&link->server, transport->port);
	link->source = path->source;
	rpc_set_port((struct sockaddr *)&link->source, 0);
	link->quiet_reasons = quiet_reasons;
	link->reserved_port = path->port_picks < reserved_picks(path);
	group_prepare(link);
	rpc_set_port((struct sockaddr *)&peer, transport->port);
	nfsrdma_connect(&link->conn, &peer);
	return link;
}

/* Whether the server would take the connection, but not as one of our group. */
static bool refuses_group(enum nfsrdma_reason reason)
{
	return reason == NFSRDMA_UNKNOWN_GROUP || reason == NFSRDMA_OTHER_SERVER ||
	       reason == NFSRDMA_JOIN_FORBIDDEN || reason == NFSRDMA_UNRESERVED_PORT;
}

static void note_failure(struct client_path *path, struct nfsrdma_cause cause)
{
	struct transport *transport = path->transport;
	struct history *history = &path->history;

	if (!history->logged_reasons)
		history->logged_at = jiffies;
	history->logged_reasons |= BIT_ULL(cause.reason);
	path->port_picks = 0;
	path->tried = true;
	pace_note_failure(path, cause.from_server);
	path_note_failure(path, cause, true);
	if (transport_has_link(transport))
		return;
	health_note_failure(path, cause);

	/* No join will do, as where addresses are translated. That must not lock the mount out. */
	if ((cause.reason == NFSRDMA_WRONG_PROOF || cause.reason == NFSRDMA_REPLAYED_JOIN) &&
	    cause.from_server && path == transport->mounted)
		group_forget(transport);
	/* The server is up, but only the mounted path can found a new group. */
	if (refuses_group(cause.reason) && !transport->doubted) {
		transport->doubted = jiffies ?: 1;
		transport->hurried_path = transport->mounted;
	}
}

static void launch(struct client_path *path, u32 timeout)
{
	u64 quiet = path->history.logged_reasons |
		    (may_pick_again(path) ? BIT_ULL(NFSRDMA_PORT_TAKEN) : 0);
	struct nfsrdma_cause cause = { NFSRDMA_NO_MEMORY };

	path->attempt = open_link(path, quiet, timeout, false);
	if (path->attempt)
		return;
	nfsrdma_log_cause("cannot make a connection to", &path->peer, cause);
	note_failure(path, cause);
	upkeep_now(path->transport);
}

/* A server that all its clients return to at once may be slow. Parallel attempts hide the wait. */
static bool calls_for_patience(const struct client_path *path)
{
	const struct history *history = &path->history;

	return history->failures % PATIENCE == PATIENCE - 1 && path->cause.reason == NFSRDMA_NO_ANSWER &&
	       path->transport->xprt.stat.connect_count && !history->iwarp && !history->infiniband;
}

/* For a path that has no attempt. It is @urgent if RPCs wait for it. */
void attempt_start(struct client_path *path, bool urgent)
{
	u32 timeout = path->transport->tunables.connect_timeout;
	struct history *history = &path->history;

	if (urgent && time_after(jiffies, history->logged_at + QUIET_PERIOD))
		history->logged_reasons = 0;
	if (!urgent && path->down && (history->failures + 1) % BRIEF_ATTEMPTS && !history->iwarp)
		timeout = BRIEF_TIMEOUT;
	if (urgent && calls_for_patience(path))
		timeout *= PATIENCE;
	pace_note_attempt(path, urgent);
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
bool attempt_may_double(const struct client_path *path)
{
	return path->transport->xprt.stat.connect_count && !path->attempt->conn.iwarp &&
	       !path->attempt->conn.infiniband && !path->history.infiniband && !path_links(path);
}

void attempt_double(struct client_path *path)
{
	path->last_try = jiffies;
	/* More attempts would only make a slow host slower, until none met its deadline. */
	if (nfsrdma_conn_held_up(&path->attempt->conn) ||
	    (path->parallel && nfsrdma_conn_held_up(&path->parallel->conn)))
		return;
	link_drop(path->parallel);
	path->parallel = open_link(path, U64_MAX, path->transport->tunables.connect_timeout, true);
}

void attempt_cancel(struct client_path *path)
{
	link_drop(path->attempt);
	link_drop(path->parallel);
	path->attempt = NULL;
	path->parallel = NULL;
}

/*
 * A new connection has one credit. A first Call that waited for the server's storage would
 * stall all behind it, so one of our own goes ahead and fetches the grant. After a relapse the
 * first RPC goes alone, so that a lossy path still makes progress.
 */
static void greet(struct link *link, bool further)
{
	struct transport *transport = link->transport;
	int error = 0;

	link->cautious = link->path->history.resends_failed;
	link->losses_told = READ_ONCE(transport->losses) - 1;
	if (!nfsrdma_conn_enter(&link->conn))
		return;
	if (transport->grouped)
		error = group_send_roster(link);
	else if (further || !(link->cautious || transport->pinging))
		error = call_send_null(link);
	/* Only the first link gets RPCs without a grant. */
	if (error && further)
		nfsrdma_conn_fail(&link->conn, NFSRDMA_NO_MEMORY);
	nfsrdma_conn_leave(&link->conn);
}

static void adopt(struct client_path *path, struct link *link)
{
	struct transport *transport = path->transport;
	const struct nfsrdma_params *params = &link->conn.params;
	bool further = transport_has_link(transport);

	if ((path->history.logged_reasons || (path->down && transport->path_count > 1)) &&
	    transport->xprt.stat.connect_count)
		pr_info_ratelimited("connected to %pISpc again\n", &link->conn.peer);
	if (transport->xprt.resvport &&
	    rpc_get_port((struct sockaddr *)&link->conn.local) >= PROT_SOCK) {
		pr_warn_ratelimited("no reserved port is free for the connection to %pISpc; only exports with the option 'insecure' admit it\n",
				    &link->conn.peer);
		transport->founded_insecurely |= link->conn.answer.type == NFSRDMA_JOIN_FOUNDED;
	}
	pace_note_success(path);
	path->history.logged_reasons = 0;
	path->port_picks = 0;
	path->down = false;
	path->left_behind = false;
	transport->doubted = 0;

	if (!further) {
		WRITE_ONCE(transport->callback_credits, params->callback_credits);
		WRITE_ONCE(transport->callback_size, params->callback_size);
	}
	link_adopt(link, transport);
	health_note_link(transport);
	greet(link, further);
}

/* Returns false if the attempt has failed after all. */
static bool take(struct client_path *path, struct link *link)
{
	enum transport_state state = path->transport->state;
	enum nfsrdma_reason reason = NFSRDMA_CLOSED;

	if (state == TRANSPORT_CONNECTING || state == TRANSPORT_UP)
		reason = group_accept(link);
	if (reason) {
		nfsrdma_conn_fail(&link->conn, reason);
		return false;
	}
	adopt(path, link);
	return true;
}

/*
 * The mounted address was silent, and now a server that is not the group's answers there. So a
 * cluster has moved it, and with it the exports, which the other paths do not follow.
 */
static bool address_has_floated(const struct link *attempt, enum nfsrdma_reason reason)
{
	const struct client_path *path = attempt->path;
	const struct transport *transport = path->transport;

	return (reason == NFSRDMA_UNKNOWN_GROUP || reason == NFSRDMA_OTHER_SERVER) &&
	       path == transport->mounted && path->down && !path_links(path) &&
	       transport->grouped && attempt->key.id == transport->key.id;
}

static void leave_server(struct transport *transport)
{
	const struct sockaddr_storage *address = &transport->mounted->peer;
	struct client_path *path;
	struct link *link;

	group_forget(transport);
	for_each_live_link(link, transport)
		nfsrdma_conn_fail(&link->conn, NFSRDMA_OTHER_SERVER);
	list_for_each_entry(path, &transport->paths, node)
		path->left_behind = !same_address(&path->peer, address);
	/* With nconnect, the mount's other transports may have no link there to lose. */
	rules_broadcast(transport->xprt.xprt_net, address, EVENT_FLOATED);
}

/* Acts on the path's attempt, if that has got anywhere. */
void attempt_settle(struct client_path *path)
{
	struct nfsrdma_cause cause;
	struct link *link;
	u32 timeout;

	if (!link_is_ready(path->attempt) && link_is_ready(path->parallel))
		swap(path->attempt, path->parallel);
	link = path->attempt;
	if (!link || !(link_is_ready(link) || nfsrdma_conn_failed(&link->conn)))
		return;

	link_drop(path->parallel);
	path->parallel = NULL;
	path->attempt = NULL;
	path->history.infiniband |= link->conn.infiniband;
	path->history.iwarp = link->conn.iwarp;
	path_note_device(path, &link->conn);
	if (link_is_ready(link) && take(path, link))
		return;

	cause = nfsrdma_conn_cause(&link->conn);
	timeout = link->timeout;
	if (address_has_floated(link, cause.reason))
		leave_server(path->transport);
	link_drop(link);
	if (cause.reason == NFSRDMA_PORT_TAKEN && may_pick_again(path)) {
		path->port_picks++;
		launch(path, timeout);
	} else if (cause.reason != NFSRDMA_CLOSED) {
		note_failure(path, cause);
	}
}
