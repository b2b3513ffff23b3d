/* SPDX-License-Identifier: GPL-2.0 */
/* How soon a path that has failed may be tried again. Times are in nanoseconds. */
#ifndef XPRTRDMA_BACKOFF_H
#define XPRTRDMA_BACKOFF_H

#include <nfsrdma/proto/portable.h>

/* How much a connection is needed, which sets the longest pause between attempts. */
enum pm_need {
	PM_NEED_IDLE,			/* no RPC would use it now */
	PM_NEED_LOAD,			/* it would add speed */
	PM_NEED_URGENT,			/* RPCs have no connection that answers */
	PM_NEED_FIRST,			/* the same, and this is the path that they should have */
};

struct pm_backoff {
	u64 attempted;			/* the start of the latest attempt */
	u64 failed;			/* the latest failure, of an attempt or a connection */
	u32 failures;			/* since a connection last did useful work */
	bool pending;			/* no attempt has succeeded since the latest failure */
	/* The server was reached, so frequent attempts cost it work. */
	bool refused;
	bool infiniband;		/* each attempt asks the subnet manager for a route */
	u8 jitter;

	u64 released;			/* the end of the latest hold-down */
	u32 strikes;			/* the hold-downs without a stable period between them */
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
