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
	unsigned long longest;	/* It is in jiffies, and wears off as time passes after @noted. */
	unsigned long noted;
};

/*
 * One peer address. A role may embed this at the front of an object of its own: see
 * nfsrdma_conn_ops.
 */
struct nfsrdma_host {
	struct hlist_node node;
	refcount_t ref;
	/* This points to the role's nfsrdma_conn_ops, and is only compared. */
	const void *role;
	const struct net *net;		/* The pointer is only compared, and holds no reference. */
	struct sockaddr_storage address;

	/* This many unanswered attempts linger: see NFSRDMA_QUIRK_CONNECT_LINGERS. */
	atomic_t lingering;
	struct nfsrdma_delay acks;	/* The peer's adapter has taken this long to acknowledge. */
	struct nfsrdma_delay replies;	/* The peer's RPC service has taken this long to reply. */
};

/*
 * A round trip shorter than this explains no timeout. It is not recorded, which spares a write to a
 * shared cache line.
 */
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
