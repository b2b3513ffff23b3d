/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long a thread polls for a message before it sleeps. The window adapts as that of
 * cpuidle-haltpoll does. Times are in nanoseconds.
 */
#ifndef NFSRDMA_POLL_WINDOW_H
#define NFSRDMA_POLL_WINDOW_H

#include <nfsrdma/proto/portable.h>

struct nfsrdma_poll_window {
	u32 ns;
	bool missed;		/* The latest message took longer than the limit. */
};

/*
 * Returns the next window, after a message that took @waited to come. One that came within @limit
 * opens the window to twice its wait, unless it is wider already. Each that took longer halves it,
 * and it closes below a quarter of the limit. But a single slow message leaves it alone, as most
 * jobs mix quick RPCs with a few slow ones.
 */
static inline struct nfsrdma_poll_window
nfsrdma_next_poll_window(struct nfsrdma_poll_window window, u64 waited, u32 limit)
{
	u32 least = limit / 4, ns = min(window.ns, limit);

	if (waited <= limit)
		ns = max(ns, clamp(2 * (u32)waited, least, limit));
	else if (window.missed)
		ns = ns / 2 < least ? 0 : ns / 2;
	return (struct nfsrdma_poll_window){ ns, waited > limit };
}

#endif /* NFSRDMA_POLL_WINDOW_H */
