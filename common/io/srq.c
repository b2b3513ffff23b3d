// SPDX-License-Identifier: GPL-2.0
/*
 * Shared receive queues, through which an idle connection pins no Receive.
 *
 * Each Receive that a message takes is replaced by another, so a client that holds all its
 * credits leaves the rest as many as before. A burst that outruns the refill gets RNR NAKs, and
 * its adapter tries again for ever. A queue has few members, which bounds the contention for it
 * and the harm that it can do. It has a protection domain of its own, and so does each member.
 */
#include <linux/sched/mm.h>

#include "io.h"

/* A queue that refuses Receives, and then delivers none for this long, has none. */
#define REFUSAL_TIMEOUT	(5 * HZ)

struct nfsrdma_srq {
	struct kref ref;		/* each connection that has joined, until that is freed */
	struct ib_device *ib;
	struct ib_pd *pd;
	struct ib_srq *ib_srq;
	u32 size;			/* of each buffer */
	bool broken;			/* its members have to reconnect; no lock */

	/* Under queues_mutex */
	struct list_head node;		/* while it takes new members */
	u32 members;

	spinlock_t lock;		/* process context; guards posting and the rest */
	u32 depth, posted;
	u32 batch;
	unsigned long refused;		/* when, unless a Receive has come since; or zero */
	struct list_head buffers;	/* all, until the last member has left */
	struct list_head free;
	u32 free_count;
	u32 unused;			/* the lowest of those since the last trim */
	unsigned long trimmed;
};

/* Teardown takes it, so its holders allocate without I/O. */
static DEFINE_MUTEX(queues_mutex);
static LIST_HEAD(queues);

static struct nfsrdma_recv *create_recv(struct nfsrdma_conn *conn)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	struct nfsrdma_recv *recv = kzalloc_node(sizeof(*recv), conn->ops->gfp, conn->numa_node);

	if (!recv)
		return NULL;
	recv->buffer = (struct nfsrdma_buffer){
		.data = nfsrdma_buffer_alloc(conn, srq->size),
		.size = srq->size,
		.direction = DMA_FROM_DEVICE,
	};
	if (!recv->buffer.data || nfsrdma_dma_map_one(srq->ib, &recv->buffer)) {
		nfsrdma_buffer_free(conn, &recv->buffer);
		kfree(recv);
		return NULL;
	}
	nfsrdma_recv_prepare(recv, srq->pd);

	spin_lock(&srq->lock);
	list_add(&recv->buffer.node, &srq->buffers);
	spin_unlock(&srq->lock);
	return recv;
}

static void unmap(struct nfsrdma_srq *srq, struct nfsrdma_buffer *buffer)
{
	lockdep_assert_held(&srq->lock);
	list_del_init(&buffer->node);
	nfsrdma_dma_unmap_one(srq->ib, buffer);
}

/* They are unmapped. */
static void destroy_recvs(struct nfsrdma_conn *conn, struct list_head *recvs)
{
	struct nfsrdma_recv *recv, *next;

	list_for_each_entry_safe(recv, next, recvs, buffer.pool_node) {
		nfsrdma_buffer_free(conn, &recv->buffer);
		kfree(recv);
	}
}

/* May come long after @conn has left. */
void nfsrdma_srq_put(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	LIST_HEAD(dead);

	spin_lock(&srq->lock);
	if (list_empty(&recv->buffer.node)) {
		list_add(&recv->buffer.pool_node, &dead);
	} else {
		list_add(&recv->buffer.pool_node, &srq->free);
		srq->free_count++;
	}
	spin_unlock(&srq->lock);
	destroy_recvs(conn, &dead);
}

/* A completion has brought one of the Receives back. */
void nfsrdma_srq_consumed(struct nfsrdma_srq *srq)
{
	spin_lock(&srq->lock);
	srq->posted = nfsrdma_excess(srq->posted, 1);
	srq->refused = 0;
	spin_unlock(&srq->lock);
}

u32 nfsrdma_srq_posted(const struct nfsrdma_srq *srq)
{
	return READ_ONCE(srq->posted);
}

/* The Receives to post now: none, or enough for one doorbell to be worth it. */
static u32 shortfall(const struct nfsrdma_conn *conn)
{
	const struct nfsrdma_srq *srq = conn->io->srq;
	u32 level = conn->params.credits + NFSRDMA_SRQ_BATCH + READ_ONCE(srq->members);
	u32 missing = nfsrdma_excess(min(level, srq->depth), srq->posted);

	return missing >= min(srq->posted, srq->batch) ? missing : 0;
}

/* Posts the missing Receives that are free, and returns how many are still missing. */
static u32 post_free(struct nfsrdma_conn *conn)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	const struct ib_recv_wr *first, *refused = NULL;
	u32 missing, count, posted;
	LIST_HEAD(recvs);

	spin_lock(&srq->lock);
	missing = shortfall(conn);
	count = min(missing, srq->free_count);
	for (u32 i = 0; i < count; i++)
		list_move_tail(srq->free.next, &recvs);
	first = nfsrdma_recv_chain(conn, &recvs, count);
	if (first && ib_post_srq_recv(srq->ib_srq, first, &refused))
		refused = refused ?: first;
	posted = nfsrdma_recv_unchain(conn, &recvs, count, refused);
	list_splice(&recvs, &srq->free);

	srq->posted += posted;
	srq->free_count -= posted;
	srq->unused = min(srq->unused, srq->free_count);
	/*
	 * It is full, of Receives that were given up for lost or of slots that truly are. Either
	 * way each one that comes from now on is replaced at once.
	 */
	if (refused) {
		srq->posted += missing - posted;
		srq->batch = 1;
		srq->refused = srq->refused ?: jiffies ?: 1;
	}
	spin_unlock(&srq->lock);
	return refused ? 0 : missing - posted;
}

/* With @conn entered. Without memory, a later call makes up for it, and Sends wait meanwhile. */
void nfsrdma_srq_refill(struct nfsrdma_conn *conn)
{
	struct nfsrdma_recv *recv;
	u32 missing;

	if (unlikely(READ_ONCE(conn->io->srq->broken)))
		nfsrdma_io_fail(conn, NFSRDMA_DEVICE_ERROR);
	/* Each completion is followed by a refill, so this test needs no lock. */
	if (!data_race(shortfall(conn)))
		return;
	missing = post_free(conn);
	if (!missing)
		return;
	while (missing-- && (recv = create_recv(conn)))
		nfsrdma_srq_put(conn, recv);
	post_free(conn);
}

/* With the lock. Unmaps the coldest @count of the free Receives, and moves them to @dead. */
static void take_free(struct nfsrdma_srq *srq, u32 count, struct list_head *dead)
{
	srq->free_count -= count;
	while (count--) {
		unmap(srq, list_last_entry(&srq->free, struct nfsrdma_buffer, pool_node));
		list_move(srq->free.prev, dead);
	}
}

/* From each member's tick. Also frees what nobody has needed for @period. */
void nfsrdma_srq_tick(struct nfsrdma_conn *conn, unsigned long period)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	LIST_HEAD(dead);

	spin_lock(&srq->lock);
	if (srq->refused && jiffies - srq->refused >= REFUSAL_TIMEOUT)
		WRITE_ONCE(srq->broken, true);
	if (jiffies - srq->trimmed >= period) {
		take_free(srq, srq->unused, &dead);
		srq->unused = srq->free_count;
		srq->trimmed = jiffies;
	}
	spin_unlock(&srq->lock);
	destroy_recvs(conn, &dead);
}

/* May run in hard-irq context. */
static void srq_event(struct ib_event *event, void *context)
{
	struct nfsrdma_srq *srq = context;

	if (event->event == IB_EVENT_SRQ_ERR)
		WRITE_ONCE(srq->broken, true);
}

static struct nfsrdma_srq *create_queue(struct nfsrdma_conn *conn)
{
	struct nfsrdma_srq *srq = kzalloc_node(sizeof(*srq), GFP_KERNEL, conn->numa_node);
	struct ib_srq_init_attr attr = {
		.event_handler = srq_event,
		.srq_context = srq,
		.attr = { .max_wr = conn->params.srq_depth, .max_sge = 1 },
		.srq_type = IB_SRQT_BASIC,
	};

	if (!srq)
		return NULL;
	srq->pd = ib_alloc_pd(conn->io->ib, 0);
	if (IS_ERR(srq->pd))
		goto free;
	srq->ib_srq = ib_create_srq(srq->pd, &attr);
	if (IS_ERR(srq->ib_srq))
		goto free_pd;

	kref_init(&srq->ref);
	srq->ib = conn->io->ib;
	srq->size = conn->params.srq_buffer_size;
	srq->depth = conn->params.srq_depth;
	srq->batch = NFSRDMA_SRQ_BATCH;
	srq->trimmed = jiffies;
	spin_lock_init(&srq->lock);
	INIT_LIST_HEAD(&srq->buffers);
	INIT_LIST_HEAD(&srq->free);
	list_add_tail(&srq->node, &queues);
	return srq;

free_pd:
	ib_dealloc_pd(srq->pd);
free:
	kfree(srq);
	return NULL;
}

static struct nfsrdma_srq *find_queue(struct nfsrdma_conn *conn)
{
	struct nfsrdma_srq *srq;

	list_for_each_entry(srq, &queues, node) {
		if (srq->ib == conn->io->ib && srq->size == conn->params.srq_buffer_size &&
		    srq->members < NFSRDMA_SRQ_MEMBERS && !READ_ONCE(srq->broken)) {
			kref_get(&srq->ref);
			return srq;
		}
	}
	return NULL;
}

/* Makes @conn a member, if it is none. Returns the queue for its queue pair, or NULL. */
struct ib_srq *nfsrdma_srq_join(struct nfsrdma_conn *conn)
{
	struct nfsrdma_io *io = conn->io;
	unsigned int noio;

	if (io->srq)
		return io->srq->ib_srq;

	noio = memalloc_noio_save();
	mutex_lock(&queues_mutex);
	io->srq = find_queue(conn) ?: create_queue(conn);
	if (io->srq)
		WRITE_ONCE(io->srq->members, io->srq->members + 1);
	mutex_unlock(&queues_mutex);
	memalloc_noio_restore(noio);
	return io->srq ? io->srq->ib_srq : NULL;
}

/* Unmaps every buffer, so that one which nfsd still holds does not hold up the device's removal. */
static void destroy_queue(struct nfsrdma_conn *conn)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	struct nfsrdma_buffer *buffer, *next;
	LIST_HEAD(dead);

	ib_destroy_srq(srq->ib_srq);
	spin_lock(&srq->lock);
	take_free(srq, srq->free_count, &dead);
	list_for_each_entry_safe(buffer, next, &srq->buffers, node) {
		if (buffer->at_device)
			list_add(&buffer->pool_node, &dead);
		unmap(srq, buffer);
	}
	spin_unlock(&srq->lock);
	destroy_recvs(conn, &dead);
	ib_dealloc_pd(srq->pd);
}

/*
 * With its queue pair gone. It may have taken up to @lost Receives with it, which only the queue's
 * end can free. So they are replaced, and the queue takes no new member.
 */
void nfsrdma_srq_leave(struct nfsrdma_conn *conn, u32 lost)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	bool last;

	spin_lock(&srq->lock);
	srq->posted = nfsrdma_excess(srq->posted, lost);
	spin_unlock(&srq->lock);
	/* The others might get no completion that would refill it. */
	if (lost && READ_ONCE(srq->members) > 1)
		nfsrdma_srq_refill(conn);

	mutex_lock(&queues_mutex);
	WRITE_ONCE(srq->members, srq->members - 1);
	last = !srq->members;
	if (last || lost)
		list_del_init(&srq->node);
	mutex_unlock(&queues_mutex);
	if (last)
		destroy_queue(conn);
}

static void free_queue(struct kref *ref)
{
	kfree(container_of(ref, struct nfsrdma_srq, ref));
}

/* As @conn is freed, or if it goes on with Receives of its own. It has left. */
void nfsrdma_srq_forget(struct nfsrdma_conn *conn)
{
	if (conn->io->srq)
		kref_put(&conn->io->srq->ref, free_queue);
	conn->io->srq = NULL;
}
