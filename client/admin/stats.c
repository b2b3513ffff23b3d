// SPDX-License-Identifier: GPL-2.0
/* The "xprt: rdma" line of mountstats. Monitoring counts on exactly these 27 fields. */
#include <linux/seq_file.h>

#include "admin.h"

/*
 * Returns a statistic that the core counts for each connection, and that a transport sums. Any
 * other statistic is zero here.
 */
static u64 conn_stat(struct xprtrdma_conn *conn, enum xprtrdma_stat stat)
{
	static const enum nfsrdma_counter counters[STAT_COUNT] = {
		[STAT_LONG_CALLS]		= NFSRDMA_LONG_CALLS,
		[STAT_MRS_ALLOCATED]		= NFSRDMA_MRS_ALLOCATED,
		[STAT_LOCAL_INVALIDATIONS]	= NFSRDMA_LOCAL_INVALIDATIONS,
		[STAT_SEND_QUEUE_FULL]		= NFSRDMA_SEND_QUEUE_STALLS,
	};

	return counters[stat] ? atomic64_read(&conn->core.counters[counters[stat]]) : 0;
}

/*
 * Adds a connection's counts to its transport's sums, as the connection ends. The caller holds
 * xprt.queue_lock.
 */
void xprtrdma_stats_absorb(struct xprtrdma_xprt *transport, struct xprtrdma_conn *conn)
{
	lockdep_assert_held(&transport->xprt.queue_lock);
	for (int stat = 0; stat < STAT_COUNT; stat++)
		transport_count(transport, stat, conn_stat(conn, stat));
}

void xprtrdma_stats_print(struct rpc_xprt *xprt, struct seq_file *file)
{
	unsigned long idle = xprt_connected(xprt) ? jiffies - xprt->last_used : 0;
	struct xprtrdma_xprt *transport = to_transport(xprt);
	struct xprtrdma_conn *conn;

	seq_printf(file, "\txprt:\trdma 0 %lu %lu %lu %lu %lu %lu %lu %llu %llu",
		   xprt->stat.bind_count, xprt->stat.connect_count, xprt->stat.connect_time / HZ,
		   idle / HZ, xprt->stat.sends, xprt->stat.recvs, xprt->stat.bad_xids,
		   xprt->stat.req_u, xprt->stat.bklog_u);

	spin_lock(&xprt->queue_lock);
	for (int stat = 0; stat < STAT_COUNT; stat++) {
		u64 sum = atomic64_read(&transport->stats[stat]);

		list_for_each_entry(conn, &transport->conns, node)
			sum += conn_stat(conn, stat);
		seq_printf(file, " %llu", sum);
	}
	spin_unlock(&xprt->queue_lock);
	seq_putc(file, '\n');
}
