// SPDX-License-Identifier: GPL-2.0
/*
 * Posting and polling, with a real adapter's accounting: a request holds its
 * slot until its own completion, or that of a later request, has been polled.
 *
 * To fail partway through a chain, we cut the caller's chain for the length
 * of the driver's call. shim_lock keeps back the completions that would let
 * the caller reuse it meanwhile.
 */
#include "shim.h"

static struct shim_request *request_at(const struct shim_queue *queue, u32 age)
{
	return &queue->ring[(queue->oldest + age) % queue->size];
}

static struct shim_request *occupy(struct shim_queue *queue, u64 wr_id, bool signalled)
{
	struct shim_request *request = request_at(queue, queue->used++);
	static u64 last_ticket;

	*request = (struct shim_request){ .wr_id = wr_id, .signalled = signalled };
	request->ticket = ++last_ticket;
	queue->peak = max(queue->peak, queue->used);
	if (queue->cq)
		shim_exceeds("completions that a flush would put in the CQ", ++queue->cq->owed,
			     queue->cq->size);
	return request;
}

bool shim_still_posted(const struct shim_use *use)
{
	const struct shim_qp *qp = shim_find_qp(use->qp);
	const struct shim_queue *queue;

	if (!qp)
		return false;
	queue = use->receive ? &qp->recv : &qp->send;
	return queue->used && request_at(queue, 0)->ticket <= use->ticket;
}

/* Frees the slots up to the request that @wc completes, if @queue holds it. */
static bool retire(struct shim_queue *queue, const struct ib_wc *wc)
{
	bool failed = wc->status != IB_WC_SUCCESS;
	u32 count;

	for (count = 1; count <= queue->used; count++) {
		const struct shim_request *request = request_at(queue, count - 1);

		if (request->wr_id != wc->wr_id || !(request->signalled || failed))
			continue;
		if (failed && request->key)
			shim_key_flushed(request->key);
		queue->oldest = (queue->oldest + count) % queue->size;
		queue->used -= count;
		if (queue->cq)
			queue->cq->owed -= count;
		return true;
	}
	return false;
}

/* How many requests of a chain of @length get into @queue. */
static u32 admit(const struct shim_queue *queue, u32 length, const char *what)
{
	if (shim_exceeds(what, queue->used + length, queue->size))
		return queue->size - queue->used;
	return length;
}

static bool has_opcode(enum ib_wr_opcode opcode)
{
	return !(opcode == IB_WR_LOCAL_INV && shim_has(SHIM_NO_LOCAL_INV)) &&
	       !(opcode == IB_WR_RDMA_READ_WITH_INV && shim_has(SHIM_NO_READ_WITH_INV));
}

static void check_empty_write(const struct shim_qp *qp, const struct ib_send_wr *wr)
{
	if (shim_has(SHIM_KEY_0_IS_LOCAL) && !rdma_wr(wr)->rkey && !qp->failed)
		shim_violation("an RDMA Write with key 0");
	if (shim_has(SHIM_READS_FIRST_SGE) && !wr->sg_list)
		shim_violation("an RDMA Write whose SGE list is NULL");
}

static void check_send(const struct shim_qp *qp, const struct ib_send_wr *wr)
{
	u64 bytes = 0;
	int i;

	switch (wr->opcode) {
	case IB_WR_REG_MR:
	case IB_WR_LOCAL_INV:
		return;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		shim_exceeds("SGEs in an RDMA Read", wr->num_sge, qp->read_sges);
		if (shim_profile && wr->num_sge > (shim_profile->sgl_rd ?: INT_MAX))
			shim_count(SHIM_WIDE_READS);
		if (!qp->ord && !qp->failed)
			shim_violation("an RDMA Read with an ORD of 0");
		return;
	case IB_WR_RDMA_WRITE:
		if (!wr->num_sge)
			check_empty_write(qp, wr);
		break;
	default:
		break;
	}

	shim_exceeds("SGEs in a Send or Write", wr->num_sge, qp->send.sges);
	for (i = 0; i < wr->num_sge; i++) {
		/* Mellanox adapters read a length of 0 as 2 GiB. */
		if (!wr->sg_list[i].length)
			shim_violation("an SGE of length 0");
		bytes += wr->sg_list[i].length;
	}
	if (wr->send_flags & IB_SEND_INLINE) {
		shim_count(SHIM_INLINE);
		shim_exceeds("inline bytes", bytes, qp->inline_data);
	}
}

static enum shim_counter opcode_counter(enum ib_wr_opcode opcode)
{
	switch (opcode) {
	case IB_WR_SEND:
		return SHIM_SEND;
	case IB_WR_SEND_WITH_INV:
		return SHIM_SEND_WITH_INV;
	case IB_WR_RDMA_WRITE:
		return SHIM_RDMA_WRITE;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return SHIM_RDMA_READ;
	case IB_WR_REG_MR:
		return SHIM_REG_MR;
	case IB_WR_LOCAL_INV:
		return SHIM_LOCAL_INV;
	default:
		return SHIM_OTHER_OPCODE;
	}
}

static void record_send(struct shim_qp *qp, const struct ib_send_wr *wr)
{
	bool signalled = qp->signal_all || (wr->send_flags & IB_SEND_SIGNALED);
	struct shim_request *request = occupy(&qp->send, wr->wr_id, signalled);
	struct shim_use use = { .qp = qp->qp, .ticket = request->ticket };
	enum shim_counter kind = opcode_counter(wr->opcode);

	shim_count(kind);
	if (kind == SHIM_REG_MR) {
		request->key = reg_wr(wr)->key;
		shim_key_register(qp, reg_wr(wr), &use);
		return;
	}
	if (kind == SHIM_LOCAL_INV || wr->opcode == IB_WR_RDMA_READ_WITH_INV) {
		request->key = wr->ex.invalidate_rkey;
		shim_key_invalidate(qp, request->key, &use);
	}
	if (wr->send_flags & IB_SEND_INLINE)
		shim_dma_posted_inline(wr->sg_list, wr->num_sge);
	else if (kind != SHIM_LOCAL_INV)
		shim_dma_posted(&use, wr->sg_list, wr->num_sge,
				kind == SHIM_RDMA_READ ? DMA_FROM_DEVICE : DMA_TO_DEVICE);
}

/*
 * Posts on a failed queue pair are spared: they are how a caller drains it,
 * and the RDMA core itself warns if one is refused.
 */
static u32 inject_fault(const struct shim_qp *qp, u32 length, const char *whole,
			const char *partway)
{
	if (qp->failed)
		return length;
	if (shim_should_fail(whole))
		return 0;
	return length > 1 && shim_should_fail(partway) ? length / 2 : length;
}

static int post_first_sends(struct ib_qp *qp, const struct ib_send_wr *chain, u32 count,
			    const struct ib_send_wr **bad)
{
	struct ib_send_wr *last = (struct ib_send_wr *)chain, *rest;
	int err;

	*bad = chain;
	if (!count)
		return -ENOMEM;
	while (--count)
		last = last->next;
	rest = last->next;
	last->next = NULL;
	err = shim_driver.post_send(qp, chain, bad);
	last->next = rest;
	if (err)
		return err;
	*bad = rest;
	return rest ? -ENOMEM : 0;
}

static int post_sends(struct shim_qp *qp, const struct ib_send_wr *chain,
		      const struct ib_send_wr **bad)
{
	const struct ib_send_wr *wr, *refused;
	u32 length = 0;
	int err;

	for (wr = chain; wr && has_opcode(wr->opcode); wr = wr->next, length++)
		check_send(qp, wr);
	if (wr)
		shim_violation("opcode %d, which the device lacks", wr->opcode);
	length = admit(&qp->send, length, "send queue slots in use");
	length = inject_fault(qp, length, "post_send", "post_send_partway");

	err = post_first_sends(qp->qp, chain, length, &refused);
	for (wr = chain; wr != refused; wr = wr->next)
		record_send(qp, wr);
	if (err)
		*bad = refused;
	shim_count(SHIM_SEND_DOORBELLS);
	return err;
}

int shim_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct shim_qp *tracked;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&shim_lock, flags);
	tracked = wr ? shim_find_qp(qp) : NULL;
	if (tracked) {
		err = post_sends(tracked, wr, bad);
		if (!tracked->failed)
			shim_events_offer(qp);
	}
	spin_unlock_irqrestore(&shim_lock, flags);
	return tracked ? err : shim_driver.post_send(qp, wr, bad);
}

/* Receives are independent of each other, so they can go in one at a time. */
static int post_receives(struct shim_qp *qp, const struct ib_recv_wr *chain,
			 const struct ib_recv_wr **bad)
{
	const struct ib_recv_wr *wr, *unused;
	u32 length = 0;
	int err = 0;

	for (wr = chain; wr; wr = wr->next, length++)
		shim_exceeds("SGEs in a Receive", wr->num_sge, qp->recv.sges);
	length = admit(&qp->recv, length, "receive queue slots in use");
	length = inject_fault(qp, length, "post_recv", "post_recv_partway");

	for (wr = chain; wr; wr = wr->next) {
		struct shim_use use = { .qp = qp->qp, .receive = true };
		struct ib_recv_wr single = *wr;

		single.next = NULL;
		err = length-- ? shim_driver.post_recv(qp->qp, &single, &unused) : -ENOMEM;
		if (err) {
			*bad = wr;
			break;
		}
		use.ticket = occupy(&qp->recv, wr->wr_id, true)->ticket;
		shim_dma_posted(&use, wr->sg_list, wr->num_sge, DMA_FROM_DEVICE);
		shim_count(SHIM_RECV);
	}
	shim_count(SHIM_RECV_DOORBELLS);
	return err;
}

int shim_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct shim_qp *tracked;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&shim_lock, flags);
	tracked = shim_find_qp(qp);
	if (tracked) {
		err = post_receives(tracked, wr, bad);
		if (!tracked->failed)
			shim_events_offer(qp);
	}
	spin_unlock_irqrestore(&shim_lock, flags);
	return tracked ? err : shim_driver.post_recv(qp, wr, bad);
}

/* Which queue pair will take one is open, so nothing shows how long its memory is in use. */
int shim_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad)
{
	const struct ib_recv_wr *each;
	unsigned long flags;

	if (shim_should_fail("post_srq_recv")) {
		*bad = wr;
		return -ENOMEM;
	}
	spin_lock_irqsave(&shim_lock, flags);
	for (each = wr; each; each = each->next) {
		shim_dma_posted_shared(each->sg_list, each->num_sge);
		shim_count(SHIM_RECV);
	}
	shim_count(SHIM_RECV_DOORBELLS);
	spin_unlock_irqrestore(&shim_lock, flags);
	return shim_driver.post_srq_recv(srq, wr, bad);
}

static void record_completion(struct shim_qp *qp, const struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS) {
		/* The opcode is undefined, so it could be from either queue. */
		shim_count(SHIM_ERROR_COMPLETIONS);
		qp->failed = true;
		if (!retire(&qp->recv, wc))
			retire(&qp->send, wc);
	} else if (wc->opcode & IB_WC_RECV) {
		shim_count(SHIM_RECV_COMPLETIONS);
		retire(&qp->recv, wc);
		qp->messages++;
		if (wc->wc_flags & IB_WC_WITH_INVALIDATE)
			shim_key_invalidated_by_peer(wc->ex.invalidate_rkey);
	} else {
		shim_count(SHIM_SEND_COMPLETIONS);
		retire(&qp->send, wc);
	}
}

int shim_poll_cq(struct ib_cq *cq, int budget, struct ib_wc *wcs)
{
	int i, count = shim_driver.poll_cq(cq, budget, wcs);
	unsigned long flags;

	spin_lock_irqsave(&shim_lock, flags);
	shim_check_poll(cq);
	for (i = 0; i < count; i++) {
		struct shim_qp *tracked = shim_find_qp(wcs[i].qp);

		if (tracked)
			record_completion(tracked, &wcs[i]);
	}
	spin_unlock_irqrestore(&shim_lock, flags);
	return count;
}
