// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's state and lifetime.
 *
 * Events only move the state and schedule one of three works. The setup work takes
 * the handshake a step further, and may block in a driver. The watch keeps the
 * deadlines and tells the role. The close work, which the watch starts, tears down.
 */
#include <linux/module.h>

#include "core.h"
#include "trace.h"

#define FAULT_LINES	3

/* The caller gets one reference, and must go on to connect or to accept. */
void nfsrdma_conn_init(struct nfsrdma_conn *conn, const struct nfsrdma_conn_ops *ops,
		       struct net *net, const struct nfsrdma_tunables *tunables)
{
	__module_get(ops->owner);
	conn->ops = ops;
	conn->net = get_net(net);
	conn->tunables = *tunables;
	conn->born = jiffies;

	spin_lock_init(&conn->state_lock);
	spin_lock_init(&conn->lock);
	INIT_LIST_HEAD(&conn->send_queue.parked);
	INIT_LIST_HEAD(&conn->buffers);
	INIT_LIST_HEAD(&conn->pools);
	nfsrdma_pool_init(&conn->recvs, conn, &nfsrdma_recv_type);
	nfsrdma_pool_init(&conn->messages, conn, &nfsrdma_message_type);
	nfsrdma_pool_init(&conn->maps, conn, &nfsrdma_map_type);
	nfsrdma_pool_init(&conn->mrs, conn, &nfsrdma_mr_type);

	kref_init(&conn->ref);
	refcount_set(&conn->users, 1);
	init_waitqueue_head(&conn->closing);
	INIT_WORK(&conn->setup_work, nfsrdma_setup_work);
	INIT_DELAYED_WORK(&conn->watch_work, nfsrdma_watch_work);
	INIT_WORK(&conn->close_work, nfsrdma_close_work);

	conn->record.show = nfsrdma_show_conn;
	ratelimit_state_init(&conn->fault_limit, DEFAULT_RATELIMIT_INTERVAL, FAULT_LINES);
	ratelimit_set_flags(&conn->fault_limit, RATELIMIT_MSG_ON_RELEASE);

	/* The close work drops this one. */
	nfsrdma_conn_get(conn);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_init);

static void free_conn(struct kref *ref)
{
	struct nfsrdma_conn *conn = container_of(ref, struct nfsrdma_conn, ref);
	struct module *owner = conn->ops->owner;

	nfsrdma_host_detach(conn);
	conn->ops->free(conn);
	module_put(owner);
}

void nfsrdma_conn_put(struct nfsrdma_conn *conn)
{
	kref_put(&conn->ref, free_conn);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_put);

/* Scheduling under the lock means that once CLOSING is seen, nothing more is scheduled. */
static bool move_locked(struct nfsrdma_conn *conn, enum nfsrdma_event event)
{
	enum nfsrdma_state next = nfsrdma_next_state(conn->state, event);

	lockdep_assert_held(&conn->state_lock);
	if (next == conn->state)
		return false;
	WRITE_ONCE(conn->state, next);
	trace_nfsrdma_state(conn);

	switch (next) {
	case NFSRDMA_STATE_RESOLVING:
	case NFSRDMA_STATE_ROUTING:
	case NFSRDMA_STATE_CONNECTING:
	case NFSRDMA_STATE_ACCEPTING:
		queue_work(nfsrdma_handshake_workqueue, &conn->setup_work);
		break;
	case NFSRDMA_STATE_ESTABLISHED:
		conn->was_established = true;
		fallthrough;
	case NFSRDMA_STATE_CLOSING:
		mod_delayed_work(nfsrdma_workqueue, &conn->watch_work, 0);
		break;
	default:
		break;
	}
	return true;
}

/* Any context. */
void nfsrdma_conn_move(struct nfsrdma_conn *conn, enum nfsrdma_event event)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->state_lock, flags);
	move_locked(conn, event);
	spin_unlock_irqrestore(&conn->state_lock, flags);
}

/* The first move, which also starts the clock. */
void nfsrdma_conn_start(struct nfsrdma_conn *conn, enum nfsrdma_event event)
{
	if (nfsrdma_status_add(conn->net, &conn->record) || nfsrdma_host_attach(conn)) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		return;
	}

	spin_lock_irq(&conn->state_lock);
	if (move_locked(conn, event))
		queue_delayed_work(nfsrdma_workqueue, &conn->watch_work,
				   conn->tunables.connect_timeout * HZ);
	spin_unlock_irq(&conn->state_lock);
}

/*
 * A flush is only a symptom. A peer's farewell, or a device's report of a fatal error,
 * can overtake the completion that says what the error was. A host that has lost its address
 * cannot send, and hears nothing.
 */
static bool explains_better(const struct nfsrdma_cause *new, const struct nfsrdma_cause *old)
{
	if (old->reason == NFSRDMA_FLUSHED)
		return new->reason != NFSRDMA_CLOSED;
	if (new->reason == NFSRDMA_ADDRESS_REMOVED &&
	    (old->reason == NFSRDMA_DEVICE_ERROR || old->reason == NFSRDMA_PEER_SILENT))
		return true;
	if (old->reason == NFSRDMA_PEER_CLOSED || old->reason == NFSRDMA_DEVICE_ERROR)
		return new->reason == NFSRDMA_PEER_DENIED || new->reason == NFSRDMA_PEER_TRESPASSED ||
		       new->reason == NFSRDMA_OVERSIZED;
	return !old->reason;
}

/* Any context. The first true cause wins. */
void nfsrdma_conn_fail_with(struct nfsrdma_conn *conn, struct nfsrdma_cause cause)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->state_lock, flags);
	if (explains_better(&cause, &conn->cause))
		conn->cause = cause;
	move_locked(conn, NFSRDMA_ON_FAILURE);
	spin_unlock_irqrestore(&conn->state_lock, flags);
}

/* The one way to end a connection, in any state, from any context, any number of times. */
void nfsrdma_conn_fail(struct nfsrdma_conn *conn, enum nfsrdma_reason reason)
{
	nfsrdma_conn_fail_with(conn, (struct nfsrdma_cause){ .reason = reason });
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_fail);

struct nfsrdma_cause nfsrdma_conn_cause(struct nfsrdma_conn *conn)
{
	struct nfsrdma_cause cause;

	spin_lock_irq(&conn->state_lock);
	cause = conn->cause;
	spin_unlock_irq(&conn->state_lock);
	return cause;
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_cause);
