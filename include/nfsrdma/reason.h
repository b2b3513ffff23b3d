/* SPDX-License-Identifier: GPL-2.0 */
/* Why a connection was refused, failed or ended. */
#ifndef NFSRDMA_REASON_H
#define NFSRDMA_REASON_H

#include <nfsrdma/portable.h>

/* A server sends these numbers when it refuses a client, so add new ones at the end. */
enum nfsrdma_reason {
	NFSRDMA_OK,
	NFSRDMA_CLOSED,
	NFSRDMA_PEER_CLOSED,

	NFSRDMA_NO_DEVICE,
	NFSRDMA_NO_ROUTE,
	NFSRDMA_NO_HOST,
	NFSRDMA_NO_LISTENER,
	NFSRDMA_NO_ANSWER,
	NFSRDMA_REJECTED,
	NFSRDMA_SERVER_FULL,
	NFSRDMA_PATH_MTU,

	NFSRDMA_NO_FAST_REGISTRATION,
	NFSRDMA_SHORT_REGISTRATION,
	NFSRDMA_SHALLOW_QUEUES,
	NFSRDMA_NO_SGES,
	NFSRDMA_NO_READS,
	NFSRDMA_PEER_NO_READS,
	NFSRDMA_NO_QUEUE_PAIR,

	NFSRDMA_PEER_SILENT,
	NFSRDMA_LARGE_TRANSFERS,
	NFSRDMA_PEER_NO_RECEIVE,
	NFSRDMA_PEER_DENIED,
	NFSRDMA_PEER_TRESPASSED,
	NFSRDMA_OVERSIZED,
	NFSRDMA_OVERRUN,
	NFSRDMA_WRONG_KEY,
	NFSRDMA_CALL_LOST,
	NFSRDMA_NO_MEMORY,
	NFSRDMA_DEVICE_REMOVED,
	NFSRDMA_ADDRESS_CHANGED,
	NFSRDMA_DEVICE_ERROR,
	NFSRDMA_FLUSHED,

	NFSRDMA_PORT_TAKEN,
	NFSRDMA_CALL_DROPPED,
	NFSRDMA_ADDRESS_REMOVED,
	NFSRDMA_STALE,

	NFSRDMA_REASON_COUNT
};

struct nfsrdma_explanation {
	const char *word;	/* for programs; never changes */
	const char *cause;
	const char *cure;	/* NULL where there is nothing to do */
};

const struct nfsrdma_explanation *nfsrdma_explain(enum nfsrdma_reason reason);

#endif /* NFSRDMA_REASON_H */
