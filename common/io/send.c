// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue.
 *
 * Most work requests ask for no completion. They keep their slots until a later one
 * that did has completed, and the ring here mirrors that. Slots retire strictly in
 * order, although iWARP can complete a Send ahead of an earlier RDMA Read.
 *
 * An error completion retires nothing. It fails the connection, and teardown finishes
 * every chain once the queue pair is gone, so the order of a flush never matters.
 */
#include "io.h"

/*
 * An ACK counts as late after this long. That is half the ACK timeout that conn/connect.c sets
 * under NFSRDMA_QUIRK_RETRY_REPEATS_REG_MR.
 */
#define LATE_ACK	HZ
#define LATE_ACK_MEMORY	(30 * HZ)

enum slot_state {
	SLOT_UNSIGNALED,
	SLOT_SIGNALED,
	SLOT_COMPLETED,
};

struct nfsrdma_slot {
	struct ib_cqe cqe;
	/* The slot holds the last request of this chain, if that has a ->done. */
	struct nfsrdma_wr_chain *chain;
	enum slot_state state;
};

static struct nfsrdma_slot *slot_at(struct nfsrdma_conn *conn, u32 age)
{
	u32 index = conn->io->sq.oldest + age;

	if (index >= conn->params.send_depth)
		index -= conn->params.send_depth;
	return &conn->io->sq.slots[index];
}

/* Whether @wr, the last request of @chain, completes after just one round trip. */
static bool shows_round_trip(const struct nfsrdma_conn *conn, const struct nfsrdma_wr_chain *chain,
			     const struct ib_send_wr *wr)
{
	return conn->ops->role == NFSRDMA_CLIENT && !conn->iwarp &&
	       (wr->opcode == IB_WR_SEND || chain == &conn->io->sq.keepalive);
}

/* Gives each request of @chain a slot, and returns the last request. */
static struct ib_send_wr *take_slots(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;
	struct ib_send_wr *wr = chain->first;
	struct nfsrdma_slot *slot;

	for (u32 left = chain->count;; wr = wr->next) {
		slot = slot_at(conn, queue->used++);
		slot->chain = NULL;
		slot->state = SLOT_UNSIGNALED;
		wr->wr_cqe = &slot->cqe;
		if (!--left)
			break;
	}

	if (chain->done)
		slot->chain = chain;
	queue->transfers += chain->ends_transfer;

	queue->unsignaled += chain->count;
	if ((shows_round_trip(conn, chain, wr) && nfsrdma_round_trip_begin(conn, slot)) ||
	    chain->signaled || queue->unsignaled >= conn->params.signal_interval) {
		wr->send_flags |= IB_SEND_SIGNALED;
		slot->state = SLOT_SIGNALED;
		if (!queue->signaled++)
			queue->waiting_since = jiffies;
		queue->unsignaled = 0;
	}
	return wr;
}

/*
 * Whether the device is likely to retry a request because ACKs are late. On some devices a retry
 * runs later REG_MRs again and fails the queue pair, so each REG_MR must then wait for all requests
 * before it.
 */
static bool risks_repeat(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;

	return conn->quirks & NFSRDMA_QUIRK_RETRY_REPEATS_REG_MR &&
	       (nfsrdma_delay_explains(&conn->host->acks, 2 * LATE_ACK, LATE_ACK_MEMORY) ||
		(queue->signaled && time_after(jiffies, queue->waiting_since + LATE_ACK)));
}

/* Posts, with one doorbell, as many parked chains as fit. One slot stays free for the drain. */
static void post_parked(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;
	struct ib_send_wr *first = NULL, **tail = &first;
	struct nfsrdma_wr_chain *chain, *next;
	u32 used = queue->used;
	bool one_by_one = false;
	int error;

	lockdep_assert_held(&conn->io->lock);
	if (nfsrdma_conn_failed(conn))
		return;

	list_for_each_entry_safe(chain, next, &queue->parked, node) {
		if (queue->used + chain->count >= conn->params.send_depth)
			break;
		if (chain->registers)
			one_by_one = risks_repeat(conn);
		if (one_by_one && chain->registers && queue->signaled)
			break;
		chain->signaled |= one_by_one && !chain->registers;
		list_del(&chain->node);
		if (chain->posting)
			chain->posting(conn, chain);
		*tail = chain->first;
		tail = &take_slots(conn, chain)->next;
	}
	*tail = NULL;
	if (!first || nfsrdma_conn_failed(conn))
		return;

	trace_nfsrdma_post(conn, queue->used - used, queue->used, &conn->io->credits);
	error = ib_post_send(conn->io->qp, first, NULL);
	if (error)
		nfsrdma_failed_post(conn, error);
}

/* As nfsrdma_submit(), for a caller that holds io->lock. Returns whether chains were parked. */
bool nfsrdma_submit_and_unlock(struct nfsrdma_conn *conn, struct list_head *chains)
	__releases(&conn->io->lock)
{
	struct nfsrdma_io *io = conn->io;
	bool parked;

	list_splice_tail_init(chains, &io->sq.parked);
	post_parked(conn);
	parked = !list_empty(&io->sq.parked);
	spin_unlock(&io->lock);
	if (parked)
		nfsrdma_count(conn, NFSRDMA_SEND_QUEUE_STALLS, 1);
	/*
	 * The connection gives up its turn for the bounce pool only now, when the RPC is sure to
	 * have all its mappings.
	 */
	if (unlikely(!list_empty(&io->swiotlb.place)) && !READ_ONCE(io->swiotlb.refused))
		nfsrdma_swiotlb_leave(io);
	return parked;
}

/**
 * nfsrdma_submit - queue work request chains, in order and with nothing in between
 * @conn: the connection
 * @chains: emptied. The caller keeps each chain valid until its ->done, or a later one's.
 *
 * It cannot fail: each ->done runs, if need be from teardown.
 *
 * Context: Process. The caller has entered the connection.
 */
void nfsrdma_submit(struct nfsrdma_conn *conn, struct list_head *chains)
{
	spin_lock(&conn->io->lock);
	nfsrdma_submit_and_unlock(conn, chains);
}
EXPORT_SYMBOL_GPL(nfsrdma_submit);

static void keepalive_done(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain, bool ok)
{
	/* Pairs with nfsrdma_sq_keepalive(), which reuses the chain. */
	smp_store_release(&conn->io->sq.keepalive_busy, false);
}

/*
 * Posts a keepalive Write. That is a signaled RDMA Write of no bytes, which takes no credit and
 * wakes nobody. Its completion also frees the buffers of the unsignaled Sends before it.
 *
 * None is posted while a completion is due anyway, as Soft-RoCE fails the queue pair if it retries
 * an RDMA Read across one. An empty Read would not do in its place, as that makes soft-iWARP end a
 * connection that is busy sending.
 */
void nfsrdma_sq_keepalive(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;

	spin_lock(&conn->io->lock);
	/* Pairs with keepalive_done(). */
	if (!queue->signaled && !smp_load_acquire(&queue->keepalive_busy)) {
		queue->keepalive_busy = true;
		queue->keepalive_wr = nfsrdma_empty_write();
		queue->keepalive = (struct nfsrdma_wr_chain){
			.first = &queue->keepalive_wr.wr,
			.count = 1,
			.signaled = true,
			.done = keepalive_done,
		};
		list_add_tail(&queue->keepalive.node, &queue->parked);
		post_parked(conn);
	}
	spin_unlock(&conn->io->lock);
}

static void free_slots(struct nfsrdma_conn *conn, u32 count, struct list_head *finished)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;

	for (u32 age = 0; age < count; age++) {
		struct nfsrdma_wr_chain *chain = slot_at(conn, age)->chain;

		if (!chain)
			continue;
		queue->transfers -= chain->ends_transfer;
		list_add_tail(&chain->node, finished);
	}
	queue->oldest = slot_at(conn, count) - queue->slots;
	queue->used -= count;
	queue->retired += count;
}

/*
 * Frees the send queue's oldest slots, as far as their work requests are known to have completed.
 */
static void retire(struct nfsrdma_conn *conn, struct list_head *finished)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;
	u32 count = 0;

	for (u32 age = 0; age < queue->used; age++) {
		enum slot_state state = slot_at(conn, age)->state;

		if (state == SLOT_SIGNALED)
			break;
		if (state == SLOT_COMPLETED) {
			queue->signaled--;
			count = age + 1;
		}
	}
	free_slots(conn, count, finished);
	if (count) {
		nfsrdma_delay_note(&conn->host->acks, queue->waiting_since);
		queue->waiting_since = jiffies;
		WRITE_ONCE(queue->acked, queue->waiting_since);
	}
}

/*
 * Runs the ->done of each chain in @finished. One of those may free its own chain and any before
 * it, but none after.
 */
static void finish(struct nfsrdma_conn *conn, struct list_head *finished, bool ok)
{
	struct nfsrdma_wr_chain *chain, *next;

	list_for_each_entry_safe(chain, next, finished, node)
		if (chain->done)
			chain->done(conn, chain, ok);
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

	spin_lock(&conn->io->lock);
	if (slot->state == SLOT_SIGNALED)
		slot->state = SLOT_COMPLETED;
	if (slot == conn->io->sq.round_trip.slot)
		nfsrdma_round_trip_end(conn);
	retire(conn, &finished);
	post_parked(conn);
	spin_unlock(&conn->io->lock);
	finish(conn, &finished, true);
}

int nfsrdma_sq_create(struct nfsrdma_conn *conn)
{
	u32 depth = conn->params.send_depth;
	struct nfsrdma_slot *slots;

	/*
	 * The caller's memalloc scope keeps this from starting I/O. A flag other than GFP_KERNEL
	 * would rule out vmalloc.
	 */
	slots = kvcalloc(depth, sizeof(*slots), GFP_KERNEL | __GFP_NOWARN);
	if (!slots)
		return -ENOMEM;
	for (u32 i = 0; i < depth; i++)
		slots[i].cqe.done = send_completed;
	conn->io->sq.slots = slots;
	nfsrdma_count(conn, NFSRDMA_MEMORY, depth * sizeof(*slots));
	return 0;
}

static void drain_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct nfsrdma_conn *conn = cq->cq_context;

	WRITE_ONCE(conn->io->sq.draining, false);
	wake_up_all(&conn->io->flushed);
}

/*
 * Posts a request to a queue pair that is in the error state. Its flush shows that all before it
 * are flushed. Even an empty send queue gets one, as on bnxt_re it is a post that starts the flush.
 * Returns whether the device took it.
 */
bool nfsrdma_sq_drain(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;
	struct ib_rdma_wr last = nfsrdma_empty_write();

	last.wr.wr_cqe = &queue->drain;
	last.wr.send_flags = IB_SEND_SIGNALED;
	queue->drain.done = drain_completed;
	WRITE_ONCE(queue->draining, true);
	if (!ib_post_send(conn->io->qp, &last.wr, NULL))
		return true;
	WRITE_ONCE(queue->draining, false);
	return false;
}

/*
 * Finishes every chain as failed. The queue pair is gone, and no other thread uses the connection.
 */
void nfsrdma_sq_destroy(struct nfsrdma_conn *conn)
{
	struct nfsrdma_send_queue *queue = &conn->io->sq;
	LIST_HEAD(finished);

	if (!queue->slots)
		return;
	free_slots(conn, queue->used, &finished);
	list_splice_tail_init(&queue->parked, &finished);
	finish(conn, &finished, false);
	kvfree(queue->slots);
}
