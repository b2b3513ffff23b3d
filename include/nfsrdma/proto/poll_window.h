/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long a thread polls for a message before it sleeps. The window adapts as that of
 * cpuidle-haltpoll does. Times are in nanoseconds.
 */
#ifndef NFSRDMA_POLL_WINDOW_H
#define NFSRDMA_POLL_WINDOW_H

#include <nfsrdma/proto/portable.h>

/*
 * Returns the next window, after a message that took @waited to come. The window doubles if a
 * longer one, within @limit, would have caught the message. If none would have, it halves, and
 * closes below a quarter of the limit.
 */
static inline u32 nfsrdma_next_poll_window(u32 window, u64 waited, u32 limit)
{
	u32 least = limit / 4;

	window = min(window, limit);
	if (waited > limit)
		return window / 2 < least ? 0 : window / 2;
	return waited > window ? clamp(2 * window, least, limit) : window;
}

#endif /* NFSRDMA_POLL_WINDOW_H */
