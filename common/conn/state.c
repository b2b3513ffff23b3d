// SPDX-License-Identifier: GPL-2.0
/* The one gate for a connection's state: it records a move and schedules the work for it. */
#include "cm.h"

/*
 * The first cause stays, unless it is only a symptom of a later one:
 *  - a flush follows from any failure;
 *  - a host whose address was removed cannot send, and hears nothing;
 *  - the peer's disconnect, or the device's fatal event, can overtake the completion that
 *    says which request was at fault.
 */
static bool explains_better(enum nfsrdma_reason new, enum nfsrdma_reason old)
{
	if (old == NFSRDMA_FLUSHED)
		return new != NFSRDMA_CLOSED;
	if (new == NFSRDMA_ADDRESS_REMOVED &&
	    (old == NFSRDMA_DEVICE_ERROR || old == NFSRDMA_PEER_SILENT))
		return true;
	if (old == NFSRDMA_PEER_CLOSED || old == NFSRDMA_DEVICE_ERROR)
		return new == NFSRDMA_PEER_DENIED || new == NFSRDMA_PEER_TRESPASSED ||
		       new == NFSRDMA_OVERSIZED;
	return !old;
}

/*
 * Schedules the work for a connection's new state. The caller holds the lock, so once a thread has
 * seen CLOSING, nothing more is scheduled.
 */
static void kick_work(struct nfsrdma_cm *cm, enum nfsrdma_state previous, enum nfsrdma_state next)
{
	lockdep_assert_held(&cm->lock);
	if (next < NFSRDMA_STATE_ESTABLISHED) {
		cm->step_began = jiffies ?: 1;
		queue_work(nfsrdma_handshake_workqueue, &cm->setup_work);
		/* The first move starts the clock for the whole handshake. */
		if (previous == NFSRDMA_STATE_NEW)
			queue_delayed_work(nfsrdma_workqueue, &cm->notify_work,
					   cm->attr.tunables.connect_timeout * HZ);
	} else if (next != NFSRDMA_STATE_CLOSED) {
		cm->was_established |= next == NFSRDMA_STATE_ESTABLISHED;
		mod_delayed_work(nfsrdma_workqueue, &cm->notify_work, 0);
	}
}

/*
 * Moves the connection's state on @event, in any context. @cause is NULL unless the event is a
 * failure.
 */
void nfsrdma_conn_move(struct nfsrdma_conn *conn, enum nfsrdma_event event,
		       const struct nfsrdma_cause *cause)
{
	enum nfsrdma_state previous, next;
	struct nfsrdma_cm *cm = conn->cm;
	unsigned long flags;

	spin_lock_irqsave(&cm->lock, flags);
	if (cause && explains_better(cause->reason, cm->cause.reason))
		cm->cause = *cause;
	previous = conn->state;
	next = nfsrdma_next_state(previous, event);
	if (next != previous) {
		WRITE_ONCE(conn->state, next);
		trace_nfsrdma_state(conn, cm->cause.reason);
		kick_work(cm, previous, next);
	}
	spin_unlock_irqrestore(&cm->lock, flags);
}

/*
 * Makes the connection's periodic work run within @delay, if the connection is established. It may
 * be called in any context.
 */
void nfsrdma_conn_tick_within(struct nfsrdma_conn *conn, unsigned long delay)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->cm->lock, flags);
	if (conn->state == NFSRDMA_STATE_ESTABLISHED)
		mod_delayed_work(nfsrdma_workqueue, &conn->cm->notify_work, delay);
	spin_unlock_irqrestore(&conn->cm->lock, flags);
}

void nfsrdma_conn_fail_with(struct nfsrdma_conn *conn, struct nfsrdma_cause cause)
{
	nfsrdma_conn_move(conn, NFSRDMA_ON_FAILURE, &cause);
}

/**
 * nfsrdma_conn_fail - end a connection, in any state and any number of times
 * @conn: the connection, whose reference the caller keeps
 * @reason: kept if it is the first
 *
 * Context: Any. It only records, and schedules the teardown.
 */
void nfsrdma_conn_fail(struct nfsrdma_conn *conn, enum nfsrdma_reason reason)
{
	nfsrdma_conn_fail_with(conn, (struct nfsrdma_cause){ .reason = reason });
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_fail);

/**
 * nfsrdma_conn_cause - ask why a connection failed
 * @conn: the connection, to which the caller has a reference
 *
 * Context: Process. Does not sleep.
 * Return: the cause, whose reason is NFSRDMA_OK if it has not.
 */
struct nfsrdma_cause nfsrdma_conn_cause(struct nfsrdma_conn *conn)
{
	struct nfsrdma_cause cause;

	spin_lock_irq(&conn->cm->lock);
	cause = conn->cm->cause;
	spin_unlock_irq(&conn->cm->lock);
	return cause;
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_cause);
