// SPDX-License-Identifier: GPL-2.0
/*
 * When to try to connect, and what to tell the RPCs. All of it runs with the send lock.
 *
 * sunrpc would wait three seconds after most errors and not at all after others. So
 * ordinary RPCs are only ever told to try again, and the pace is set here.
 */
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/clnt.h>
#include <net/sock.h>

#include "client.h"

/* From the start of one attempt to the start of the next */
#define FIRST_PAUSE		(HZ / 10)
#define USUAL_PAUSE		(HZ / 2)
#define PARALLEL_PAUSE		(2UL * HZ / 5)
#define REJECTED_PAUSE		(3 * HZ / 2)
#define LONGEST_PAUSE		(5 * HZ)
/* A long outage stretches the pause to this fraction of its length. */
#define OUTAGE_FRACTION		128

/* How long a cause that has been logged stays out of the log. */
#define QUIET_PERIOD		(60 * HZ)

/* TCP's own RPC clients take reserved ports too, and may well hold half of them. */
#define RESERVED_PORT_PICKS	32

static unsigned long pause_after(const struct history *history)
{
	unsigned long pause = FIRST_PAUSE << min(history->failures, 8U);
	unsigned long most = history->rejected ? REJECTED_PAUSE : USUAL_PAUSE;

	/* A whole cluster may be waiting for one server, and all of it has one subnet manager. */
	if (history->infiniband)
		most = LONGEST_PAUSE;
	else if (history->failures)
		most = clamp((jiffies - history->outage_began) / OUTAGE_FRACTION, most,
			     (unsigned long)LONGEST_PAUSE);
	pause = min(pause, most);
	return pause - get_random_u32_below(pause / 4 + 1);
}

static void wait_for_turn(struct history *history)
{
	unsigned long passed = jiffies - history->last_attempt;
	unsigned long pause = pause_after(history);

	if (passed < pause && nfsrdma_wait_for_device(pause - passed)) {
		history->outage_began = jiffies;
		history->failures = 0;
	}
	history->last_attempt = jiffies;
	if (time_after(jiffies, history->logged_at + QUIET_PERIOD))
		history->logged_reasons = 0;
}

static void note_failure(struct history *history, bool rejected)
{
	if (!history->failures++)
		history->outage_began = jiffies;
	history->rejected = rejected;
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

static int note_failed_attempt(struct history *history, struct link *link)
{
	struct nfsrdma_cause cause = nfsrdma_conn_cause(&link->conn);

	if (!history->logged_reasons)
		history->logged_at = jiffies;
	history->logged_reasons |= BIT_ULL(cause.reason);
	history->infiniband |= link->conn.infiniband;
	note_failure(history, cause.from_server);
	return error_for(cause.reason);
}

/* Starts an attempt, or returns NULL. Needs the send lock, as sysfs can change the address. */
static struct link *link_open(struct transport *transport, u64 quiet_reasons, bool reserved_port,
			      bool in_parallel)
{
	struct link *link = link_create(transport, &link_ops, in_parallel);

	if (!link)
		return NULL;
	link->owner = transport;
	link->quiet_reasons = quiet_reasons;
	link->reserved_port = reserved_port;
	nfsrdma_connect(&link->conn, &transport->xprt.addr);
	return link;
}

static bool is_settled(struct link *attempt, struct link *parallel)
{
	return link_is_ready(attempt) || nfsrdma_conn_failed(&attempt->conn) ||
	       link_is_ready(parallel);
}

/* More attempts would only make a slow host slower, until none met its deadline. */
static bool is_held_up_here(struct link *attempt, struct link *parallel)
{
	return nfsrdma_conn_setting_up(&attempt->conn) ||
	       (parallel && nfsrdma_conn_setting_up(&parallel->conn));
}

/*
 * Waits for @attempt, which has a deadline, and returns it or a better one.
 *
 * The connection manager repeats a lost request only after seconds, while a shorter
 * deadline would shut out a slow server. So when a server that we have reached before
 * is silent, parallel attempts are started afresh, to find it as soon as it is back.
 */
static struct link *await_attempt(struct transport *transport, struct link *attempt)
{
	struct link *parallel = NULL;

	while (!wait_event_idle_timeout(transport->attempt_settled, is_settled(attempt, parallel),
					max(pause_after(&transport->history), PARALLEL_PAUSE))) {
		/* iWARP's TCP repeats its own requests, and its attempts cannot be cut short. */
		if (!transport->xprt.stat.connect_count || attempt->conn.iwarp ||
		    transport->history.infiniband || is_held_up_here(attempt, parallel))
			continue;
		link_drop(parallel);
		parallel = link_open(transport, U64_MAX, attempt->reserved_port, true);
	}
	if (!link_is_ready(attempt) && link_is_ready(parallel))
		swap(attempt, parallel);
	link_drop(parallel);
	return attempt;
}

/* Returns an attempt that has settled, or NULL without memory. */
static struct link *make_attempt(struct transport *transport)
{
	int reserved = transport->xprt.resvport ? RESERVED_PORT_PICKS : 0;
	u64 quiet_reasons = transport->history.logged_reasons;
	struct link *link;

	for (int picks = 1; picks < reserved + NFSRDMA_PORT_PICKS; picks++) {
		link = link_open(transport, quiet_reasons | BIT_ULL(NFSRDMA_PORT_TAKEN),
				 picks <= reserved, false);
		if (!link)
			return NULL;
		link = await_attempt(transport, link);
		if (nfsrdma_conn_cause(&link->conn).reason != NFSRDMA_PORT_TAKEN)
			return link;
		link_drop(link);
	}
	link = link_open(transport, quiet_reasons, false, false);
	return link ? await_attempt(transport, link) : NULL;
}

static void take_over(struct transport *transport, struct link *link)
{
	const struct nfsrdma_params *params = &link->conn.params;
	struct rpc_xprt *xprt = &transport->xprt;

	if (transport->history.logged_reasons && xprt->stat.connect_count)
		pr_info_ratelimited("connected to %pISpc again\n", &link->conn.peer);
	transport->history.logged_reasons = 0;
	transport->history.infiniband = link->conn.infiniband;
	if (xprt->resvport && rpc_get_port((struct sockaddr *)&link->conn.local) >= PROT_SOCK)
		pr_warn_ratelimited("no reserved port is free for the connection to %pISpc; only exports with the option 'insecure' admit it\n",
				    &link->conn.peer);

	WRITE_ONCE(transport->callback_credits, params->callback_credits);
	WRITE_ONCE(transport->callback_size, params->callback_size);

	/* Without the NULL Call the first RPC goes alone, so a lossy path still makes progress. */
	link->needs_null_call = !transport->history.resends_failed;

	xprt->connect_cookie++;
	xprt->stat.connect_count++;
	xprt->stat.connect_time += jiffies - xprt->stat.connect_start;
	xprt_set_connected(xprt);
	link_adopt(link, transport);
}

static int try_to_connect(struct transport *transport)
{
	struct history *history = &transport->history;
	struct link *link;
	int error;

	wait_for_turn(history);
	link = make_attempt(transport);
	if (!link) {
		nfsrdma_log_cause("cannot make a connection to", &transport->xprt.addr,
				  (struct nfsrdma_cause){ NFSRDMA_NO_MEMORY });
		note_failure(history, false);
		return error_for(NFSRDMA_NO_MEMORY);
	}

	if (link_is_ready(link)) {
		take_over(transport, link);
		return 0;
	}
	error = note_failed_attempt(history, link);
	link_drop(link);
	return error;
}

static void connect_work(struct work_struct *work)
{
	struct transport *transport = container_of(work, struct transport, connect_work);
	struct rpc_xprt *xprt = &transport->xprt;
	int error = try_to_connect(transport);

	if (!error || !transport->soft_connect)
		error = -EAGAIN;

	/* Before the unlock, so that the error reaches no task but the one that asked. */
	xprt_wake_pending_tasks(xprt, error);
	xprt_clear_connecting(xprt);
	xprt_unlock_connect(xprt, transport);
}

void connect_init(struct transport *transport)
{
	INIT_WORK(&transport->connect_work, connect_work);
	init_waitqueue_head(&transport->attempt_settled);
	transport->history.last_attempt = jiffies - LONGEST_PAUSE;
}

void connect_start(struct rpc_xprt *xprt, struct rpc_task *task)
{
	struct transport *transport = to_transport(xprt);

	if (!xprt_lock_connect(xprt, task, transport)) {
		xprt_clear_connecting(xprt);
		return;
	}
	transport->soft_connect = RPC_IS_SOFTCONN(task);
	queue_work(xprtiod_workqueue, &transport->connect_work);
}

/*
 * A connection that did no useful work counts as a failed attempt, to prevent a storm. So
 * does one that failed within seconds, with no Reply to any resent Call.
 */
static void note_ending(struct history *history, struct link *link)
{
	bool relapsed = link->open_resends && !link->resend_answered &&
			time_before(jiffies, link->born + LONGEST_PAUSE);

	history->resends_failed = relapsed &&
			       nfsrdma_conn_cause(&link->conn).reason != NFSRDMA_CALL_LOST;
	if (link->replies && !relapsed)
		history->failures = 0;
	else
		note_failure(history, history->failures > 1);
}

void connect_close(struct rpc_xprt *xprt)
{
	struct transport *transport = to_transport(xprt);
	struct link *link = transport->link;

	if (link) {
		link_close(link);
		note_ending(&transport->history, link);
		nfsrdma_conn_put(&link->conn);
	}
	xprt_disconnect_done(xprt);
}
