// SPDX-License-Identifier: GPL-2.0
/* Carries work requests out, as they are posted. All of this runs under the lock. */
#include "offload.h"

/* In place of a status: the request has to wait. */
#define STALLS ((enum ib_wc_status)-1)

/* A copy, as a caller may reuse a request once it is posted. */
struct stalled_request {
	struct list_head node;
	union {
		struct ib_send_wr wr;
		struct ib_rdma_wr rdma;
		struct ib_reg_wr reg;
	};
	struct ib_sge sges[];
};

static struct offload_receive take_receive(struct offload_rq *rq)
{
	struct offload_receive receive = rq->ring[rq->head];

	rq->head = rq->head + 1 == rq->size ? 0 : rq->head + 1;
	rq->count--;
	return receive;
}

static void flush(struct offload_qp *qp, struct offload_cq *cq, struct ib_cqe *cqe)
{
	offload_complete(cq, &(struct ib_wc){
		.wr_cqe = cqe, .qp = qp->ib, .status = IB_WC_WR_FLUSH_ERR });
}

void offload_fail(struct offload_qp *qp)
{
	struct stalled_request *request, *next;

	if (qp->ib->srq && !qp->failed)
		irq_work_queue(&qp->last_wqe);
	qp->failed = true;
	offload_hasten(qp->send_cq, qp->ib);
	offload_hasten(qp->recv_cq, qp->ib);
	list_del_init(&qp->waiting);
	list_for_each_entry_safe(request, next, &qp->stalled, node) {
		flush(qp, qp->send_cq, request->wr.wr_cqe);
		kfree(request);
	}
	INIT_LIST_HEAD(&qp->stalled);
	while (!qp->ib->srq && qp->rq->count)
		flush(qp, qp->recv_cq, take_receive(qp->rq).cqe);
}

static enum ib_wc_status send(struct offload_qp *qp, const struct ib_send_wr *wr,
			      struct offload_qp *peer)
{
	struct ib_wc wc = { .qp = peer->ib, .opcode = IB_WC_RECV };
	struct offload_rq *rq = peer->rq;
	int moved;

	if (!rq->count) {
		if (!qp->retries_for_ever)
			return IB_WC_RNR_RETRY_EXC_ERR;
		offload_counters.rnr_waits++;
		list_add_tail(&qp->waiting, &rq->waiters);
		return STALLS;
	}
	moved = offload_copy(qp->ib->pd, wr, rq->pd, rq->ring[rq->head].sge);
	if (moved < 0)
		return IB_WC_REM_INV_REQ_ERR;
	if (wr->opcode == IB_WR_SEND_WITH_INV) {
		if (!offload_invalidate(peer->ib->pd, wr->ex.invalidate_rkey))
			return IB_WC_REM_INV_REQ_ERR;
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = wr->ex.invalidate_rkey;
	}
	wc.wr_cqe = take_receive(rq).cqe;
	wc.byte_len = moved;
	offload_complete_later(peer, &wc);
	return IB_WC_SUCCESS;
}

static enum ib_wc_status execute(struct offload_qp *qp, const struct ib_send_wr *wr,
				 struct ib_wc *wc)
{
	struct offload_qp *peer = offload_find(offload_qps, qp->peer);

	if (qp->failed)
		return IB_WC_WR_FLUSH_ERR;
	if (wr->opcode == IB_WR_REG_MR) {
		wc->opcode = IB_WC_REG_MR;
		return offload_register(qp->ib->pd, reg_wr(wr)) ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR;
	}
	if (wr->opcode == IB_WR_LOCAL_INV) {
		wc->opcode = IB_WC_LOCAL_INV;
		return offload_invalidate(qp->ib->pd, wr->ex.invalidate_rkey) ? IB_WC_SUCCESS :
										IB_WC_MW_BIND_ERR;
	}
	/* An adapter would retry for seconds, in which the peer's disconnect arrives. */
	if (!peer || peer->failed)
		return STALLS;

	switch (wr->opcode) {
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_WRITE:
		wc->opcode = wr->opcode == IB_WR_RDMA_READ ? IB_WC_RDMA_READ : IB_WC_RDMA_WRITE;
		wc->byte_len = offload_copy(qp->ib->pd, wr, peer->ib->pd, (struct ib_sge){
			rdma_wr(wr)->remote_addr, INT_MAX, rdma_wr(wr)->rkey });
		return (int)wc->byte_len < 0 ? IB_WC_REM_ACCESS_ERR : IB_WC_SUCCESS;
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_INV:
		wc->opcode = IB_WC_SEND;
		return send(qp, wr, peer);
	default:
		return IB_WC_LOC_QP_OP_ERR;
	}
}

static enum ib_wc_status carry_out(struct offload_qp *qp, const struct ib_send_wr *wr)
{
	struct ib_wc wc = { .wr_cqe = wr->wr_cqe, .qp = qp->ib };

	wc.status = execute(qp, wr, &wc);
	if (wc.status && wc.status != STALLS) {
		offload_hasten(qp->send_cq, qp->ib);
		offload_complete(qp->send_cq, &wc);
	} else if (!wc.status && (qp->signal_all || wr->send_flags & IB_SEND_SIGNALED)) {
		offload_complete_later(qp, &wc);
	}
	return wc.status;
}

static bool has_sges(const struct ib_send_wr *wr)
{
	return wr->opcode != IB_WR_REG_MR && wr->opcode != IB_WR_LOCAL_INV;
}

static int stall(struct offload_qp *qp, const struct ib_send_wr *wr)
{
	int count = has_sges(wr) ? wr->num_sge : 0;
	struct stalled_request *request = kmalloc(struct_size(request, sges, count), GFP_ATOMIC);

	if (!request)
		return -ENOMEM;
	if (wr->opcode == IB_WR_REG_MR)
		request->reg = *reg_wr(wr);
	else if (wr->opcode == IB_WR_RDMA_READ || wr->opcode == IB_WR_RDMA_WRITE)
		request->rdma = *rdma_wr(wr);
	else
		request->wr = *wr;
	for (int i = 0; i < count; i++)
		request->sges[i] = wr->sg_list[i];
	request->wr.sg_list = request->sges;
	list_add_tail(&request->node, &qp->stalled);
	return 0;
}

static void resume(struct offload_qp *qp)
{
	struct stalled_request *request, *next;

	list_del_init(&qp->waiting);
	list_for_each_entry_safe(request, next, &qp->stalled, node) {
		enum ib_wc_status status = carry_out(qp, &request->wr);

		if (status == STALLS)
			return;
		list_del(&request->node);
		kfree(request);
		if (status) {
			offload_fail(qp);
			return;
		}
	}
}

static int post_sends(struct offload_qp *qp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad)
{
	for (offload_counters.doorbells++; wr; wr = wr->next) {
		enum ib_wc_status status = list_empty(&qp->stalled) ? carry_out(qp, wr) : STALLS;

		offload_counters.requests++;
		offload_counters.sges += has_sges(wr) ? wr->num_sge : 0;
		if (status == STALLS && stall(qp, wr)) {
			list_del_init(&qp->waiting);
			*bad = wr;
			return -ENOMEM;
		}
		if (status && status != STALLS)
			offload_fail(qp);
	}
	return 0;
}

int offload_post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct offload_qp *qp;
	u64 began = get_cycles();
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&offload_lock, flags);
	qp = offload_find(offload_qps, ib->qp_num);
	if (qp)
		err = post_sends(qp, wr, bad);
	offload_device_cycles += get_cycles() - began;
	spin_unlock_irqrestore(&offload_lock, flags);
	return qp ? err : offload_driver.post_send(ib, wr, bad);
}

static int post_receives(struct offload_rq *rq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	for (offload_counters.doorbells++; wr && rq->count < rq->size; wr = wr->next) {
		u32 index = rq->head + rq->count++;

		rq->ring[index < rq->size ? index : index - rq->size] = (struct offload_receive){
			wr->wr_cqe, wr->num_sge ? *wr->sg_list : (struct ib_sge){} };
	}
	/* One that stalls again has emptied the queue, so this ends. */
	while (rq->count && !list_empty(&rq->waiters))
		resume(list_first_entry(&rq->waiters, struct offload_qp, waiting));
	if (wr)
		*bad = wr;
	return wr ? -ENOMEM : 0;
}

int offload_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct offload_qp *qp;
	u64 began = get_cycles();
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&offload_lock, flags);
	qp = offload_find(offload_qps, ib->qp_num);
	if (qp)
		err = post_receives(qp->rq, wr, bad);
	if (qp && qp->failed)
		offload_fail(qp);
	offload_device_cycles += get_cycles() - began;
	spin_unlock_irqrestore(&offload_lock, flags);
	return qp ? err : offload_driver.post_recv(ib, wr, bad);
}

int offload_post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad)
{
	struct offload_rq *rq;
	u64 began = get_cycles();
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&offload_lock, flags);
	rq = offload_find(offload_srqs, (unsigned long)ib);
	if (rq)
		err = post_receives(rq, wr, bad);
	offload_device_cycles += get_cycles() - began;
	spin_unlock_irqrestore(&offload_lock, flags);
	return rq ? err : offload_driver.post_srq_recv(ib, wr, bad);
}
