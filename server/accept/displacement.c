// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the transport that ends when the server is full and another client connects. Refusing
 * the newcomer instead would let whoever came first lock all others out. The caller holds
 * transports_lock.
 */
#include "svcrdma.h"

/*
 * A working client needs far less than this to finish its handshake, or to present a file handle.
 */
#define GRACE		HZ
/* A source that has more unaccepted transports than one mount can open gets no grace for them. */
#define MAX_UNACCEPTED	16

static bool is_overdue(const struct svcrdma_xprt *transport)
{
	return time_after(jiffies, transport->opened + GRACE);
}

/* Of @list and @best, returns the oldest transport of the source that has the most waiting. */
static struct svcrdma_xprt *oldest_of_greediest(struct list_head *list, struct svcrdma_xprt *best)
{
	struct svcrdma_xprt *transport;

	list_for_each_entry(transport, list, backlog_node)
		if (!best || transport->source->waiting > best->source->waiting)
			best = transport;
	return best;
}

/*
 * A full backlog gives up a transport of a source that has more than its share, or else its
 * oldest half-open one. When a whole cluster connects at once, neither may exist. Then the
 * newcomer has to wait, or no handshake would last long enough to finish.
 */
static struct svcrdma_xprt *choose_in_backlog(struct svcrdma_listener *listener,
					      const struct svcrdma_source *newcomer)
{
	struct svcrdma_xprt *victim = oldest_of_greediest(&listener->accepting, NULL);

	victim = oldest_of_greediest(&listener->established, victim);
	if (victim->source->waiting > (newcomer ? newcomer->waiting : 0) + 1)
		return victim;
	victim = list_first_entry_or_null(&listener->accepting, struct svcrdma_xprt, backlog_node);
	return victim && is_overdue(victim) ? victim : NULL;
}

/* Zero for a transport that nfsd has accepted, or is likely to accept in a moment. */
static unsigned int suspicion(const struct svcrdma_xprt *transport)
{
	unsigned int unaccepted = transport->source->unaccepted;

	return !transport->accepted && (unaccepted > MAX_UNACCEPTED || is_overdue(transport)) ?
	       unaccepted : 0;
}

static bool goes_before(const struct svcrdma_xprt *one, const struct svcrdma_xprt *other)
{
	if (suspicion(one) != suspicion(other))
		return suspicion(one) > suspicion(other);
	return time_before(READ_ONCE(one->last_call), READ_ONCE(other->last_call));
}

/*
 * An older nfsd closes its oldest connection when it has too many, however busy that one is. So we
 * close one first: one that no export has admitted, or else the one that is idle for longest.
 */
static struct svcrdma_xprt *choose_for_nfsd(const struct net *net)
{
	struct svcrdma_xprt *transport, *victim = NULL;

	list_for_each_entry(transport, &svcrdma_open_transports, open_node)
		if (transport->net == net && (!victim || goes_before(transport, victim)))
			victim = transport;
	return victim;
}

/*
 * For a new transport, whose source is NULL if that has no other. Returns the transport that has to
 * end for it, NULL if there is room, or an error if it has to be refused.
 */
struct svcrdma_xprt *svcrdma_backlog_choose_victim(struct svcrdma_listener *listener,
						   const struct svcrdma_source *newcomer)
{
	if (listener->backlog >= NFSRDMA_LISTEN_BACKLOG)
		return choose_in_backlog(listener, newcomer) ?: ERR_PTR(-EBUSY);
	if (nfsrdma_nfsd_is_full(listener->xprt.xpt_server, listener->backlog))
		return choose_for_nfsd(listener->xprt.xpt_net);
	return NULL;
}
