// SPDX-License-Identifier: GPL-2.0
/*
 * Holds each new transport of a listener, until an nfsd thread adopts it or it ends. The caller
 * holds transports_lock.
 */
#include "server.h"

/* One for all, as a connection must take it to learn whether it still has a listener. */
DEFINE_SPINLOCK(transports_lock);
LIST_HEAD(listeners);

/* Takes over the caller's reference. */
void backlog_add(struct listener *listener, struct transport *transport)
{
	lockdep_assert_held(&transports_lock);
	transport->listener = listener;
	list_add_tail(&transport->backlog_node, &listener->accepting);
	WRITE_ONCE(listener->backlog, listener->backlog + 1);
	transport->source->waiting++;
}

/* Returns whether @transport was in a backlog, whose reference the caller then has. */
bool backlog_remove(struct transport *transport)
{
	struct listener *listener = transport->listener;

	lockdep_assert_held(&transports_lock);
	if (!listener)
		return false;
	list_del(&transport->backlog_node);
	WRITE_ONCE(listener->backlog, listener->backlog - 1);
	transport->source->waiting--;
	transport->listener = NULL;
	return true;
}

/* One of its connections is established. */
void backlog_offer(struct transport *transport)
{
	struct listener *listener = transport->listener;

	lockdep_assert_held(&transports_lock);
	if (!listener)
		return;
	list_move_tail(&transport->backlog_node, &listener->established);
	set_bit(XPT_CONN, &listener->xprt.xpt_flags);
	svc_xprt_enqueue(&listener->xprt);
}

/* Returns the oldest transport that has been offered, with its reference, or NULL. */
struct transport *backlog_take(struct listener *listener)
{
	struct transport *transport = list_first_entry_or_null(&listener->established,
							       struct transport, backlog_node);

	if (transport)
		backlog_remove(transport);
	if (list_empty(&listener->established))
		clear_bit(XPT_CONN, &listener->xprt.xpt_flags);
	return transport;
}
