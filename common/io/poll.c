// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the completion handlers, one batch at a time for each connection.
 *
 * An interrupt only marks the CQ as pending. A work polls it, unless the role has threads of its
 * own that a completion would wake anyway. Then one of those is woken at once and polls, and the
 * work only stands in while they are all busy.
 */
#include <nfsrdma/internals.h>

#include "io.h"

/*
 * One poll handles at most this many completions. Then other connections get a turn, and an nfsd
 * thread that has polled goes on to run a Call.
 */
#define POLL_BUDGET	(4 * NFSRDMA_POLL_BATCH)
/*
 * If no nfsd thread has polled the CQ after this many jiffies, a work item does. This is the
 * shortest timer that is sure to last a whole tick.
 */
#define FALLBACK_DELAY	2

enum {
	POLL_PENDING,
	POLL_RUNNING,
	POLL_STOPPED,
};

static void ask_for_poll(struct nfsrdma_io *io)
{
	if (io->conn->ops->wake)
		tasklet_schedule(&io->poller.wake);
	else
		queue_work(io->poller.workqueue, &io->poller.work);
}

/*
 * This is the CQ's completion handler. It may run in any context, and usually runs in a hard irq.
 */
static void cq_interrupt(struct ib_cq *cq, void *context)
{
	struct nfsrdma_conn *conn = context;

	set_bit(POLL_PENDING, &conn->io->poller.flags);
	ask_for_poll(conn->io);
}

/*
 * This tasklet wakes an nfsd thread to poll the CQ. sunrpc may be called from a softirq, but not
 * from the CQ's hard irq.
 */
static void wake_role(struct tasklet_struct *tasklet)
{
	struct nfsrdma_io *io = container_of(tasklet, struct nfsrdma_io, poller.wake);
	struct nfsrdma_poller *poller = &io->poller;

	if (nfsrdma_conn_failed(io->conn) || !io->conn->ops->wake(io->conn))
		queue_work(poller->workqueue, &poller->work);
	else if (!timer_pending(&poller->fallback_timer))
		mod_timer(&poller->fallback_timer, jiffies + FALLBACK_DELAY);
}

static void fallback_timer(struct timer_list *timer)
{
	struct nfsrdma_poller *poller = container_of(timer, struct nfsrdma_poller, fallback_timer);

	if (test_bit(POLL_PENDING, &poller->flags))
		queue_work(poller->workqueue, &poller->work);
}

/* Returns whether completions may be left, for which no interrupt will come. */
static noinline bool poll_batch(struct nfsrdma_io *io)
{
	struct nfsrdma_poller *poller = &io->poller;
	struct ib_cq *cq = poller->cq;
	int count, total = 0;

	do {
		count = max(ib_poll_cq(cq, ARRAY_SIZE(poller->wcs), poller->wcs), 0);
		for (struct ib_wc *wc = poller->wcs; wc < poller->wcs + count; wc++)
			if (wc->wr_cqe)
				wc->wr_cqe->done(cq, wc);
		nfsrdma_recv_refill(io->conn);
		total += count;
		if (total >= POLL_BUDGET)
			return true;
	} while (count == ARRAY_SIZE(poller->wcs));

	nfsrdma_cq_moderate(cq, total);
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0;
}

static void ask_again(struct nfsrdma_io *io)
{
	/*
	 * If the work item is polling, nfsd's threads are busy, and waking one would only keep the
	 * remaining completions waiting.
	 */
	if (current_work() == &io->poller.work) {
		queue_work(io->poller.workqueue, &io->poller.work);
		return;
	}
	/*
	 * Enabling bottom halves again runs the tasklet at once. Otherwise it would wait for
	 * ksoftirqd.
	 */
	local_bh_disable();
	ask_for_poll(io);
	local_bh_enable();
}

/**
 * nfsrdma_poll - run the handlers of the completions that have come, and then ->polled
 * @conn: the connection
 *
 * It returns at once if there are none, or if another thread is at it.
 *
 * Context: Process, with no lock. The caller has entered the connection. May sleep.
 */
void nfsrdma_poll(struct nfsrdma_conn *conn)
{
	struct nfsrdma_poller *poller = &conn->io->poller;

	if (test_and_set_bit_lock(POLL_RUNNING, &poller->flags))
		return;
	if (test_and_clear_bit(POLL_PENDING, &poller->flags) && poll_batch(conn->io))
		set_bit(POLL_PENDING, &poller->flags);
	/*
	 * A thread that found the poller running relies on this test to get its completions polled.
	 * Both flags are in one word, so it needs no barrier.
	 */
	clear_bit_unlock(POLL_RUNNING, &poller->flags);
	if (test_bit(POLL_PENDING, &poller->flags))
		ask_again(conn->io);
	if (conn->ops->polled)
		conn->ops->polled(conn);
}
EXPORT_SYMBOL_GPL(nfsrdma_poll);

static void poll_work(struct work_struct *work)
{
	struct nfsrdma_io *io = container_of(work, struct nfsrdma_io, poller.work);

	if (!test_bit(POLL_STOPPED, &io->poller.flags))
		nfsrdma_poll(io->conn);
}

/*
 * Chooses an interrupt vector near the device, in turn. Drivers give their first vectors to the
 * CPUs of the device's own node, with cpumask_local_spread().
 */
static int choose_vector(struct ib_device *ib)
{
	int node = ibdev_to_node(ib);
	u32 near = node == NUMA_NO_NODE ? 0 : cpumask_weight(cpumask_of_node(node));
	static atomic_t turn;

	return (u32)atomic_inc_return(&turn) %
	       min_t(u32, near ?: num_online_cpus(), ib->num_comp_vectors ?: 1);
}

/*
 * Creates one CQ for both queues, so that one wake-up serves both, and their handlers never
 * overlap.
 */
int nfsrdma_cq_create(struct nfsrdma_conn *conn, void (*event_handler)(struct ib_event *, void *),
		      struct workqueue_struct *workqueue)
{
	struct nfsrdma_poller *poller = &conn->io->poller;
	struct ib_device *ib = conn->io->ib;
	struct ib_cq *cq;

	cq = ib_alloc_cq(ib, conn, conn->params.cq_depth, choose_vector(ib), IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	poller->cq = cq;
	poller->flags = 0;
	poller->workqueue = workqueue ?: nfsrdma_poll_workqueue;
	INIT_WORK(&poller->work, poll_work);
	tasklet_setup(&poller->wake, wake_role);
	timer_setup(&poller->fallback_timer, fallback_timer, 0);
	nfsrdma_cq_setup(cq, cq_interrupt, event_handler);
	return 0;
}

/*
 * Ends the polling for good, once no thread has the connection entered. That must precede
 * ib_destroy_qp(), as several drivers follow a completion's pointer to a queue pair that they have
 * freed.
 */
void nfsrdma_cq_stop(struct nfsrdma_conn *conn)
{
	set_bit(POLL_STOPPED, &conn->io->poller.flags);
	tasklet_kill(&conn->io->poller.wake);
	cancel_work_sync(&conn->io->poller.work);
}

/*
 * Destroys the CQ and what polls it. The order matters, as the CQ can schedule the tasklet, the
 * tasklet can start the timer, and both can queue the work.
 */
void nfsrdma_cq_destroy(struct nfsrdma_conn *conn)
{
	struct nfsrdma_poller *poller = &conn->io->poller;

	ib_free_cq(poller->cq);
	tasklet_kill(&poller->wake);
	timer_delete_sync(&poller->fallback_timer);
	cancel_work_sync(&poller->work);
}
