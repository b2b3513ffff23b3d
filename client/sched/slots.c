// SPDX-License-Identifier: GPL-2.0
/*
 * A slot for each RPC under way. File data and other RPCs have limits and backlogs of their own,
 * so that no amount of writeback keeps a small RPC from its connection. xprt.reserve_lock guards
 * it all.
 */
#include <linux/sunrpc/clnt.h>

#include "xprtrdma.h"

/*
 * Under GSS, file data gets only this many slots. A small Call can then overtake all of those RPCs,
 * and still stay within nfsd's sequence window: see gss_window.c.
 */
#define GSS_DATA_SLOTS	64U
/* This many slots are always allocated, so that writeback goes on without free memory. */
#define RESERVED_SLOTS	16U
#define SLOT_SIZE	SZ_2K

static struct rpc_wait_queue *backlog_of(struct xprtrdma_xprt *transport, enum rpc_class class)
{
	return class == CLASS_DATA ? &transport->xprt.backlog : &transport->slots.other_backlog;
}

static u32 limit_of(struct xprtrdma_xprt *transport, enum rpc_class class)
{
	return class == CLASS_DATA ? transport->xprt.max_reqs : transport->tunables.credits;
}

/* Allocates the reserved slots. xprt_free() frees them. */
int xprtrdma_slots_init(struct xprtrdma_xprt *transport)
{
	struct rpc_xprt *xprt = &transport->xprt;

	rpc_init_priority_wait_queue(&transport->slots.other_backlog, "xprt_backlog");
	INIT_LIST_HEAD(&transport->slots.taken_list);
	transport->slots.last_answer = jiffies;
	transport->slots.last_use = jiffies;
	xprt->min_reqs = min(transport->tunables.credits, RESERVED_SLOTS);
	for (; xprt->num_reqs < xprt->min_reqs; xprt->num_reqs++) {
		struct xprtrdma_rpc *rpc = kzalloc(SLOT_SIZE, GFP_KERNEL);

		if (!rpc)
			return -ENOMEM;
		list_add(&rpc->rqst.rq_list, &xprt->free);
	}
	return 0;
}

void xprtrdma_slots_exit(struct xprtrdma_xprt *transport)
{
	rpc_destroy_wait_queue(&transport->slots.other_backlog);
}

/*
 * Sets the limits on slots for the connections that the transport has now, as each connection for
 * data has its own credits. The caller holds transport->send_mutex.
 */
void xprtrdma_slots_resize(struct xprtrdma_xprt *transport)
{
	const struct xprtrdma_xprt_sched *sched = &transport->sched;
	u32 limit = (1 + sched->data_conns) * transport->tunables.credits;
	struct rpc_xprt *xprt = &transport->xprt;

	lockdep_assert_held(&transport->send_mutex);
	if (sched->has_gss_data && (sched->control || sched->data_conns))
		limit = min(limit, GSS_DATA_SLOTS);
	spin_lock(&xprt->reserve_lock);
	if (limit > xprt->max_reqs)
		rpc_wake_up(&xprt->backlog);
	xprt->max_reqs = limit;
	spin_unlock(&xprt->reserve_lock);
}

/*
 * Frees a place for a task in the backlog. A task that is woken may be killed before it takes its
 * slot, so the last RPC to end wakes the whole backlog.
 */
static void give_back(struct xprtrdma_xprt *transport, enum rpc_class class)
{
	struct rpc_wait_queue *backlog = backlog_of(transport, class);

	lockdep_assert_held(&transport->xprt.reserve_lock);
	transport->slots.taken[class]--;
	if (!backlog->qlen)
		return;
	if (!transport->slots.taken[class])
		rpc_wake_up(backlog);
	else if (transport->slots.taken[class] < limit_of(transport, class))
		rpc_wake_up_next(backlog);
}

/*
 * Takes a spare RPC slot, or allocates one. The caller holds xprt.reserve_lock, which this may drop
 * meanwhile.
 */
static struct xprtrdma_rpc *take_slot(struct rpc_xprt *xprt)
	__must_hold(&xprt->reserve_lock)
{
	struct xprtrdma_rpc *rpc = list_first_entry_or_null(&xprt->free, struct xprtrdma_rpc,
							    rqst.rq_list);

	if (rpc) {
		list_del(&rpc->rqst.rq_list);
		return rpc;
	}
	spin_unlock(&xprt->reserve_lock);
	rpc = kzalloc(SLOT_SIZE, rpc_task_gfp_mask() | __GFP_NOMEMALLOC);
	spin_lock(&xprt->reserve_lock);
	xprt->num_reqs += !!rpc;
	xprt->stat.max_slots = max_t(unsigned long, xprt->stat.max_slots, xprt->num_reqs);
	return rpc;
}

/*
 * Counts the time that @task has taken to get its slot, if it has slept meanwhile. All of it counts
 * against the queue that it slept in last, as that is the narrowest. Any queue but the backlog is
 * NFSv4's, and is nearly always its session's.
 */
static void count_sleep(struct xprtrdma_xprt *transport, const struct rpc_task *task,
			enum rpc_class class)
{
	u64 us = ktime_us_delta(ktime_get(), task->tk_start);

	if (task->tk_waitqueue == backlog_of(transport, class))
		transport->slots.slot_wait_us += us;
	else if (task->tk_client && task->tk_client->cl_vers == NFS_VERSION_4)
		transport->slots.session_wait_us += us;
}

static void begin_wait(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc)
{
	struct xprtrdma_slots *slots = &transport->slots;

	slots->most_taken = max(slots->most_taken,
				slots->taken[CLASS_DATA] + slots->taken[CLASS_OTHER]);
	rpc->taken = jiffies;
	if (list_empty(&slots->taken_list))
		slots->wait_began = rpc->taken;
	list_add_tail(&rpc->taken_node, &slots->taken_list);
}

static void end_wait(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc, bool answered)
{
	unsigned long now = jiffies;

	list_del(&rpc->taken_node);
	transport->slots.waited = answered ? 0 :
				  transport->slots.waited + now - transport->slots.wait_began;
	transport->slots.wait_began = now;
	transport->slots.last_use = now;
	if (answered)
		transport->slots.last_answer = now;
}

void xprtrdma_slots_alloc(struct rpc_xprt *xprt, struct rpc_task *task)
{
	struct xprtrdma_xprt *transport = to_transport(xprt);
	enum rpc_class class = xprtrdma_procedure_class(task);
	struct xprtrdma_rpc *rpc;

	spin_lock(&xprt->reserve_lock);
	if (transport->slots.taken[class] >= limit_of(transport, class)) {
		task->tk_status = -EAGAIN;
		rpc_sleep_on(backlog_of(transport, class), task, NULL);
		spin_unlock(&xprt->reserve_lock);
		return;
	}
	transport->slots.taken[class]++;
	rpc = take_slot(xprt);
	if (rpc)
		begin_wait(transport, rpc);
	else
		give_back(transport, class);
	if (rpc && task->tk_waitqueue)
		count_sleep(transport, task, class);
	spin_unlock(&xprt->reserve_lock);

	task->tk_status = rpc ? 0 : -ENOMEM;
	if (!rpc)
		return;
	rpc->class = class;
	INIT_LIST_HEAD(&rpc->queued);
	xprtrdma_rpc_init_slot(rpc);
	task->tk_rqstp = &rpc->rqst;
}

int xprtrdma_slots_alloc_buffer(struct rpc_task *task)
{
	struct xprtrdma_rpc *rpc = to_rpc(task->tk_rqstp);
	int error = rpc->class == CLASS_DATA ? xprtrdma_call_inspect_payload(rpc) : 0;

	if (unlikely(error))
		return error;
	if (nfsrdma_buf_lend(&rpc->rqst, rpc->buffer, SLOT_SIZE - sizeof(*rpc)))
		return 0;
	return nfsrdma_buf_alloc(task);
}

void xprtrdma_slots_free(struct rpc_xprt *xprt, struct rpc_rqst *rqst)
{
	struct xprtrdma_xprt *transport = to_transport(xprt);
	bool answered = rqst->rq_reply_bytes_recvd;
	struct xprtrdma_rpc *rpc = to_rpc(rqst);
	enum rpc_class class = rpc->class;

	memset(rpc, 0, offsetof(struct xprtrdma_rpc, taken_node));
	spin_lock(&xprt->reserve_lock);
	end_wait(transport, rpc, answered);
	give_back(transport, class);
	list_add(&rqst->rq_list, &xprt->free);
	spin_unlock(&xprt->reserve_lock);
}

/*
 * Returns how many RPCs are under way, and how long they have waited. An RPC keeps its slot through
 * every resend, so the oldest slot is the oldest request.
 */
struct xprtrdma_waiters xprtrdma_slots_waiters(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_waiters waiters = {};
	struct xprtrdma_rpc *oldest;

	spin_lock(&transport->xprt.reserve_lock);
	oldest = list_first_entry_or_null(&transport->slots.taken_list, struct xprtrdma_rpc,
					  taken_node);
	waiters.most = transport->slots.most_taken;
	waiters.session_wait_us = transport->slots.session_wait_us;
	waiters.slot_wait_us = transport->slots.slot_wait_us;
	waiters.unanswered = transport->slots.waited;
	waiters.since_reply = jiffies - transport->slots.last_answer;
	if (oldest) {
		waiters.count = transport->slots.taken[CLASS_DATA] +
				transport->slots.taken[CLASS_OTHER];
		waiters.oldest = jiffies - oldest->taken;
		waiters.unanswered += jiffies - transport->slots.wait_began;
	} else {
		waiters.unused = jiffies - transport->slots.last_use;
	}
	spin_unlock(&transport->xprt.reserve_lock);
	return waiters;
}

/*
 * This runs every few seconds. It frees only half of the spare slots, so that a steady load has to
 * allocate few anew.
 */
void xprtrdma_slots_trim(struct xprtrdma_xprt *transport)
{
	struct rpc_xprt *xprt = &transport->xprt;
	u32 spare;

	spin_lock(&xprt->reserve_lock);
	spare = nfsrdma_excess(xprt->num_reqs, xprt->min_reqs + transport->slots.taken[CLASS_DATA] +
			       transport->slots.taken[CLASS_OTHER]);
	for (u32 left = DIV_ROUND_UP(spare, 2); left; left--, xprt->num_reqs--) {
		struct rpc_rqst *coldest = list_last_entry(&xprt->free, struct rpc_rqst, rq_list);

		list_del(&coldest->rq_list);
		kfree(coldest);
	}
	spin_unlock(&xprt->reserve_lock);
}
