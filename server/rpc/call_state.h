/* SPDX-License-Identifier: GPL-2.0 */
/* The states of a Call on the server. call_state.c has the table of their moves. */
#ifndef SVCRDMA_CALL_STATE_H
#define SVCRDMA_CALL_STATE_H

#include <nfsrdma/proto/portable.h>

enum svcrdma_call_state {
	CALL_FREE,
	/* The message is being checked. It may yet turn out not to be a Call for nfsd. */
	CALL_RECEIVED,

	/* Only a Call with Read chunks passes through these four. */
	CALL_AWAITS_READ_BUDGET,
	CALL_AWAITS_POSTING,		/* Its RDMA Reads wait for a thread, or for the device. */
	CALL_READING,
	CALL_FETCHED,			/* The poll that found its Reads done has yet to end. */

	/* The Call is an inline GSS Call, and waits for the RDMA Reads of earlier Calls. */
	CALL_AWAITS_EARLIER_READS,
	CALL_AWAITS_REPLY_BUDGET,
	CALL_READY,			/* The Call waits for an nfsd thread. */
	CALL_RUNNING,			/* nfsd has it, or sunrpc has deferred it. */
	CALL_ANSWERED,

	/* In these three, a Call holds only its Receive buffer, and will start again. */
	/* The Call is a resent copy of one that is still running. */
	CALL_AWAITS_ORIGINAL,
	CALL_BACKING_OFF,		/* sunrpc has deferred and discarded it more than once. */
	/* The Call waits until the connection's work item starts it again. */
	CALL_RESTARTING,

	CALL_STATE_COUNT
};

bool svcrdma_call_may_move(enum svcrdma_call_state from, enum svcrdma_call_state to);

/* Whether the client is left waiting for a Reply if a Call is freed in this @state. */
static inline bool svcrdma_call_owes_reply(enum svcrdma_call_state state)
{
	return state != CALL_FREE && state != CALL_RECEIVED && state != CALL_ANSWERED;
}

#endif /* SVCRDMA_CALL_STATE_H */
