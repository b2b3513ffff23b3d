// SPDX-License-Identifier: GPL-2.0
/*
 * Shared receive queues (SRQs), with which an idle connection pins no Receive.
 *
 * Each Receive that a message takes is replaced by another, so a client that holds all its credits
 * leaves the other clients as many Receives as before. The SRQ posts enough for twice the Calls that
 * its members have lately had in progress, in case they all come at once. A burst beyond that gets
 * RNR NAKs, and the client's adapter tries again for ever. An SRQ has few members, which bounds the
 * contention for it and the harm that its failure can do. It has a protection domain of its own,
 * and so does each member.
 */
#include <linux/sched/mm.h>

#include "io.h"

/*
 * An SRQ that refuses new Receives, and then delivers none for this long, has lost them all and
 * counts as broken.
 */
#define REFUSAL_TIMEOUT	(5 * HZ)

struct nfsrdma_srq {
	/* Each connection that has joined holds a reference until it is freed. */
	struct kref ref;
	struct ib_device *ib;
	struct ib_pd *pd;
	struct ib_srq *ib_srq;
	u32 size;			/* Each Receive buffer has this many bytes. */
	/* The SRQ is unusable, so its members have to reconnect. No lock guards this. */
	bool broken;

	/* queues_mutex guards these two. */
	struct list_head node;		/* The SRQ is listed while it takes new members. */
	u32 members;

	/* A Call changes these without the lock, which is taken only to post a batch. */
	atomic_t posted;
	atomic_t demand;		/* This is the sum of the members' io->demand.receives. */
	struct llist_head returned;	/* These Receives have yet to be moved to @free. */
	/* The SRQ refused a post at this jiffy. It is zero if a Receive has completed since. */
	unsigned long refused;
	bool destroyed;

	/* This lock guards posting, and the members below. Only process context takes it. */
	spinlock_t lock;
	u32 depth;
	u32 batch;
	/* It lists all the buffers, until the last member has left. */
	struct list_head buffers;
	struct list_head free;
	u32 free_count;
	/* This is the lowest that @free_count has been since unused Receives were last freed. */
	u32 unused;
	unsigned long trimmed;
};

/* Teardown takes this mutex, so its holders must allocate without I/O. */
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

static void destroy_recv(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	nfsrdma_buffer_free(conn, &recv->buffer);
	kfree(recv);
}

/* Frees the Receives in @recvs, which must be unmapped already. */
static void destroy_recvs(struct nfsrdma_conn *conn, struct list_head *recvs)
{
	struct nfsrdma_recv *recv, *next;

	list_for_each_entry_safe(recv, next, recvs, buffer.pool_node)
		destroy_recv(conn, recv);
}

/* Frees the Receives that have come back to an SRQ that is gone. They are unmapped already. */
static void destroy_returned(struct nfsrdma_conn *conn)
{
	struct nfsrdma_recv *recv, *next;

	llist_for_each_entry_safe(recv, next, llist_del_all(&conn->io->srq->returned), returned)
		destroy_recv(conn, recv);
}

/* Gives a Receive back to the SRQ. This may come long after @conn has left it. */
void nfsrdma_srq_put(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct nfsrdma_srq *srq = conn->io->srq;

	/* This is a full barrier, so either we see the SRQ destroyed, or its end sees @recv. */
	llist_add(&recv->returned, &srq->returned);
	/* Pairs with the release in destroy_queue(). */
	if (unlikely(smp_load_acquire(&srq->destroyed)))
		destroy_returned(conn);
}

static void collect_returned(struct nfsrdma_srq *srq)
{
	struct nfsrdma_recv *recv;
	LIST_HEAD(latest_first);

	lockdep_assert_held(&srq->lock);
	llist_for_each_entry(recv, llist_del_all(&srq->returned), returned) {
		list_add_tail(&recv->buffer.pool_node, &latest_first);
		srq->free_count++;
	}
	list_splice(&latest_first, &srq->free);
}

/* Takes up to @count Receives off those that count as posted. */
static void discount(struct nfsrdma_srq *srq, u32 count)
{
	int posted = atomic_read(&srq->posted);

	while (!atomic_try_cmpxchg(&srq->posted, &posted, nfsrdma_excess(posted, count)))
		;
}

/* Notes that @count of the SRQ's Receives have completed, and so are no longer posted. */
void nfsrdma_srq_consumed(struct nfsrdma_srq *srq, u32 count)
{
	discount(srq, count);
	WRITE_ONCE(srq->refused, 0);
}

u32 nfsrdma_srq_posted(const struct nfsrdma_srq *srq)
{
	return atomic_read(&srq->posted);
}

static void set_demand(struct nfsrdma_io *io, u32 receives)
{
	lockdep_assert_held(&io->lock);
	atomic_add(receives - io->demand.receives, &io->srq->demand);
	io->demand.receives = receives;
}

static u32 receives_for_peak(const struct nfsrdma_conn *conn)
{
	return min(2 * conn->io->demand.peak, conn->params.credits);
}

/* Notes that @conn holds more Calls than at any time since its last tick. */
void nfsrdma_srq_note_call(struct nfsrdma_conn *conn)
{
	struct nfsrdma_io *io = conn->io;

	io->demand.peak = io->credits.held;
	set_demand(io, max(io->demand.receives, receives_for_peak(conn)));
}

/* Returns how many Receives to post now. That is none, or enough to be worth a doorbell. */
static u32 shortfall(const struct nfsrdma_conn *conn)
{
	const struct nfsrdma_srq *srq = conn->io->srq;
	u32 level = max_t(u32, conn->params.credits, atomic_read(&srq->demand)) +
		    NFSRDMA_SRQ_BATCH + READ_ONCE(srq->members);
	u32 posted = nfsrdma_srq_posted(srq);
	u32 missing = nfsrdma_excess(min(level, srq->depth), posted);

	return missing >= min(posted, srq->batch) ? missing : 0;
}

/* Posts the missing Receives that are free, and returns how many are still missing. */
static u32 post_free(struct nfsrdma_conn *conn)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	const struct ib_recv_wr *first, *refused = NULL;
	u32 missing, count, posted;

	spin_lock(&srq->lock);
	collect_returned(srq);
	missing = shortfall(conn);
	count = min(missing, srq->free_count);
	first = nfsrdma_recv_chain(conn, &srq->free, count);
	/* They count first, as they may complete at once on another member's CPU. */
	atomic_add(count, &srq->posted);
	if (first && ib_post_srq_recv(srq->ib_srq, first, &refused))
		refused = refused ?: first;
	posted = count - nfsrdma_recv_unchain(conn, &srq->free, refused);

	srq->free_count -= posted;
	srq->unused = min(srq->unused, srq->free_count);
	/*
	 * The SRQ is full, because Receives that we counted as lost still take up its slots. From
	 * now on, each Receive that completes is replaced at once.
	 */
	if (refused) {
		atomic_add(missing - count, &srq->posted);
		srq->batch = 1;
		WRITE_ONCE(srq->refused, READ_ONCE(srq->refused) ?: jiffies ?: 1);
	}
	spin_unlock(&srq->lock);
	return refused ? 0 : missing - posted;
}

/*
 * Posts what the SRQ lacks. Without memory a later call makes up for it, and the peers' Sends wait
 * meanwhile. The caller has entered @conn.
 */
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

/*
 * Unmaps the @count free Receives that were used least recently, and moves them to @dead. The
 * caller holds srq->lock.
 */
static void take_free(struct nfsrdma_srq *srq, u32 count, struct list_head *dead)
{
	srq->free_count -= count;
	while (count--) {
		unmap(srq, list_last_entry(&srq->free, struct nfsrdma_buffer, pool_node));
		list_move(srq->free.prev, dead);
	}
}

/*
 * Each member's tick calls this. It lets the member's demand decay, finds out whether the SRQ is
 * broken, and frees the Receives that have lain unused for @period.
 */
void nfsrdma_srq_tick(struct nfsrdma_conn *conn, unsigned long period)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	unsigned long refused = READ_ONCE(srq->refused);
	struct nfsrdma_io *io = conn->io;
	LIST_HEAD(dead);

	spin_lock(&io->lock);
	set_demand(io, max(io->demand.receives / 2, receives_for_peak(conn)));
	io->demand.peak = 0;
	spin_unlock(&io->lock);

	if (refused && jiffies - refused >= REFUSAL_TIMEOUT)
		WRITE_ONCE(srq->broken, true);
	spin_lock(&srq->lock);
	if (jiffies - srq->trimmed >= period) {
		collect_returned(srq);
		take_free(srq, srq->unused, &dead);
		srq->unused = srq->free_count;
		srq->trimmed = jiffies;
	}
	spin_unlock(&srq->lock);
	destroy_recvs(conn, &dead);
}

/* Handles an SRQ's asynchronous events. It may run in hard-irq context. */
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

/*
 * Makes @conn a member of an SRQ, unless it is one already. Returns the SRQ for its queue pair, or
 * NULL.
 */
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
	/* Pairs with nfsrdma_srq_put(), which may then free a Receive. */
	smp_store_release(&srq->destroyed, true);
	destroy_returned(conn);
	ib_dealloc_pd(srq->pd);
}

/*
 * Takes @conn, whose queue pair is gone, out of its SRQ. The queue pair may have taken up to @lost
 * Receives with it, which only the SRQ's end can free. So those are replaced, and the SRQ takes no
 * new member.
 */
void nfsrdma_srq_leave(struct nfsrdma_conn *conn, u32 lost)
{
	struct nfsrdma_srq *srq = conn->io->srq;
	bool last;

	atomic_sub(conn->io->demand.receives, &srq->demand);
	discount(srq, lost);
	/* Refill now, as the other members might get no completion that would do it. */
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

/*
 * Drops the reference of @conn to the SRQ that it has left. This comes as it is freed, or if it
 * goes on with Receives of its own.
 */
void nfsrdma_srq_forget(struct nfsrdma_conn *conn)
{
	if (conn->io->srq)
		kref_put(&conn->io->srq->ref, free_queue);
	conn->io->srq = NULL;
}
