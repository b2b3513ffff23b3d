// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue.
 *
 * Most work requests ask for no completion. They keep their slots until a later one
 * that did has completed, and the ring here mirrors that. Slots retire strictly in
 * order, although soft-iWARP lets a Send complete ahead of an earlier Read.
 *
 * An error completion retires nothing. It fails the connection, and teardown finishes
 * all work once the queue pair is gone, so the order of a flush never matters.
 */
#include <linux/slab.h>

#include "core.h"
#include "trace.h"

/* Half of the time after which a Soft-RoCE client resends: see expect_late_acks(). */
#define LATE_ACK	HZ
#define LATE_ACK_MEMORY	(30 * HZ)

enum slot_state {
	SLOT_UNSIGNALLED,
	SLOT_SIGNALLED,
	SLOT_COMPLETED,
};

struct nfsrdma_slot {
	struct ib_cqe cqe;
	struct nfsrdma_work *work;	/* whose last request this is, if it has a ->done */
	enum slot_state state;
};

static struct nfsrdma_slot *slot_at(struct nfsrdma_conn *conn, u32 age)
{
	u32 index = conn->send_queue.oldest + age;

	if (index >= conn->terms.send_depth)
		index -= conn->terms.send_depth;
	return &conn->send_queue.slots[index];
}

/* Gives each request of @work a slot, and returns the last request. */
static struct ib_send_wr *take_slots(struct nfsrdma_conn *conn, struct nfsrdma_work *work)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;
	struct ib_send_wr *wr = work->first;
	struct nfsrdma_slot *slot;

	for (u32 left = work->count;; wr = wr->next) {
		slot = slot_at(conn, queue->used++);
		slot->work = NULL;
		slot->state = SLOT_UNSIGNALLED;
		wr->wr_cqe = &slot->cqe;
		if (!--left)
			break;
	}

	if (work->done)
		slot->work = work;
	queue->transfers += work->transfer;

	queue->unsignalled += work->count;
	if (work->urgent || queue->unsignalled >= conn->terms.signal_interval) {
		wr->send_flags |= IB_SEND_SIGNALED;
		slot->state = SLOT_SIGNALLED;
		if (!queue->signalled++)
			queue->waiting_since = jiffies;
		queue->unsignalled = 0;
	}
	return wr;
}

/*
 * When Soft-RoCE resends, it repeats the registrations that follow, and fails the queue pair.
 * So while acknowledgements are late, each registration waits for all the work before it.
 */
static bool risks_repeat(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;

	return nfsrdma_conn_is_soft_roce(conn) &&
	       (nfsrdma_delay_explains(&conn->host->acks, 2 * LATE_ACK, LATE_ACK_MEMORY) ||
		(queue->signalled && time_after(jiffies, queue->waiting_since + LATE_ACK)));
}

/* Posts, with one doorbell, as much parked work as fits beside the marker's slot. */
static void post_parked(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;
	struct ib_send_wr *chain = NULL, **tail = &chain;
	struct nfsrdma_work *work, *next;
	u32 used = queue->used;
	bool careful = false;
	int error;

	lockdep_assert_held(&conn->lock);
	if (nfsrdma_conn_failed(conn))
		return;

	list_for_each_entry_safe(work, next, &queue->parked, node) {
		if (queue->used + work->count >= conn->terms.send_depth)
			break;
		if (work->registers)
			careful = risks_repeat(conn);
		if (careful && work->registers && queue->signalled)
			break;
		work->urgent |= careful && !work->registers;
		list_del(&work->node);
		if (work->posting)
			work->posting(conn, work);
		*tail = work->first;
		tail = &take_slots(conn, work)->next;
	}
	*tail = NULL;
	if (!chain || nfsrdma_conn_failed(conn))
		return;

	trace_nfsrdma_post(conn, queue->used - used);
	error = ib_post_send(conn->qp, chain, NULL);
	if (error)
		nfsrdma_failed_post(conn, error);
}

/*
 * Queues @works, in order and with nothing in between. It cannot fail: each ->done
 * runs, if need be from teardown. The caller has entered the connection.
 */
void nfsrdma_submit(struct nfsrdma_conn *conn, struct list_head *works)
{
	spin_lock(&conn->lock);
	list_splice_tail_init(works, &conn->send_queue.parked);
	post_parked(conn);
	if (!list_empty(&conn->send_queue.parked))
		nfsrdma_count(conn, NFSRDMA_SEND_QUEUE_STALLS, 1);
	spin_unlock(&conn->lock);
}
EXPORT_SYMBOL_GPL(nfsrdma_submit);

/* Queues @work and returns true, unless earlier work will bring a completion anyway. */
bool nfsrdma_submit_if_idle(struct nfsrdma_conn *conn, struct nfsrdma_work *work)
{
	bool idle;

	spin_lock(&conn->lock);
	idle = !conn->send_queue.signalled;
	if (idle) {
		list_add_tail(&work->node, &conn->send_queue.parked);
		post_parked(conn);
	}
	spin_unlock(&conn->lock);
	return idle;
}

static void free_slots(struct nfsrdma_conn *conn, u32 count, struct list_head *finished)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;

	for (u32 age = 0; age < count; age++) {
		struct nfsrdma_work *work = slot_at(conn, age)->work;

		if (!work)
			continue;
		queue->transfers -= work->transfer;
		list_add_tail(&work->node, finished);
	}
	queue->oldest = slot_at(conn, count) - queue->slots;
	queue->used -= count;
}

/* Frees the slots up to the last completion that has no pending one before it. */
static void retire(struct nfsrdma_conn *conn, struct list_head *finished)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;
	u32 count = 0;

	for (u32 age = 0; age < queue->used; age++) {
		enum slot_state state = slot_at(conn, age)->state;

		if (state == SLOT_SIGNALLED)
			break;
		if (state == SLOT_COMPLETED) {
			queue->signalled--;
			count = age + 1;
		}
	}
	free_slots(conn, count, finished);
	if (count) {
		nfsrdma_delay_note(&conn->host->acks, queue->waiting_since);
		queue->waiting_since = jiffies;
	}
}

/* A ->done may free its own work and any before it, but none after. */
static void finish(struct nfsrdma_conn *conn, struct list_head *finished, bool ok)
{
	struct nfsrdma_work *work, *next;

	list_for_each_entry_safe(work, next, finished, node)
		if (work->done)
			work->done(conn, work, ok);
}

static void send_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct nfsrdma_slot *slot = container_of(wc->wr_cqe, struct nfsrdma_slot, cqe);
	struct nfsrdma_conn *conn = cq->cq_context;
	LIST_HEAD(finished);

	trace_nfsrdma_send_completion(conn, wc);
	if (wc->status != IB_WC_SUCCESS) {
		nfsrdma_failed_completion(conn, wc, false);
		return;
	}

	spin_lock(&conn->lock);
	if (slot->state == SLOT_SIGNALLED)
		slot->state = SLOT_COMPLETED;
	retire(conn, &finished);
	post_parked(conn);
	spin_unlock(&conn->lock);
	finish(conn, &finished, true);
}

int nfsrdma_send_queue_create(struct nfsrdma_conn *conn)
{
	u32 depth = conn->terms.send_depth;
	struct nfsrdma_slot *slots;

	/* The caller's scope limits reclaim. Anything but GFP_KERNEL would rule out vmalloc. */
	slots = kvcalloc(depth, sizeof(*slots), GFP_KERNEL | __GFP_NOWARN);
	if (!slots)
		return -ENOMEM;
	for (u32 i = 0; i < depth; i++)
		slots[i].cqe.done = send_completed;
	conn->send_queue.slots = slots;
	nfsrdma_count(conn, NFSRDMA_MEMORY, depth * sizeof(*slots));
	return 0;
}

static void marker_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct nfsrdma_conn *conn = cq->cq_context;

	WRITE_ONCE(conn->send_queue.marker_posted, false);
	wake_up_all(&conn->closing);
}

/* With the queue pair in error: posts a request whose flush shows that the rest is flushed. */
void nfsrdma_send_queue_mark(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;
	struct ib_rdma_wr marker = {
		.wr.wr_cqe = &queue->marker,
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.send_flags = IB_SEND_SIGNALED,
	};

	if (!READ_ONCE(queue->used))
		return;
	queue->marker.done = marker_completed;
	WRITE_ONCE(queue->marker_posted, true);
	if (ib_post_send(conn->qp, &marker.wr, NULL))
		WRITE_ONCE(queue->marker_posted, false);
}

/* With the queue pair gone and nobody else left: finishes all work as failed. */
void nfsrdma_send_queue_destroy(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->send_queue;
	LIST_HEAD(finished);

	if (!queue->slots)
		return;
	free_slots(conn, queue->used, &finished);
	list_splice_tail_init(&queue->parked, &finished);
	finish(conn, &finished, false);
	kvfree(queue->slots);
}
