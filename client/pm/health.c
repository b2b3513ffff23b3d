// SPDX-License-Identifier: GPL-2.0
/*
 * A transport's record in /proc/net/nfsrdma. It outlives every connection, so it can say that a
 * mount has none, since when, and why.
 */
#include "member.h"

/*
 * Returns when the transport's outage began. If no RPC was waiting when the connection was lost,
 * the outage counts only from the first RPC that waits.
 */
static time64_t waiting_since(const struct health *health, const struct xprtrdma_waiters *waiters)
{
	return max_t(time64_t, health->since, ktime_get_real_seconds() - waiters->oldest / HZ);
}

static void show_state(struct seq_file *file, const struct health *health,
		       const struct xprtrdma_waiters *waiters)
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

static void show_times(struct seq_file *file, const struct xprtrdma_xprt *transport,
		       const struct xprtrdma_waiters *waiters)
{
	nfsrdma_show(file, NFSRDMA_KEY_MOST_REQUESTS, "%u", waiters->most);
	nfsrdma_show(file, NFSRDMA_KEY_SESSION_WAIT_US, "%llu", waiters->session_wait_us);
	nfsrdma_show(file, NFSRDMA_KEY_SLOT_WAIT_US, "%llu", waiters->slot_wait_us);
	nfsrdma_show(file, NFSRDMA_KEY_CREDIT_WAIT_US, "%llu",
		     transport->sched.credit_wait * jiffies_to_usecs(1));
	xprtrdma_latency_show(file, transport);
}

static void show_transport(struct seq_file *file, struct nfsrdma_record *record)
{
	struct xprtrdma_member *member = container_of(record, struct xprtrdma_member,
						      health.record);
	struct xprtrdma_xprt *transport = member->transport;
	struct xprtrdma_waiters waiters = xprtrdma_slots_waiters(transport);
	const struct health *health = &member->health;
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
	nfsrdma_show(file, NFSRDMA_KEY_DEVICE_BYTES, "%lld",
		     atomic64_read(&transport->memory.device_bytes));
	nfsrdma_show(file, NFSRDMA_KEY_DEVICE_REFUSALS, "%lld",
		     atomic64_read(&transport->memory.refusals));
	show_times(file, transport, &waiters);
	if (health->cause.reason)
		nfsrdma_show_cause(file, health->cause);
	spin_unlock(&transport->xprt.queue_lock);
}

int xprtrdma_health_init(struct xprtrdma_member *member)
{
	struct health *health = &member->health;

	health->since = ktime_get_real_seconds();
	health->record.type = NFSRDMA_RECORD_XPRT;
	health->record.show = show_transport;
	return nfsrdma_status_add(member->transport->xprt.xprt_net, &health->record);
}

/* Removes the transport's record. This is safe even if xprtrdma_health_init() has failed. */
void xprtrdma_health_exit(struct xprtrdma_member *member)
{
	nfsrdma_status_remove(member->transport->xprt.xprt_net, &member->health.record);
}

/* Notes that the member has gained a main connection, or has lost its last one. */
void xprtrdma_health_update(struct xprtrdma_member *member)
{
	struct xprtrdma_xprt *transport = member->transport;
	struct health *health = &member->health;
	bool up = member->policy.main, interrupted;

	lockdep_assert_held(&member->pm->lock);
	if (up == (health->state == HEALTH_UP))
		return;
	/*
	 * sunrpc closes a transport that has been idle for five minutes, which is no interruption.
	 */
	interrupted = !up && (member->last_ending.reason != NFSRDMA_CLOSED ||
			      xprtrdma_slots_waiters(transport).count);
	spin_lock(&transport->xprt.queue_lock);
	health->state = up ? HEALTH_UP : HEALTH_UNCONNECTED;
	health->since = ktime_get_real_seconds();
	health->cause = interrupted ? member->last_ending : (struct nfsrdma_cause){};
	health->reconnects += up && health->interrupted;
	health->interrupted = interrupted;
	spin_unlock(&transport->xprt.queue_lock);
}

/* Records that an attempt has failed, for a member that has no main connection. */
void xprtrdma_health_note_failure(struct xprtrdma_member *member, struct nfsrdma_cause cause,
				  bool of_mounted_path)
{
	struct xprtrdma_xprt *transport = member->transport;
	struct xprtrdma_waiters waiters = xprtrdma_slots_waiters(transport);
	struct health *health = &member->health;

	lockdep_assert_held(&member->pm->lock);
	spin_lock(&transport->xprt.queue_lock);
	/*
	 * Later failures replace the cause only if they are the mounted path's, so that the record
	 * does not keep changing.
	 */
	if (health->state != HEALTH_DOWN || of_mounted_path)
		health->cause = cause;
	if (health->state != HEALTH_DOWN)
		health->since = waiting_since(health, &waiters);
	health->interrupted = member->policy.has_connected;
	health->state = HEALTH_DOWN;
	spin_unlock(&transport->xprt.queue_lock);
}
