/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a connection, in either role. */
#ifndef NFSRDMA_STATE_H
#define NFSRDMA_STATE_H

#include <nfsrdma/proto/portable.h>

/* A connection only ever moves down this list. */
enum nfsrdma_state {
	NFSRDMA_STATE_NEW,
	NFSRDMA_STATE_RESOLVING,
	NFSRDMA_STATE_ROUTING,
	NFSRDMA_STATE_CONNECTING,
	NFSRDMA_STATE_ACCEPTING,
	NFSRDMA_STATE_ESTABLISHED,
	NFSRDMA_STATE_CLOSING,
	NFSRDMA_STATE_CLOSED,
	NFSRDMA_STATE_COUNT
};

enum nfsrdma_event {
	NFSRDMA_ON_CONNECT,
	NFSRDMA_ON_ADDRESS,
	NFSRDMA_ON_ROUTE,
	NFSRDMA_ON_REQUEST,
	NFSRDMA_ON_ESTABLISHED,
	NFSRDMA_ON_FAILURE,
	NFSRDMA_ON_RELEASED,
	NFSRDMA_EVENT_COUNT
};

enum nfsrdma_state nfsrdma_next_state(enum nfsrdma_state state, enum nfsrdma_event event);
const char *nfsrdma_state_word(enum nfsrdma_state state);

#endif /* NFSRDMA_STATE_H */
