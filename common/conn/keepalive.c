// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a dead peer from a slow one.
 *
 * A peer is suspect while the send queue waits for a completion. When nothing has been heard,
 * a keepalive Write gives it one to wait for. But a completion can be late behind other data,
 * so the peer counts as dead only if nothing else shows that it lives, or explains the wait.
 */
#include "cm.h"

/*
 * A peer that shows other signs of life may take this many times the usual limit to acknowledge a
 * request.
 */
#define LIVE_PEER_FACTOR	6
/* While RPCs are under way, a keepalive period has this many ticks. */
#define BUSY_TICKS		4

/* After nfsrdma_conn_hurry(), ticks are this far apart. */
#define HURRIED_TICK		(HZ / 20)

void nfsrdma_keepalive_start(struct nfsrdma_conn *conn)
{
	conn->cm->keepalive.sign_of_life = jiffies;
	conn->cm->software.queue_emptied = jiffies;
	WRITE_ONCE(conn->io->sq.acked, jiffies);
	/*
	 * The handshake counts as a message from the peer, so no keepalive Write is sent at first.
	 */
	WRITE_ONCE(conn->io->heard, true);
}

/*
 * Whether this end may send a keepalive yet. iWARP requires the side that connected to send first
 * (RFC 5044, section 7.1.2).
 */
static bool may_send(const struct nfsrdma_conn *conn)
{
	return !conn->iwarp || !READ_ONCE(conn->io->passive_id);
}

static unsigned long time_waited(const struct nfsrdma_send_queue *queue)
{
	return queue->signaled ? jiffies - queue->waiting_since : 0;
}

static struct nfsrdma_sample take_sample(struct nfsrdma_conn *conn)
{
	struct nfsrdma_sample sample = { .heard = READ_ONCE(conn->io->heard) };
	struct nfsrdma_send_queue *queue = &conn->io->sq;

	if (sample.heard)
		WRITE_ONCE(conn->io->heard, false);
	spin_lock(&conn->io->lock);
	sample.waited = time_waited(queue);
	sample.transferring = queue->transfers;
	sample.calling = conn->io->credits.awaited;
	spin_unlock(&conn->io->lock);

	sample.peer_lives = sample.heard;
	/*
	 * An adapter sees each packet of our transfer acknowledged, and gives up by itself if one
	 * is not. So a long transfer is no silence.
	 */
	sample.progress_hidden = sample.transferring;
	if (conn->quirks & NFSRDMA_QUIRK_SOFTWARE)
		nfsrdma_software_weigh(conn, &sample);
	return sample;
}

static void judge(struct nfsrdma_conn *conn, const struct nfsrdma_sample *sample)
{
	unsigned long limit = NFSRDMA_SILENT_PERIODS * nfsrdma_keepalive_period(conn);
	unsigned long silence = min(sample->waited, jiffies - conn->cm->keepalive.sign_of_life);
	/*
	 * The wait is mere congestion if other connections to the host wait about as long, and are
	 * answered in the end.
	 */
	bool congested = nfsrdma_delay_explains(&conn->host->acks, sample->waited, limit);
	bool overdue = sample->waited >= LIVE_PEER_FACTOR * limit && !congested &&
		       !nfsrdma_conn_saw_transfer(conn, limit);

	if (congested || sample->progress_hidden)
		silence = 0;
	WRITE_ONCE(conn->cm->keepalive.silence, silence);

	if (silence >= limit || overdue)
		nfsrdma_conn_fail(conn, sample->loses_large_packets ? NFSRDMA_LARGE_TRANSFERS :
								      NFSRDMA_PEER_SILENT);
}

/**
 * nfsrdma_conn_silence - ask how long the peer has been silent
 * @conn: the connection, to which the caller has a reference
 *
 * Context: Process. Does not sleep.
 * Return: the jiffies for which a completion is overdue, with no congestion to explain it.
 */
unsigned long nfsrdma_conn_silence(struct nfsrdma_conn *conn)
{
	unsigned long waited;

	spin_lock(&conn->io->lock);
	waited = time_waited(&conn->io->sq);
	spin_unlock(&conn->io->lock);
	return min(waited, READ_ONCE(conn->cm->keepalive.silence));
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_silence);

/**
 * nfsrdma_conn_hurry - notice silence within a fraction of a second, until no Reply is awaited
 * @conn: the connection, on which the caller has just sent a Call
 *
 * For a role that has another path to turn to. The connection itself is no less patient.
 *
 * Context: Any.
 */
void nfsrdma_conn_hurry(struct nfsrdma_conn *conn)
{
	bool *hurried = &conn->cm->keepalive.hurried;

	if (READ_ONCE(*hurried))
		return;
	WRITE_ONCE(*hurried, true);
	nfsrdma_conn_tick_within(conn, HURRIED_TICK);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_hurry);

/**
 * nfsrdma_conn_acked_since - ask whether the peer's adapter has answered lately
 * @conn: an active connection, which the caller has entered
 * @since: in jiffies
 *
 * Context: Process. Does not sleep.
 * Return: true if it has. Otherwise it has been asked to, and a later call may find the answer.
 */
bool nfsrdma_conn_acked_since(struct nfsrdma_conn *conn, unsigned long since)
{
	if (time_after(READ_ONCE(conn->io->sq.acked), since))
		return true;
	nfsrdma_sq_keepalive(conn);
	return false;
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_acked_since);

/*
 * The notify work calls this while the connection is established. Returns the jiffies until the
 * next tick.
 */
unsigned long nfsrdma_keepalive_tick(struct nfsrdma_conn *conn)
{
	unsigned long period = nfsrdma_keepalive_period(conn);
	struct nfsrdma_keepalive *alive = &conn->cm->keepalive;
	bool hurried = READ_ONCE(alive->hurried);
	struct nfsrdma_sample sample;

	/*
	 * The flag is cleared before the sample, so that a Call which the sample misses sets it
	 * again.
	 */
	WRITE_ONCE(alive->hurried, false);
	sample = take_sample(conn);
	if (sample.peer_lives)
		alive->sign_of_life = jiffies;
	judge(conn, &sample);

	if (sample.heard) {
		alive->write_due = jiffies + period;
	} else if (sample.calling || time_after_eq(jiffies, alive->write_due)) {
		if (may_send(conn))
			nfsrdma_sq_keepalive(conn);
		alive->write_due = jiffies + period;
	}

	if (hurried && sample.calling) {
		WRITE_ONCE(alive->hurried, true);
		return HURRIED_TICK;
	}
	if (sample.heard || sample.calling || sample.waited)
		return period / BUSY_TICKS;
	return clamp_t(long, alive->write_due - jiffies, 1, period);
}
