// SPDX-License-Identifier: GPL-2.0
/* What the code around the state table relies on. */
#include <nfsrdma/proto/state.h>

#include "unit.h"

TEST(states_only_advance_and_a_repeated_event_does_nothing)
{
	for (enum nfsrdma_state state = 0; state < NFSRDMA_STATE_COUNT; state++) {
		for (enum nfsrdma_event event = 0; event < NFSRDMA_EVENT_COUNT; event++) {
			enum nfsrdma_state next = nfsrdma_next_state(state, event);

			CHECK(next >= state && next < NFSRDMA_STATE_COUNT);
			CHECK(nfsrdma_next_state(next, event) == next);
		}
	}
}

TEST(only_a_failure_and_then_a_release_close_a_connection)
{
	for (enum nfsrdma_state state = 0; state < NFSRDMA_STATE_CLOSED; state++) {
		bool closing = state == NFSRDMA_STATE_CLOSING;

		for (enum nfsrdma_event event = 0; event < NFSRDMA_EVENT_COUNT; event++) {
			enum nfsrdma_state next = nfsrdma_next_state(state, event);
			bool released = closing && event == NFSRDMA_ON_RELEASED;

			CHECK((next == NFSRDMA_STATE_CLOSED) == released);
			CHECK((next >= NFSRDMA_STATE_CLOSING) ==
			      (closing || event == NFSRDMA_ON_FAILURE));
		}
	}
}

/* At each step, no other event but a failure has any effect. */
static void check_path(const enum nfsrdma_event *path, u32 count)
{
	enum nfsrdma_state state = nfsrdma_next_state(NFSRDMA_STATE_NEW, path[0]);

	for (u32 step = 1; step < count; step++) {
		for (enum nfsrdma_event event = 0; event < NFSRDMA_EVENT_COUNT; event++)
			CHECK((nfsrdma_next_state(state, event) != state) ==
			      (event == path[step] || event == NFSRDMA_ON_FAILURE));
		state = nfsrdma_next_state(state, path[step]);
	}
	CHECK(state == NFSRDMA_STATE_ESTABLISHED);
}

TEST(each_role_has_one_way_to_connect)
{
	static const enum nfsrdma_event client[] = {
		NFSRDMA_ON_CONNECT, NFSRDMA_ON_ADDRESS, NFSRDMA_ON_ROUTE, NFSRDMA_ON_ESTABLISHED,
	};
	static const enum nfsrdma_event server[] = { NFSRDMA_ON_REQUEST, NFSRDMA_ON_ESTABLISHED };

	check_path(client, ARRAY_SIZE(client));
	check_path(server, ARRAY_SIZE(server));
}
