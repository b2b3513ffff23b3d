// SPDX-License-Identifier: GPL-2.0
/*
 * The signs of a peer's life that only a device with NFSRDMA_QUIRK_SOFTWARE needs.
 *
 * An adapter takes turns between its queue pairs, so a keepalive Write is acknowledged however slow
 * the link is, and it gives up on a lost packet by itself. A software device's packets wait in one
 * queue with all others, and it may retry for ever. Querying its queue pair costs next to nothing,
 * whereas on an adapter that may be a firmware command.
 */
#include <nfsrdma/internals.h>

#include "cm.h"

#define PSN_MASK		GENMASK(23, 0)
/*
 * If this many packets come within the span below, they are more than keepalives, and so show a
 * transfer.
 */
#define TRANSFER_PACKETS	6
#define TRANSFER_SPAN		(2 * HZ)

/*
 * The peer's RDMA Reads and Writes complete nothing here, but they advance the packet
 * sequence number that our queue pair expects. Returns by how much since the last tick.
 * They are counted only while something is @overdue.
 */
static u32 count_packets(struct nfsrdma_conn *conn, bool overdue)
{
	struct nfsrdma_software *seen = &conn->cm->software;
	bool counted = seen->counting;
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr = {};
	u32 packets;

	seen->counting = overdue && !conn->iwarp;
	if (!seen->counting)
		return 0;

	seen->counting = !ib_query_qp(conn->io->qp, &attr, IB_QP_RQ_PSN, &init_attr);
	packets = (attr.rq_psn - seen->psn) & PSN_MASK;
	seen->psn = attr.rq_psn;
	if (counted && seen->counting)
		return packets;

	seen->packets = 0;
	seen->counted_since = jiffies;
	return 0;
}

/* Notes that the peer is reading or writing our memory, if that many packets came. */
static void detect_transfer(struct nfsrdma_conn *conn, u32 packets)
{
	struct nfsrdma_software *seen = &conn->cm->software;
	unsigned long span = jiffies - seen->counted_since;

	seen->packets += packets;
	if (span < TRANSFER_SPAN)
		return;
	if (seen->packets >= TRANSFER_PACKETS * span / TRANSFER_SPAN)
		WRITE_ONCE(conn->transfer_seen, jiffies);
	seen->packets = 0;
	seen->counted_since = jiffies;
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

	if (jiffies - cm->software.queue_emptied < waited)
		return false;
	rcu_read_lock();
	netdev = dev_get_by_index_rcu(conn->net, cm->id->route.addr.dev_addr.bound_dev_if);
	queued = netdev && nfsrdma_netdev_backlogged(netdev);
	rcu_read_unlock();
	if (!queued)
		cm->software.queue_emptied = jiffies;
	return queued;
}

/*
 * Whether only small packets get through. Each of the peer's keepalives shows that its previous one
 * was acknowledged. So small packets pass both ways while our own requests never complete, which is
 * what a wrong MTU does.
 */
static bool loses_large_packets(const struct nfsrdma_conn *conn)
{
	return conn->cm->software.small_arrivals >= NFSRDMA_SILENT_PERIODS &&
	       jiffies - conn->cm->keepalive.sign_of_life < 2 * nfsrdma_keepalive_period(conn) &&
	       rdma_protocol_roce(conn->io->ib, conn->cm->id->port_num);
}

/*
 * Corrects @sample, which says whether the peer is slow or dead, for a software device. The caller
 * has judged as it would on a real adapter.
 */
void nfsrdma_software_weigh(struct nfsrdma_conn *conn, struct nfsrdma_sample *sample)
{
	u32 packets = count_packets(conn, !sample->heard && (sample->waited || sample->calling));
	struct nfsrdma_software *seen = &conn->cm->software;
	/*
	 * While we have a transfer of our own, a full interface queue proves nothing, as each retry
	 * would fill it again.
	 */
	bool queued = sample->waited && !sample->transferring &&
		      is_queued_here(conn, sample->waited);

	detect_transfer(conn, packets);
	if (sample->waited < nfsrdma_keepalive_period(conn) || queued)
		seen->small_arrivals = 0;
	else if (packets)
		seen->small_arrivals++;

	sample->peer_lives |= packets || queued;
	sample->loses_large_packets = loses_large_packets(conn);
	/*
	 * Over TCP no progress can be seen, as the socket takes our next request only once the data
	 * before it has drained.
	 */
	sample->progress_hidden = conn->quirks & NFSRDMA_QUIRK_COMPLETES_WHEN_QUEUED &&
				  (sample->transferring || sample->calling);
}
