// SPDX-License-Identifier: GPL-2.0
/* The table of legal moves. selftests/model checks it together with the credits. */
#include <nfsrdma/state.h>

/* Nothing moves back to NFSRDMA_STATE_NEW, so an empty cell means "no move". */
static const u8 moves[NFSRDMA_STATE_COUNT][NFSRDMA_EVENT_COUNT] = {
	[NFSRDMA_STATE_NEW] = {
		[NFSRDMA_ON_CONNECT]		= NFSRDMA_STATE_RESOLVING,
		[NFSRDMA_ON_REQUEST]		= NFSRDMA_STATE_ACCEPTING,
		[NFSRDMA_ON_FAILURE]		= NFSRDMA_STATE_CLOSING,
	},
	[NFSRDMA_STATE_RESOLVING] = {
		[NFSRDMA_ON_ADDRESS]		= NFSRDMA_STATE_ROUTING,
		[NFSRDMA_ON_FAILURE]		= NFSRDMA_STATE_CLOSING,
	},
	[NFSRDMA_STATE_ROUTING] = {
		[NFSRDMA_ON_ROUTE]		= NFSRDMA_STATE_CONNECTING,
		[NFSRDMA_ON_FAILURE]		= NFSRDMA_STATE_CLOSING,
	},
	[NFSRDMA_STATE_CONNECTING] = {
		[NFSRDMA_ON_ESTABLISHED]	= NFSRDMA_STATE_ESTABLISHED,
		[NFSRDMA_ON_FAILURE]		= NFSRDMA_STATE_CLOSING,
	},
	[NFSRDMA_STATE_ACCEPTING] = {
		[NFSRDMA_ON_ESTABLISHED]	= NFSRDMA_STATE_ESTABLISHED,
		[NFSRDMA_ON_FAILURE]		= NFSRDMA_STATE_CLOSING,
	},
	[NFSRDMA_STATE_ESTABLISHED] = {
		[NFSRDMA_ON_FAILURE]		= NFSRDMA_STATE_CLOSING,
	},
	[NFSRDMA_STATE_CLOSING] = {
		[NFSRDMA_ON_RELEASED]		= NFSRDMA_STATE_CLOSED,
	},
};

/* Events come twice, late and out of order. One that has no move leaves @state as it is. */
enum nfsrdma_state nfsrdma_next_state(enum nfsrdma_state state, enum nfsrdma_event event)
{
	return moves[state][event] ?: state;
}

const char *nfsrdma_state_word(enum nfsrdma_state state)
{
	static const char *const words[NFSRDMA_STATE_COUNT] = {
		[NFSRDMA_STATE_NEW]		= "new",
		[NFSRDMA_STATE_RESOLVING]	= "resolving",
		[NFSRDMA_STATE_ROUTING]		= "routing",
		[NFSRDMA_STATE_CONNECTING]	= "connecting",
		[NFSRDMA_STATE_ACCEPTING]	= "accepting",
		[NFSRDMA_STATE_ESTABLISHED]	= "established",
		[NFSRDMA_STATE_CLOSING]		= "closing",
		[NFSRDMA_STATE_CLOSED]		= "closed",
	};

	return words[state];
}
