/* SPDX-License-Identifier: GPL-2.0 */
/* How soon a path that has failed may be tried again. Times are in nanoseconds. */
#ifndef XPRTRDMA_BACKOFF_H
#define XPRTRDMA_BACKOFF_H

#include <nfsrdma/proto/portable.h>

/* How much a connection is needed, which sets the longest pause between attempts. */
enum pm_need {
	PM_NEED_IDLE,			/* No RPC would use the connection now. */
	PM_NEED_LOAD,			/* The connection would add speed. */
	PM_NEED_URGENT,			/* RPCs have no connection that answers. */
	/* RPCs have no connection that answers, and this is the path that they should have. */
	PM_NEED_FIRST,
};

struct pm_backoff {
	u64 attempted;			/* The latest attempt started at this time. */
	u64 failed;			/* An attempt or a connection last failed at this time. */
	/* There have been this many failures since a connection last did useful work. */
	u32 failures;
	bool pending;			/* No attempt has succeeded since the latest failure. */
	/* The server refused the latest attempt, so frequent attempts cost it work. */
	bool refused;
	/* On InfiniBand, each attempt asks the subnet manager for a route. */
	bool infiniband;
	u8 jitter;

	u64 released;			/* The latest hold-down ends at this time. */
	/* This many hold-downs have come without a stable period between them. */
	u32 strikes;
};

/* The pause between urgent attempts on Ethernet, and so the life of a brief attempt. */
#define PM_URGENT_PAUSE		(500 * NSEC_PER_MSEC)

u64 xprtrdma_backoff_due(const struct pm_backoff *backoff, enum pm_need need);
u64 xprtrdma_backoff_jittered(const struct pm_backoff *backoff, u64 time);
u64 xprtrdma_backoff_take_turn(u64 now);
void xprtrdma_backoff_note_attempt(struct pm_backoff *backoff, u64 now);
void xprtrdma_backoff_note_success(struct pm_backoff *backoff);
void xprtrdma_backoff_note_failure(struct pm_backoff *backoff, bool refused, u64 now);
void xprtrdma_backoff_hold_down(struct pm_backoff *backoff, u64 now);
void xprtrdma_backoff_reset(struct pm_backoff *backoff);

#endif /* XPRTRDMA_BACKOFF_H */
