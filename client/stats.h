/* SPDX-License-Identifier: GPL-2.0 */
/* The fields that RDMA adds to the "xprt:" line of mountstats, in their order. */
#ifndef XPRTRDMA_STATS_H
#define XPRTRDMA_STATS_H

enum xprtrdma_stat {
	STAT_READ_SEGMENTS,
	STAT_WRITE_SEGMENTS,
	STAT_REPLY_SEGMENTS,
	STAT_BYTES_OFFERED,
	STAT_BYTES_RETURNED,
	STAT_BYTES_COPIED_OUT,
	STAT_BYTES_COPIED_IN,
	STAT_BYTES_REGROWN,		/* This counter stays zero, as no buffer ever grows. */
	STAT_MARSHAL_FAILURES,
	STAT_BAD_REPLIES,
	STAT_LONG_CALLS,
	STAT_MRS_RECOVERED,
	/* This counter stays zero, as each MR has an owner until it is freed. */
	STAT_MRS_ORPHANED,
	STAT_MRS_ALLOCATED,
	STAT_LOCAL_INVALIDATIONS,
	STAT_SEND_QUEUE_FULL,
	/* This counter stays zero, as no Reply waits for its Call's Send. */
	STAT_WAITS_FOR_SEND,
	STAT_COUNT
};

#endif /* XPRTRDMA_STATS_H */
