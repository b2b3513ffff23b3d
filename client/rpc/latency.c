// SPDX-License-Identifier: GPL-2.0
/*
 * Divides the time of each answered RPC into its parts, for the transport's histograms. That reads
 * no clock, and takes no lock but xprt.queue_lock, which the delivery of a Reply holds anyway.
 */
#include "request.h"

/* The server's figures are untrusted, so they are cut down to the time that the RPC has taken. */
static u64 note_server_parts(struct nfsrdma_conn *core, struct nfsrdma_histogram *parts,
			     const struct nfsrdma_timing *timing, u64 away_us)
{
	u64 nfsd_us = min_t(u64, timing->nfsd_us, away_us);
	u64 thread_us = min_t(u64, timing->thread_us, away_us - nfsd_us);

	nfsrdma_histogram_note(&parts[NFSRDMA_PART_THREAD], thread_us);
	nfsrdma_histogram_note(&parts[NFSRDMA_PART_NFSD], nfsd_us);
	nfsrdma_count(core, NFSRDMA_THREAD_US, thread_us);
	nfsrdma_count(core, NFSRDMA_NFSD_US, nfsd_us);
	return thread_us + nfsd_us;
}

/* Without the server's figures, all but the connection's round trip counts as the server's time. */
static u64 note_server_whole(struct nfsrdma_conn *core, struct nfsrdma_histogram *parts,
			     u64 away_us)
{
	u64 server_us = away_us - min_t(u64, READ_ONCE(core->mean_round_trip_us), away_us);

	nfsrdma_histogram_note(&parts[NFSRDMA_PART_SERVER], server_us);
	return server_us;
}

/* Counts the RPC of @rqst, which @request has answered. */
void xprtrdma_latency_note(const struct xprtrdma_request *request, const struct rpc_rqst *rqst)
{
	const struct rpc_task *task = rqst->rq_task;
	u64 client_us = max_t(s64, ktime_us_delta(rqst->rq_xtime, task->tk_start), 0);
	u64 away_us = ktime_to_us(rqst->rq_rtt), server_us;
	struct xprtrdma_conn *conn = request->conn;
	struct nfsrdma_histogram *parts;

	lockdep_assert_held(conn_table_lock(conn));
	parts = conn->transport->rpc.latency.of[xprtrdma_procedure_operation(rqst)];
	server_us = request->info.timed ?
		    note_server_parts(&conn->core, parts, &request->info.timing, away_us) :
		    note_server_whole(&conn->core, parts, away_us);
	nfsrdma_histogram_note(&parts[NFSRDMA_PART_TOTAL], client_us + away_us);
	nfsrdma_histogram_note(&parts[NFSRDMA_PART_CLIENT], client_us);
	nfsrdma_histogram_note(&parts[NFSRDMA_PART_WIRE], away_us - server_us);
	nfsrdma_count(&conn->core, NFSRDMA_CALLS, 1);
	nfsrdma_count(&conn->core, NFSRDMA_LATENCY_US, away_us);
}

/* Prints the transport's histograms. The caller holds xprt.queue_lock. */
void xprtrdma_latency_show(struct seq_file *file, const struct xprtrdma_xprt *transport)
{
	for (int op = 0; op < NFSRDMA_OP_COUNT; op++)
		for (int part = 0; part < NFSRDMA_PART_COUNT; part++)
			nfsrdma_show_histogram(file, op, part,
					       &transport->rpc.latency.of[op][part]);
}
