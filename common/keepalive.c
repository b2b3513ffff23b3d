// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a dead peer from a slow one.
 *
 * A peer is suspect while the send queue waits for a completion. When nothing has been heard,
 * a keepalive Write gives it one to wait for. But a completion can be late behind other data,
 * so the peer counts as dead only if nothing else shows that it lives, or explains the wait.
 */
#include <linux/sched/mm.h>
#include <net/sch_generic.h>

#include "core.h"

/* With the period that may pass before a keepalive is sent, these make the peer timeout. */
#define SILENT_PERIODS		4
/* How many times as long a live peer may take for one completion. */
#define LIVE_PEER_FACTOR	6
/* Ticks in a period, while RPCs are under way. */
#define BUSY_TICKS		4

#define PSN_MASK		GENMASK(23, 0)
/* More packets than keepalives account for: this many, in each span of this length. */
#define TRANSFER_PACKETS	6
#define TRANSFER_SPAN		(2 * HZ)

/*
 * An RDMA Write of no bytes needs no key, takes no credit, and wakes nobody. Soft-iWARP
 * completes it unacknowledged, and leaves finding a dead peer to TCP. A Read would do
 * better, but soft-iWARP ends the connection if an empty one finds it busy sending.
 */
struct nfsrdma_probe {
	struct nfsrdma_work work;
	struct ib_rdma_wr wr;
	atomic_t busy;
};

int nfsrdma_keepalive_create(struct nfsrdma_conn *conn)
{
	conn->keepalive = (struct nfsrdma_keepalive){
		.probe = kzalloc(sizeof(struct nfsrdma_probe), nfsrdma_gfp(conn)),
		.probe_due = jiffies + nfsrdma_keepalive_period(conn),
		.sign_of_life = jiffies,
		.queue_emptied = jiffies,
		.transfer_seen = jiffies - MAX_JIFFY_OFFSET / 2,
	};
	return conn->keepalive.probe ? 0 : -ENOMEM;
}

static void probe_done(struct nfsrdma_conn *conn, struct nfsrdma_work *work, bool ok)
{
	atomic_set_release(&conn->keepalive.probe->busy, false);
}

/*
 * Its completion also frees the buffers of all the unsignalled Sends before it. It must
 * never follow an unfinished Read: asked for a Read again after an empty request,
 * Soft-RoCE warns and fails the queue pair.
 */
void nfsrdma_probe(struct nfsrdma_conn *conn)
{
	struct nfsrdma_probe *probe = conn->keepalive.probe;

	if (atomic_xchg(&probe->busy, true))
		return;

	probe->wr = (struct ib_rdma_wr){ .wr.opcode = IB_WR_RDMA_WRITE };
	probe->work = (struct nfsrdma_work){
		.first = &probe->wr.wr,
		.count = 1,
		.urgent = true,
		.done = probe_done,
	};
	if (!nfsrdma_submit_if_idle(conn, &probe->work))
		atomic_set_release(&probe->busy, false);
}

/* On iWARP, the end that connected must be the first to send (RFC 5044, section 7.1.2). */
static bool may_probe(const struct nfsrdma_conn *conn)
{
	return !conn->limits.iwarp || conn->ops->role == NFSRDMA_CLIENT ||
	       READ_ONCE(conn->ever_heard);
}

/*
 * The peer's RDMA Reads and Writes complete nothing here, but they advance the packet
 * sequence number that our queue pair expects. Returns by how much since the last tick.
 * Asking may take a firmware command, so it is done only while something is overdue.
 */
static u32 count_packets(struct nfsrdma_conn *conn, bool overdue)
{
	struct nfsrdma_keepalive *alive = &conn->keepalive;
	bool counted = alive->counting;
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr = {};
	unsigned int noio;
	u32 packets;

	alive->counting = overdue && !conn->limits.iwarp;
	if (!alive->counting)
		return 0;

	noio = memalloc_noio_save();
	alive->counting = !ib_query_qp(conn->qp, &attr, IB_QP_RQ_PSN, &init_attr);
	memalloc_noio_restore(noio);
	packets = (attr.rq_psn - alive->psn) & PSN_MASK;
	alive->psn = attr.rq_psn;
	if (counted && alive->counting)
		return packets;

	alive->packets = 0;
	alive->counted_since = jiffies;
	return 0;
}

static void look_for_transfer(struct nfsrdma_keepalive *alive, u32 packets)
{
	unsigned long span = jiffies - alive->counted_since;

	alive->packets += packets;
	if (span < TRANSFER_SPAN)
		return;
	if (alive->packets >= TRANSFER_PACKETS * span / TRANSFER_SPAN)
		WRITE_ONCE(alive->transfer_seen, jiffies);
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
	struct net_device *netdev;
	bool queued;

	if (!conn->limits.software || jiffies - conn->keepalive.queue_emptied < waited)
		return false;
	rcu_read_lock();
	netdev = dev_get_by_index_rcu(conn->net, conn->id->route.addr.dev_addr.bound_dev_if);
	queued = netdev && !qdisc_all_tx_empty(netdev);
	rcu_read_unlock();
	if (!queued)
		conn->keepalive.queue_emptied = jiffies;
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
	return queue->signalled ? jiffies - queue->waiting_since : 0;
}

static struct sample take_sample(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;
	struct sample sample = { .heard = READ_ONCE(conn->heard) };

	if (sample.heard)
		WRITE_ONCE(conn->heard, false);
	spin_lock(&conn->lock);
	sample.waited = time_waited(queue);
	sample.transferring = queue->transfers;
	sample.calling = conn->credits.awaited;
	spin_unlock(&conn->lock);

	sample.packets = count_packets(conn, !sample.heard && (sample.waited || sample.calling));
	return sample;
}

static void weigh_evidence(struct nfsrdma_conn *conn, const struct sample *sample)
{
	struct nfsrdma_keepalive *alive = &conn->keepalive;
	unsigned long period = nfsrdma_keepalive_period(conn);
	/* Our own transfers would fill the interface's queue again with each retry. */
	bool queued = sample->waited && !sample->transferring && is_queued_here(conn, sample->waited);

	look_for_transfer(alive, sample->packets);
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
	const struct nfsrdma_keepalive *alive = &conn->keepalive;

	return alive->small_arrivals >= SILENT_PERIODS &&
	       jiffies - alive->sign_of_life < 2 * nfsrdma_keepalive_period(conn) &&
	       rdma_protocol_roce(conn->ib, conn->id->port_num);
}

/* Whether the device may be getting on with chunk data in a way that we cannot see. */
static bool hides_progress(const struct nfsrdma_conn *conn, const struct sample *sample)
{
	/* An adapter sees each packet of our transfer acknowledged, and gives up by itself. */
	if (!conn->limits.software)
		return sample->transferring;
	/* Soft-iWARP's one stream takes our work only after the data that is before it. */
	return conn->limits.iwarp && (sample->transferring || sample->calling);
}

static void judge(struct nfsrdma_conn *conn, const struct sample *sample)
{
	unsigned long limit = SILENT_PERIODS * nfsrdma_keepalive_period(conn);
	unsigned long silence = min(sample->waited, jiffies - conn->keepalive.sign_of_life);
	/* Other connections to the host wait about as long, and are answered in the end. */
	bool congested = nfsrdma_delay_explains(&conn->host->acks, sample->waited, limit);
	bool overdue = sample->waited >= LIVE_PEER_FACTOR * limit && !congested &&
		       !nfsrdma_conn_saw_transfer(conn, limit);

	if (congested || hides_progress(conn, sample))
		silence = 0;
	WRITE_ONCE(conn->keepalive.silence, silence);

	if (silence >= limit || overdue)
		nfsrdma_conn_fail(conn, loses_large_packets(conn) ? NFSRDMA_LARGE_TRANSFERS :
								    NFSRDMA_PEER_SILENT);
}

/* For how long the peer has owed us a completion with nothing to excuse it. Process context. */
unsigned long nfsrdma_conn_silence(struct nfsrdma_conn *conn)
{
	unsigned long waited;

	spin_lock(&conn->lock);
	waited = time_waited(&conn->send_queue);
	spin_unlock(&conn->lock);
	return min(waited, READ_ONCE(conn->keepalive.silence));
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_silence);

/* From the watch, while established. Returns the time until the next tick. */
unsigned long nfsrdma_keepalive_tick(struct nfsrdma_conn *conn)
{
	unsigned long period = nfsrdma_keepalive_period(conn);
	struct nfsrdma_keepalive *alive = &conn->keepalive;
	struct sample sample = take_sample(conn);

	weigh_evidence(conn, &sample);
	judge(conn, &sample);

	if (sample.heard) {
		alive->probe_due = jiffies + period;
	} else if (sample.calling || time_after_eq(jiffies, alive->probe_due)) {
		if (may_probe(conn))
			nfsrdma_probe(conn);
		alive->probe_due = jiffies + period;
	}

	if (sample.heard || sample.calling || sample.waited)
		return period / BUSY_TICKS;
	return clamp_t(long, alive->probe_due - jiffies, 1, period);
}
