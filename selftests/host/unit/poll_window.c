// SPDX-License-Identifier: GPL-2.0
/* For how long a thread polls, after the messages that have come. */
#include <nfsrdma/proto/poll_window.h>

#include "unit.h"

#define LIMIT	50000

static struct nfsrdma_poll_window after_random_messages(void)
{
	struct nfsrdma_poll_window window = {};

	for (u32 count = between(0, 20); count; count--) {
		window = nfsrdma_next_poll_window(window, edgy(0, 2 * LIMIT), LIMIT);
		CHECK(window.ns <= LIMIT);
	}
	return window;
}

TEST(a_quick_message_opens_the_poll_window_for_its_like)
{
	for (int round = 0; round < 10000; round++) {
		u32 waited = edgy(0, LIMIT);
		struct nfsrdma_poll_window window;

		window = nfsrdma_next_poll_window(after_random_messages(), waited, LIMIT);
		CHECK(window.ns && window.ns >= waited);
		CHECK(nfsrdma_next_poll_window(window, LIMIT + 1, LIMIT).ns == window.ns);
	}
}

TEST(four_slow_messages_or_a_limit_of_zero_close_the_poll_window)
{
	for (int round = 0; round < 10000; round++) {
		struct nfsrdma_poll_window window = after_random_messages();

		CHECK(!nfsrdma_next_poll_window(window, edgy(0, LIMIT), 0).ns);
		for (int i = 0; i < 4; i++)
			window = nfsrdma_next_poll_window(window, LIMIT + 1 + (random_bits() >> 1),
							  LIMIT);
		CHECK(!window.ns);
	}
}
