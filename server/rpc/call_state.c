// SPDX-License-Identifier: GPL-2.0
/* The legal moves of a Call. Besides these, teardown may free a Call in any state. */
#include "call_state.h"

#define TO(state)	(1U << CALL_##state)

/* A Call that has all its data goes to nfsd, once there is room for its Reply. */
#define OFFER		(TO(AWAITS_REPLY_BUDGET) | TO(READY))
/* A Call starts by fetching its Read chunks, if it has any. */
#define START		(TO(AWAITS_READ_BUDGET) | TO(AWAITS_POSTING) | \
			 TO(AWAITS_EARLIER_READS) | OFFER)

static const u16 moves[CALL_STATE_COUNT] = {
	[CALL_FREE]			= TO(RECEIVED),
	[CALL_RECEIVED]			= START,
	[CALL_AWAITS_READ_BUDGET]	= TO(AWAITS_POSTING),
	[CALL_AWAITS_POSTING]		= TO(READING),
	[CALL_READING]			= TO(FETCHED),
	[CALL_FETCHED]			= OFFER | TO(ANSWERED),
	[CALL_AWAITS_EARLIER_READS]	= OFFER,
	[CALL_AWAITS_REPLY_BUDGET]	= TO(READY),
	[CALL_READY]			= TO(RUNNING) | TO(AWAITS_ORIGINAL) | TO(RESTARTING),
	[CALL_RUNNING]			= TO(ANSWERED) | TO(BACKING_OFF) | TO(RESTARTING),
	[CALL_AWAITS_ORIGINAL]		= TO(RESTARTING),
	[CALL_BACKING_OFF]		= TO(RESTARTING),
	[CALL_RESTARTING]		= START,
};

bool svcrdma_call_may_move(enum svcrdma_call_state from, enum svcrdma_call_state to)
{
	return to == CALL_FREE ? from != CALL_FREE : moves[from] >> to & 1;
}
