/* SPDX-License-Identifier: GPL-2.0 */
/* A peer's address, and what one role's connections to it share. */
#ifndef NFSRDMA_HOST_H
#define NFSRDMA_HOST_H

#include <linux/jiffies.h>
#include <linux/refcount.h>
#include <linux/socket.h>

/*
 * The longest recent round trip to a host. A wait of about that length means congestion, not
 * loss. It is only a hint, so any context reads and writes it without a lock.
 */
struct nfsrdma_delay {
	unsigned long longest;	/* less the time that has passed since */
	unsigned long noted;
};

/* A role may embed it at the front of an object of its own: see nfsrdma_conn_ops. */
struct nfsrdma_host {
	struct hlist_node node;
	refcount_t ref;
	const void *role;	/* its nfsrdma_conn_ops, only compared */
	const struct net *net;	/* only compared */
	struct sockaddr_storage address;

	atomic_t lingering;		/* attempts: see NFSRDMA_QUIRK_CONNECT_LINGERS */
	struct nfsrdma_delay acks;	/* of its adapter */
	struct nfsrdma_delay replies;	/* of its RPC service */
};

/* Quicker answers explain no timeout, and so need not write to a shared cache line. */
#define NFSRDMA_NOTABLE_DELAY	(HZ / 10)

/* Records a round trip that began at the jiffy @since and ends now. */
static inline void nfsrdma_delay_note(struct nfsrdma_delay *delay, unsigned long since)
{
	unsigned long now = jiffies, longest, age;

	if (likely(now - since < NFSRDMA_NOTABLE_DELAY))
		return;
	longest = READ_ONCE(delay->longest);
	age = min(now - READ_ONCE(delay->noted), longest);
	WRITE_ONCE(delay->longest, max(now - since, longest - age));
	WRITE_ONCE(delay->noted, now);
}

/* Whether a round trip that ended within the last @window took half of @waited or more. */
static inline bool nfsrdma_delay_explains(const struct nfsrdma_delay *delay, unsigned long waited,
					  unsigned long window)
{
	return time_before(jiffies, READ_ONCE(delay->noted) + window) &&
	       waited < 2 * READ_ONCE(delay->longest);
}

#endif /* NFSRDMA_HOST_H */
