// SPDX-License-Identifier: GPL-2.0
/*
 * Each serial joins a trunk at most once, so a recorded join is worthless. Joins on different
 * paths overtake each other, which takes a sliding window, as in IPsec (RFC 4303, 3.4.3).
 */
#include <nfsrdma/proto/trunk.h>

#define WINDOW	64U

static void advance(struct nfsrdma_replay_window *window, u32 serial)
{
	u32 steps = nfsrdma_excess(serial, window->newest);

	window->seen = steps < WINDOW ? window->seen << steps : 0;
	window->newest += steps;
}

/**
 * nfsrdma_replay_window_accept - mark a join's serial as seen
 * @window: a trunk's, which the caller locks
 * @serial: from a join whose proof is right
 *
 * Context: Any.
 * Return: false if it had been seen already.
 */
bool nfsrdma_replay_window_accept(struct nfsrdma_replay_window *window, u32 serial)
{
	if (nfsrdma_replay_window_has_seen(window, serial))
		return false;
	advance(window, serial);
	window->seen |= 1ULL << (window->newest - serial);
	return true;
}
EXPORT_SYMBOL_GPL(nfsrdma_replay_window_accept);

/**
 * nfsrdma_replay_window_retire - mark the serials that a client has given up as seen
 * @window: a trunk's, which the caller locks
 * @membership: from a member of that trunk
 *
 * Otherwise whoever recorded a join that was lost on its way could still use it.
 *
 * Context: Any.
 */
void nfsrdma_replay_window_retire(struct nfsrdma_replay_window *window,
				  const struct nfsrdma_membership *membership)
{
	advance(window, membership->newest);
	for (u32 age = window->newest - membership->newest; age < WINDOW; age++)
		if (!nfsrdma_is_member(&membership->members, window->newest - age))
			window->seen |= 1ULL << age;
}
EXPORT_SYMBOL_GPL(nfsrdma_replay_window_retire);
