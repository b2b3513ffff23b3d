// SPDX-License-Identifier: GPL-2.0
/*
 * A transport's record in /proc/net/nfsrdma. It outlives every connection, so it can say that a
 * mount has none, since when, and why.
 */
#include "xprtrdma.h"

/* With xprt.queue_lock. An outage that no RPC waited for begins when the first one does. */
static time64_t waiting_since(const struct health *health, const struct waiters *waiters)
{
	return max_t(time64_t, health->since, ktime_get_real_seconds() - waiters->oldest / HZ);
}

/* With xprt.queue_lock. */
static void show_state(struct seq_file *file, const struct health *health,
		       const struct waiters *waiters)
{
	time64_t since = health->since;
	const char *word;

	if (health->state == HEALTH_UP) {
		word = "up";
	} else if (health->state == HEALTH_DOWN) {
		word = "down";
	} else if (waiters->count) {
		word = "connecting";
		since = waiting_since(health, waiters);
	} else {
		word = "idle";
	}
	nfsrdma_show(file, NFSRDMA_KEY_STATE, "%s", word);
	nfsrdma_show(file, NFSRDMA_KEY_TIME, "%lld", since);
}

static void show_transport(struct seq_file *file, struct nfsrdma_record *record)
{
	struct xprtrdma_xprt *transport = container_of(record, struct xprtrdma_xprt, health.record);
	const struct health *health = &transport->health;
	struct waiters waiters = xprtrdma_slots_waiters(transport);
	struct xprtrdma_conn *conn;
	u32 conns = 0;

	spin_lock(&transport->xprt.queue_lock);
	for_each_live_conn(conn, transport)
		conns++;
	nfsrdma_show(file, NFSRDMA_KEY_XPRT, "%u", transport->xprt.id);
	nfsrdma_show(file, NFSRDMA_KEY_SERVER, "%pISpc", &transport->xprt.addr);
	show_state(file, health, &waiters);
	nfsrdma_show(file, NFSRDMA_KEY_CONNECTIONS, "%u", conns);
	nfsrdma_show(file, NFSRDMA_KEY_RECONNECTS, "%u", health->reconnects);
	nfsrdma_show(file, NFSRDMA_KEY_REQUESTS, "%u", waiters.count);
	nfsrdma_show(file, NFSRDMA_KEY_OLDEST_REQUEST, "%lu", waiters.oldest / HZ);
	nfsrdma_show(file, NFSRDMA_KEY_UNANSWERED, "%lu", waiters.unanswered / HZ);
	nfsrdma_show(file, NFSRDMA_KEY_SINCE_REPLY, "%lu", waiters.since_reply / HZ);
	nfsrdma_show(file, NFSRDMA_KEY_UNUSED, "%lu", waiters.unused / HZ);
	if (health->cause.reason)
		nfsrdma_show_cause(file, health->cause);
	spin_unlock(&transport->xprt.queue_lock);
}

int xprtrdma_health_init(struct xprtrdma_xprt *transport)
{
	struct health *health = &transport->health;

	health->since = ktime_get_real_seconds();
	health->record.type = NFSRDMA_RECORD_XPRT;
	health->record.show = show_transport;
	return nfsrdma_status_add(transport->xprt.xprt_net, &health->record);
}

/* Also if xprtrdma_health_init() failed, or never ran. */
void xprtrdma_health_exit(struct xprtrdma_xprt *transport)
{
	nfsrdma_status_remove(transport->xprt.xprt_net, &transport->health.record);
}

/* With transport->lock, as a connection is adopted. */
void xprtrdma_health_note_link(struct xprtrdma_xprt *transport)
{
	struct health *health = &transport->health;

	if (health->state == HEALTH_UP)
		return;
	spin_lock(&transport->xprt.queue_lock);
	health->state = HEALTH_UP;
	health->since = ktime_get_real_seconds();
	health->cause = (struct nfsrdma_cause){};
	health->reconnects += health->interrupted;
	health->interrupted = false;
	spin_unlock(&transport->xprt.queue_lock);
}

/* With transport->lock, when a connection has ended. */
void xprtrdma_health_note_ending(struct xprtrdma_xprt *transport, struct nfsrdma_cause cause)
{
	struct health *health = &transport->health;
	bool interrupted;

	if (health->state != HEALTH_UP || transport_has_conn(transport))
		return;
	/* sunrpc closes a transport that has been idle for five minutes. */
	interrupted = cause.reason != NFSRDMA_CLOSED || xprtrdma_slots_waiters(transport).count;
	spin_lock(&transport->xprt.queue_lock);
	health->state = HEALTH_UNCONNECTED;
	health->since = ktime_get_real_seconds();
	health->cause = interrupted ? cause : (struct nfsrdma_cause){};
	health->interrupted = interrupted;
	spin_unlock(&transport->xprt.queue_lock);
}

/* With transport->lock, when an attempt on @path has failed and the transport has no connection. */
void xprtrdma_health_note_failure(struct xprtrdma_path *path, struct nfsrdma_cause cause)
{
	struct xprtrdma_xprt *transport = path->transport;
	struct waiters waiters = xprtrdma_slots_waiters(transport);
	struct health *health = &transport->health;

	spin_lock(&transport->xprt.queue_lock);
	/* The mounted path's cause stands for all, so that the record does not keep changing. */
	if (health->state != HEALTH_DOWN || path == transport->mounted)
		health->cause = cause;
	if (health->state != HEALTH_DOWN)
		health->since = waiting_since(health, &waiters);
	health->interrupted = transport->xprt.stat.connect_count;
	health->state = HEALTH_DOWN;
	spin_unlock(&transport->xprt.queue_lock);
}
