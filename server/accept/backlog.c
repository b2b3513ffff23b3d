// SPDX-License-Identifier: GPL-2.0
/*
 * Holds each new transport of a listener, until an nfsd thread adopts it or it ends. The caller
 * holds transports_lock.
 */
#include "svcrdma.h"

/* One for all, as a connection must take it to learn whether it still has a listener. */
DEFINE_SPINLOCK(svcrdma_accept_lock);
LIST_HEAD(svcrdma_listeners);

/* Takes over the caller's reference. */
void svcrdma_backlog_add(struct svcrdma_listener *listener, struct svcrdma_xprt *transport)
{
	lockdep_assert_held(&svcrdma_accept_lock);
	transport->listener = listener;
	list_add_tail(&transport->backlog_node, &listener->accepting);
	WRITE_ONCE(listener->backlog, listener->backlog + 1);
	transport->source->waiting++;
}

/* Returns whether @transport was in a backlog, whose reference the caller then has. */
bool svcrdma_backlog_remove(struct svcrdma_xprt *transport)
{
	struct svcrdma_listener *listener = transport->listener;

	lockdep_assert_held(&svcrdma_accept_lock);
	if (!listener)
		return false;
	list_del(&transport->backlog_node);
	WRITE_ONCE(listener->backlog, listener->backlog - 1);
	transport->source->waiting--;
	transport->listener = NULL;
	return true;
}

/* One of its connections is established. */
void svcrdma_backlog_offer(struct svcrdma_xprt *transport)
{
	struct svcrdma_listener *listener = transport->listener;

	lockdep_assert_held(&svcrdma_accept_lock);
	if (!listener)
		return;
	list_move_tail(&transport->backlog_node, &listener->established);
	set_bit(XPT_CONN, &listener->xprt.xpt_flags);
	svc_xprt_enqueue(&listener->xprt);
}

/* Returns the oldest transport that has been offered, with its reference, or NULL. */
struct svcrdma_xprt *svcrdma_backlog_take(struct svcrdma_listener *listener)
{
	struct svcrdma_xprt *transport =
		list_first_entry_or_null(&listener->established, struct svcrdma_xprt, backlog_node);

	if (transport)
		svcrdma_backlog_remove(transport);
	if (list_empty(&listener->established))
		clear_bit(XPT_CONN, &listener->xprt.xpt_flags);
	return transport;
}
