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

struct nfsrdma_shared {
	struct kref ref;		/* each connection that has joined, until that is freed */
	struct ib_device *ib;
	struct ib_pd *pd;
	struct ib_srq *srq;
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
	struct nfsrdma_shared *shared = conn->io->shared;
	struct nfsrdma_recv *recv = kzalloc_node(sizeof(*recv), conn->ops->gfp, conn->numa_node);

	if (!recv)
		return NULL;
	recv->buffer = (struct nfsrdma_buffer){
		.data = nfsrdma_buffer_alloc(conn, shared->size),
		.size = shared->size,
		.direction = DMA_FROM_DEVICE,
	};
	if (!recv->buffer.data || nfsrdma_dma_map_one(shared->ib, &recv->buffer)) {
		nfsrdma_buffer_free(conn, &recv->buffer);
		kfree(recv);
		return NULL;
	}
	nfsrdma_recv_prepare(recv, shared->pd);

	spin_lock(&shared->lock);
	list_add(&recv->buffer.node, &shared->buffers);
	spin_unlock(&shared->lock);
	return recv;
}

static void unmap(struct nfsrdma_shared *shared, struct nfsrdma_buffer *buffer)
{
	lockdep_assert_held(&shared->lock);
	list_del_init(&buffer->node);
	nfsrdma_dma_unmap_one(shared->ib, buffer);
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
void nfsrdma_shared_put(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct nfsrdma_shared *shared = conn->io->shared;
	LIST_HEAD(dead);

	spin_lock(&shared->lock);
	if (list_empty(&recv->buffer.node)) {
		list_add(&recv->buffer.pool_node, &dead);
	} else {
		list_add(&recv->buffer.pool_node, &shared->free);
		shared->free_count++;
	}
	spin_unlock(&shared->lock);
	destroy_recvs(conn, &dead);
}

/* A completion has brought one of the Receives back. */
void nfsrdma_shared_consumed(struct nfsrdma_shared *shared)
{
	spin_lock(&shared->lock);
	shared->posted = nfsrdma_excess(shared->posted, 1);
	shared->refused = 0;
	spin_unlock(&shared->lock);
}

u32 nfsrdma_shared_posted(const struct nfsrdma_shared *shared)
{
	return READ_ONCE(shared->posted);
}

/* The Receives to post now: none, or enough for one doorbell to be worth it. */
static u32 shortfall(const struct nfsrdma_conn *conn)
{
	const struct nfsrdma_shared *shared = conn->io->shared;
	u32 level = conn->params.credits + NFSRDMA_SHARED_BATCH + READ_ONCE(shared->members);
	u32 missing = nfsrdma_excess(min(level, shared->depth), shared->posted);

	return missing >= min(shared->posted, shared->batch) ? missing : 0;
}

/* Posts the missing Receives that are free, and returns how many are still missing. */
static u32 post_free(struct nfsrdma_conn *conn)
{
	struct nfsrdma_shared *shared = conn->io->shared;
	const struct ib_recv_wr *first, *refused = NULL;
	u32 missing, count, posted;
	LIST_HEAD(recvs);

	spin_lock(&shared->lock);
	missing = shortfall(conn);
	count = min(missing, shared->free_count);
	for (u32 i = 0; i < count; i++)
		list_move_tail(shared->free.next, &recvs);
	first = nfsrdma_recv_chain(conn, &recvs, count);
	if (first && ib_post_srq_recv(shared->srq, first, &refused))
		refused = refused ?: first;
	posted = nfsrdma_recv_unchain(conn, &recvs, count, refused);
	list_splice(&recvs, &shared->free);

	shared->posted += posted;
	shared->free_count -= posted;
	shared->unused = min(shared->unused, shared->free_count);
	/*
	 * It is full, of Receives that were given up for lost or of slots that truly are. Either
	 * way each one that comes from now on is replaced at once.
	 */
	if (refused) {
		shared->posted += missing - posted;
		shared->batch = 1;
		shared->refused = shared->refused ?: jiffies ?: 1;
	}
	spin_unlock(&shared->lock);
	return refused ? 0 : missing - posted;
}

/* With @conn entered. Without memory, a later call makes up for it, and Sends wait meanwhile. */
void nfsrdma_shared_refill(struct nfsrdma_conn *conn)
{
	struct nfsrdma_recv *recv;
	u32 missing;

	if (unlikely(READ_ONCE(conn->io->shared->broken)))
		nfsrdma_io_fail(conn, NFSRDMA_DEVICE_ERROR);
	/* Each completion is followed by a refill, so this test needs no lock. */
	if (!data_race(shortfall(conn)))
		return;
	missing = post_free(conn);
	if (!missing)
		return;
	while (missing-- && (recv = create_recv(conn)))
		nfsrdma_shared_put(conn, recv);
	post_free(conn);
}

/* With the lock. Unmaps the coldest @count of the free Receives, and moves them to @dead. */
static void take_free(struct nfsrdma_shared *shared, u32 count, struct list_head *dead)
{
	shared->free_count -= count;
	while (count--) {
		unmap(shared, list_last_entry(&shared->free, struct nfsrdma_buffer, pool_node));
		list_move(shared->free.prev, dead);
	}
}

/* From each member's tick. Also frees what nobody has needed for @period. */
void nfsrdma_shared_tick(struct nfsrdma_conn *conn, unsigned long period)
{
	struct nfsrdma_shared *shared = conn->io->shared;
	LIST_HEAD(dead);

	spin_lock(&shared->lock);
	if (shared->refused && jiffies - shared->refused >= REFUSAL_TIMEOUT)
		WRITE_ONCE(shared->broken, true);
	if (jiffies - shared->trimmed >= period) {
		take_free(shared, shared->unused, &dead);
		shared->unused = shared->free_count;
		shared->trimmed = jiffies;
	}
	spin_unlock(&shared->lock);
	destroy_recvs(conn, &dead);
}

/* May run in hard-irq context. */
static void srq_event(struct ib_event *event, void *context)
{
	struct nfsrdma_shared *shared = context;

	if (event->event == IB_EVENT_SRQ_ERR)
		WRITE_ONCE(shared->broken, true);
}

static struct nfsrdma_shared *create_queue(struct nfsrdma_conn *conn)
{
	struct nfsrdma_shared *shared = kzalloc_node(sizeof(*shared), GFP_KERNEL, conn->numa_node);
	struct ib_srq_init_attr attr = {
		.event_handler = srq_event,
		.srq_context = shared,
		.attr = { .max_wr = conn->params.shared_depth, .max_sge = 1 },
		.srq_type = IB_SRQT_BASIC,
	};

	if (!shared)
		return NULL;
	shared->pd = ib_alloc_pd(conn->io->ib, 0);
	if (IS_ERR(shared->pd))
		goto free;
	shared->srq = ib_create_srq(shared->pd, &attr);
	if (IS_ERR(shared->srq))
		goto free_pd;

	kref_init(&shared->ref);
	shared->ib = conn->io->ib;
	shared->size = conn->params.shared_size;
	shared->depth = conn->params.shared_depth;
	shared->batch = NFSRDMA_SHARED_BATCH;
	shared->trimmed = jiffies;
	spin_lock_init(&shared->lock);
	INIT_LIST_HEAD(&shared->buffers);
	INIT_LIST_HEAD(&shared->free);
	list_add_tail(&shared->node, &queues);
	return shared;

free_pd:
	ib_dealloc_pd(shared->pd);
free:
	kfree(shared);
	return NULL;
}

static struct nfsrdma_shared *find_queue(struct nfsrdma_conn *conn)
{
	struct nfsrdma_shared *shared;

	list_for_each_entry(shared, &queues, node) {
		if (shared->ib == conn->io->ib && shared->size == conn->params.shared_size &&
		    shared->members < NFSRDMA_SHARED_MEMBERS && !READ_ONCE(shared->broken)) {
			kref_get(&shared->ref);
			return shared;
		}
	}
	return NULL;
}

/* Makes @conn a member, if it is none. Returns the queue for its queue pair, or NULL. */
struct ib_srq *nfsrdma_shared_join(struct nfsrdma_conn *conn)
{
	struct nfsrdma_io *io = conn->io;
	unsigned int noio;

	if (io->shared)
		return io->shared->srq;

	noio = memalloc_noio_save();
	mutex_lock(&queues_mutex);
	io->shared = find_queue(conn) ?: create_queue(conn);
	if (io->shared)
		WRITE_ONCE(io->shared->members, io->shared->members + 1);
	mutex_unlock(&queues_mutex);
	memalloc_noio_restore(noio);
	return io->shared ? io->shared->srq : NULL;
}

/* Unmaps every buffer, so that one which nfsd still holds does not hold up the device's removal. */
static void destroy_queue(struct nfsrdma_conn *conn)
{
	struct nfsrdma_shared *shared = conn->io->shared;
	struct nfsrdma_buffer *buffer, *next;
	LIST_HEAD(dead);

	ib_destroy_srq(shared->srq);
	spin_lock(&shared->lock);
	take_free(shared, shared->free_count, &dead);
	list_for_each_entry_safe(buffer, next, &shared->buffers, node) {
		if (buffer->at_device)
			list_add(&buffer->pool_node, &dead);
		unmap(shared, buffer);
	}
	spin_unlock(&shared->lock);
	destroy_recvs(conn, &dead);
	ib_dealloc_pd(shared->pd);
}

/*
 * With its queue pair gone. It may have taken up to @lost Receives with it, which only the queue's
 * end can free. So they are replaced, and the queue takes no new member.
 */
void nfsrdma_shared_leave(struct nfsrdma_conn *conn, u32 lost)
{
	struct nfsrdma_shared *shared = conn->io->shared;
	bool last;

	spin_lock(&shared->lock);
	shared->posted = nfsrdma_excess(shared->posted, lost);
	spin_unlock(&shared->lock);
	/* The others might get no completion that would refill it. */
	if (lost && READ_ONCE(shared->members) > 1)
		nfsrdma_shared_refill(conn);

	mutex_lock(&queues_mutex);
	WRITE_ONCE(shared->members, shared->members - 1);
	last = !shared->members;
	if (last || lost)
		list_del_init(&shared->node);
	mutex_unlock(&queues_mutex);
	if (last)
		destroy_queue(conn);
}

static void free_queue(struct kref *ref)
{
	kfree(container_of(ref, struct nfsrdma_shared, ref));
}

/* As @conn is freed, or if it goes on with Receives of its own. It has left. */
void nfsrdma_shared_forget(struct nfsrdma_conn *conn)
{
	if (conn->io->shared)
		kref_put(&conn->io->shared->ref, free_queue);
	conn->io->shared = NULL;
}
