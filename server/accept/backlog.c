// SPDX-License-Identifier: GPL-2.0
/*
 * A listener's backlog holds each new transport until an nfsd thread adopts it, or it ends.
 *
 * When the backlog or nfsd is full and another client connects, this file chooses a transport to
 * end. Refusing the newcomer instead would let whoever came first lock all others out.
 *
 * The caller holds svcrdma_accept_lock.
 */
#include "internal.h"

/*
 * A new transport is protected from being displaced for this long. A working client needs far less
 * to finish its handshake, or to present a file handle.
 */
#define GRACE		HZ
/*
 * One mount opens at most this many transports. If a source has more that no export has admitted,
 * even its new ones may be displaced.
 */
#define MAX_UNACCEPTED	16

/* The backlog takes over the caller's reference to @transport. */
void svcrdma_backlog_add(struct svcrdma_listener *listener, struct svcrdma_xprt *transport)
{
	lockdep_assert_held(&svcrdma_accept_lock);
	transport->accept.listener = listener;
	list_add_tail(&transport->accept.backlog_node, &listener->accepting);
	WRITE_ONCE(listener->backlog, listener->backlog + 1);
	transport->accept.source->waiting++;
}

/*
 * Returns whether @transport was in a backlog. If it was, the caller now has the backlog's
 * reference.
 */
bool svcrdma_backlog_remove(struct svcrdma_xprt *transport)
{
	struct svcrdma_listener *listener = transport->accept.listener;

	lockdep_assert_held(&svcrdma_accept_lock);
	if (!listener)
		return false;
	list_del(&transport->accept.backlog_node);
	WRITE_ONCE(listener->backlog, listener->backlog - 1);
	transport->accept.source->waiting--;
	transport->accept.listener = NULL;
	return true;
}

/* One of the connections of @transport is established, so this asks nfsd to adopt it. */
void svcrdma_backlog_offer(struct svcrdma_xprt *transport)
{
	struct svcrdma_listener *listener = transport->accept.listener;

	lockdep_assert_held(&svcrdma_accept_lock);
	if (!listener)
		return;
	list_move_tail(&transport->accept.backlog_node, &listener->established);
	set_bit(XPT_CONN, &listener->xprt.xpt_flags);
	svc_xprt_enqueue(&listener->xprt);
}

/*
 * Takes the oldest transport that is established and ready for nfsd out of the backlog. Returns it
 * with the backlog's reference, or NULL.
 */
struct svcrdma_xprt *svcrdma_backlog_take(struct svcrdma_listener *listener)
{
	struct svcrdma_xprt *transport = list_first_entry_or_null(&listener->established,
								  struct svcrdma_xprt,
								  accept.backlog_node);

	if (transport)
		svcrdma_backlog_remove(transport);
	if (list_empty(&listener->established))
		clear_bit(XPT_CONN, &listener->xprt.xpt_flags);
	return transport;
}

static bool is_overdue(const struct svcrdma_xprt *transport)
{
	return time_after(jiffies, transport->accept.opened + GRACE);
}

/*
 * Returns the oldest transport of the source that has the most in a backlog. The candidates are
 * @best and those in @list.
 */
static struct svcrdma_xprt *oldest_of_greediest(struct list_head *list, struct svcrdma_xprt *best)
{
	struct svcrdma_xprt *transport;

	list_for_each_entry(transport, list, accept.backlog_node)
		if (!best || transport->accept.source->waiting > best->accept.source->waiting)
			best = transport;
	return best;
}

/*
 * A full backlog gives up a transport of a source that has more than its share, or else the oldest
 * one whose handshake is overdue. When a whole cluster connects at once, neither may exist. The
 * newcomer is then refused, because otherwise no handshake would last long enough to finish.
 */
static struct svcrdma_xprt *choose_in_backlog(struct svcrdma_listener *listener,
					      const struct svcrdma_source *newcomer)
{
	struct svcrdma_xprt *victim = oldest_of_greediest(&listener->accepting, NULL);

	victim = oldest_of_greediest(&listener->established, victim);
	if (victim->accept.source->waiting > (newcomer ? newcomer->waiting : 0) + 1)
		return victim;
	victim = list_first_entry_or_null(&listener->accepting, struct svcrdma_xprt,
					  accept.backlog_node);
	return victim && is_overdue(victim) ? victim : NULL;
}

/*
 * Transports with a higher result are displaced first. The result is zero for one that an export
 * has admitted, or is likely to admit in a moment.
 */
static unsigned int suspicion(const struct svcrdma_xprt *transport)
{
	unsigned int unaccepted = transport->accept.source->unaccepted;

	return !transport->accept.accepted &&
			       (unaccepted > MAX_UNACCEPTED || is_overdue(transport)) ?
		       unaccepted :
		       0;
}

static bool goes_before(const struct svcrdma_xprt *one, const struct svcrdma_xprt *other)
{
	if (suspicion(one) != suspicion(other))
		return suspicion(one) > suspicion(other);
	return time_before(READ_ONCE(one->rpc.last_call), READ_ONCE(other->rpc.last_call));
}

/*
 * An older nfsd closes its oldest connection when it has too many, however busy that one is. So we
 * close one first: one that no export has admitted, or else the one that is idle for longest.
 */
static struct svcrdma_xprt *choose_for_nfsd(const struct net *net)
{
	struct svcrdma_xprt *transport, *victim = NULL;

	list_for_each_entry(transport, &svcrdma_open_transports, accept.open_node)
		if (transport->accept.net == net && (!victim || goes_before(transport, victim)))
			victim = transport;
	return victim;
}

/*
 * Makes room for a new transport from the source @newcomer, which is NULL if that address has no
 * connection yet. Returns the transport that has to end, NULL if there is room, or an error if the
 * newcomer has to be refused.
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
