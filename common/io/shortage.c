// SPDX-License-Identifier: GPL-2.0
/*
 * Waiting for what a device may lack for a moment: room in a bounce pool, IOMMU addresses, MRs.
 * Other drivers share those and announce no release, so the role is told to try again.
 */
#include "io.h"

#define RETRY_DELAY		DIV_ROUND_UP(HZ, 100)
/*
 * A connection that has made no progress for this long is ended, which at least frees its Receives
 * for the others.
 */
#define SHORTAGE_TIMEOUT	(30 * HZ)

static void retry_work(struct work_struct *work)
{
	struct nfsrdma_io *io = container_of(work, struct nfsrdma_io, shortage.work.work);

	io->conn->ops->retry(io->conn);
}

void nfsrdma_shortage_init(struct nfsrdma_conn *conn)
{
	INIT_DELAYED_WORK(&conn->io->shortage.work, retry_work);
	conn->io->shortage.latest = jiffies - SHORTAGE_TIMEOUT;
}

static bool is_hopeless(struct nfsrdma_conn *conn, bool room_will_come)
{
	struct nfsrdma_shortage *shortage = &conn->io->shortage;
	s64 sends = atomic64_read(&conn->counters[NFSRDMA_SENDS]);

	lockdep_assert_held(&conn->io->lock);
	if (room_will_come || sends != shortage->sends ||
	    jiffies - shortage->latest >= SHORTAGE_TIMEOUT / 2)
		shortage->began = jiffies;
	shortage->sends = sends;
	shortage->latest = jiffies;
	return jiffies - shortage->began >= SHORTAGE_TIMEOUT;
}

/**
 * nfsrdma_retry_later - have the role's ->retry called in a moment
 * @conn: the connection, which fails after half a minute of retries with no end in sight
 *
 * For work that got -ENOBUFS, once the role has put it where ->retry will find it.
 *
 * Context: Process. The caller has entered the connection.
 */
void nfsrdma_retry_later(struct nfsrdma_conn *conn)
{
	bool room_will_come = nfsrdma_swiotlb_wait(conn->io), hopeless;

	spin_lock(&conn->io->lock);
	hopeless = is_hopeless(conn, room_will_come);
	spin_unlock(&conn->io->lock);
	if (hopeless)
		nfsrdma_io_fail(conn, NFSRDMA_NO_DEVICE_RESOURCES);
	else if (queue_delayed_work(nfsrdma_workqueue, &conn->io->shortage.work, RETRY_DELAY))
		nfsrdma_count(conn, NFSRDMA_DEVICE_STALLS, 1);
}
EXPORT_SYMBOL_GPL(nfsrdma_retry_later);
