// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a dead peer from a slow one.
 *
 * A peer is suspect while the send queue waits for a completion. When nothing has been heard,
 * a keepalive Write gives it one to wait for. But a completion can be late behind other data,
 * so the peer counts as dead only if nothing else shows that it lives, or explains the wait.
 */
#include <nfsrdma/internals.h>

#include "cm.h"

/* A period is a fifth of the peer timeout. One may pass before the keepalive Write is sent. */
#define SILENT_PERIODS		4
/* A peer that shows signs of life may take this many times as long for one completion. */
#define LIVE_PEER_FACTOR	6
/* Ticks in a period, while RPCs are under way. */
#define BUSY_TICKS		4

/* Between two ticks while the role is in a hurry. */
#define HURRIED_TICK		(HZ / 20)

#define PSN_MASK		GENMASK(23, 0)
/* This many packets in such a span are more than keepalives, and so show a transfer. */
#define TRANSFER_PACKETS	6
#define TRANSFER_SPAN		(2 * HZ)

void nfsrdma_keepalive_start(struct nfsrdma_conn *conn)
{
	conn->cm->keepalive.sign_of_life = jiffies;
	conn->cm->keepalive.queue_emptied = jiffies;
	WRITE_ONCE(conn->io->sq.acked, jiffies);
	/* The handshake counts as a message, so the first tick sends no keepalive Write. */
	WRITE_ONCE(conn->io->heard, true);
}

/* iWARP requires the active side to send first (RFC 5044, section 7.1.2). */
static bool may_send(const struct nfsrdma_conn *conn)
{
	return !conn->iwarp || !READ_ONCE(conn->io->passive_id);
}

/*
 * The peer's RDMA Reads and Writes complete nothing here, but they advance the packet
 * sequence number that our queue pair expects. Returns by how much since the last tick.
 * Asking may take a firmware command, so it is done only while something is overdue.
 */
static u32 count_packets(struct nfsrdma_conn *conn, bool overdue)
{
	struct nfsrdma_keepalive *alive = &conn->cm->keepalive;
	bool counted = alive->counting;
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr = {};
	u32 packets;

	alive->counting = overdue && !conn->iwarp;
	if (!alive->counting)
		return 0;

	alive->counting = !ib_query_qp(conn->io->qp, &attr, IB_QP_RQ_PSN, &init_attr);
	packets = (attr.rq_psn - alive->psn) & PSN_MASK;
	alive->psn = attr.rq_psn;
	if (counted && alive->counting)
		return packets;

	alive->packets = 0;
	alive->counted_since = jiffies;
	return 0;
}

/* Notes that the peer is reading or writing our memory, if that many packets came. */
static void detect_transfer(struct nfsrdma_conn *conn, u32 packets)
{
	struct nfsrdma_keepalive *alive = &conn->cm->keepalive;
	unsigned long span = jiffies - alive->counted_since;

	alive->packets += packets;
	if (span < TRANSFER_SPAN)
		return;
	if (alive->packets >= TRANSFER_PACKETS * span / TRANSFER_SPAN)
		WRITE_ONCE(conn->transfer_seen, jiffies);
	alive->packets = 0;
	alive->counted_since = jiffies;
}

/*
 * A software device puts whole responses to the peer's Reads into the interface's queue,
 * where our keepalive may wait for seconds before the peer can even see it. Returns whether
 * that queue has not been seen empty while we have @waited.
 */
static bool is_queued_here(struct nfsrdma_conn *conn, unsigned long waited)
{
	struct nfsrdma_cm *cm = conn->cm;
	struct net_device *netdev;
	bool queued;

	if (!(conn->quirks & NFSRDMA_QUIRK_SOFTWARE) ||
	    jiffies - cm->keepalive.queue_emptied < waited)
		return false;
	rcu_read_lock();
	netdev = dev_get_by_index_rcu(conn->net, cm->id->route.addr.dev_addr.bound_dev_if);
	queued = netdev && nfsrdma_netdev_backlogged(netdev);
	rcu_read_unlock();
	if (!queued)
		conn->cm->keepalive.queue_emptied = jiffies;
	return queued;
}

/* One tick's facts. */
struct sample {
	unsigned long waited;	/* for the send queue's next completion */
	bool transferring;	/* our own Reads or Writes are in that queue */
	bool calling;		/* we await Replies */
	bool heard;		/* a message has come since the last tick */
	u32 packets;		/* or else, that many of the peer's packets */
};

static unsigned long time_waited(const struct nfsrdma_send_queue *queue)
{
	return queue->signaled ? jiffies - queue->waiting_since : 0;
}

static struct sample take_sample(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;
	struct sample sample = { .heard = READ_ONCE(conn->io->heard) };

	if (sample.heard)
		WRITE_ONCE(conn->io->heard, false);
	spin_lock(&conn->io->lock);
	sample.waited = time_waited(queue);
	sample.transferring = queue->transfers;
	sample.calling = conn->io->credits.awaited;
	spin_unlock(&conn->io->lock);

	sample.packets = count_packets(conn, !sample.heard && (sample.waited || sample.calling));
	return sample;
}

static void weigh_evidence(struct nfsrdma_conn *conn, const struct sample *sample)
{
	struct nfsrdma_keepalive *alive = &conn->cm->keepalive;
	unsigned long period = nfsrdma_keepalive_period(conn);
	/* Our own transfers would fill the interface's queue again with each retry. */
	bool queued = sample->waited && !sample->transferring &&
		      is_queued_here(conn, sample->waited);

	detect_transfer(conn, sample->packets);
	if (sample->heard || sample->packets || queued)
		alive->sign_of_life = jiffies;
	if (sample->waited < period || sample->heard || queued)
		alive->small_arrivals = 0;
	else if (sample->packets)
		alive->small_arrivals++;
}

/*
 * The only place that infers a wrong MTU. Each of the peer's keepalives shows that the one
 * before it was acknowledged. So small packets pass both ways, while ours never complete.
 */
static bool loses_large_packets(const struct nfsrdma_conn *conn)
{
	const struct nfsrdma_keepalive *alive = &conn->cm->keepalive;

	return alive->small_arrivals >= SILENT_PERIODS &&
	       jiffies - alive->sign_of_life < 2 * nfsrdma_keepalive_period(conn) &&
	       rdma_protocol_roce(conn->io->ib, conn->cm->id->port_num);
}

/* Whether the device may be getting on with chunk data in a way that we cannot see. */
static bool hides_progress(const struct nfsrdma_conn *conn, const struct sample *sample)
{
	/* An adapter sees each packet of our transfer acknowledged, and gives up by itself. */
	if (!(conn->quirks & NFSRDMA_QUIRK_SOFTWARE))
		return sample->transferring;
	/* A TCP socket takes our next request only once the data before it has drained. */
	return conn->quirks & NFSRDMA_QUIRK_COMPLETES_WHEN_QUEUED &&
	       (sample->transferring || sample->calling);
}

static void judge(struct nfsrdma_conn *conn, const struct sample *sample)
{
	unsigned long limit = SILENT_PERIODS * nfsrdma_keepalive_period(conn);
	unsigned long silence = min(sample->waited, jiffies - conn->cm->keepalive.sign_of_life);
	/* Other connections to the host wait about as long, and are answered in the end. */
	bool congested = nfsrdma_delay_explains(&conn->host->acks, sample->waited, limit);
	bool overdue = sample->waited >= LIVE_PEER_FACTOR * limit && !congested &&
		       !nfsrdma_conn_saw_transfer(conn, limit);

	if (congested || hides_progress(conn, sample))
		silence = 0;
	WRITE_ONCE(conn->cm->keepalive.silence, silence);

	if (silence >= limit || overdue)
		nfsrdma_conn_fail(conn, loses_large_packets(conn) ? NFSRDMA_LARGE_TRANSFERS :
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

/* From the notify work, while established. Returns the time until the next tick. */
unsigned long nfsrdma_keepalive_tick(struct nfsrdma_conn *conn)
{
	unsigned long period = nfsrdma_keepalive_period(conn);
	struct nfsrdma_keepalive *alive = &conn->cm->keepalive;
	bool hurried = READ_ONCE(alive->hurried);
	struct sample sample;

	/* Cleared first, so that a Call which the sample misses asks to hurry again. */
	WRITE_ONCE(alive->hurried, false);
	sample = take_sample(conn);
	weigh_evidence(conn, &sample);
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
