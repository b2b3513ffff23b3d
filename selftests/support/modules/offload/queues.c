// SPDX-License-Identifier: GPL-2.0
/* CQs, receive queues and queue pairs, each beside the driver's own, which lies unused. */
#include "offload.h"

#define RNR_RETRY_FOR_EVER 7

/* With the lock. */
void offload_complete(struct offload_cq *cq, const struct ib_wc *wc)
{
	if (WARN_ONCE(cq->tail - cq->head == cq->size, "rdma_offload: a CQ overruns\n"))
		return;
	cq->ring[cq->tail++ & (cq->size - 1)] = *wc;
	offload_counters.completions++;
	if (cq->armed) {
		cq->armed = false;
		offload_interrupt(cq);
	}
}

static void note_poll(struct offload_cq *cq, int count)
{
	u64 now = cq->found_empty || !count ? ktime_get_ns() : 0;

	if (cq->found_empty && cq->poller == current && cq->switches == current->nvcsw)
		offload_counters.polling_ns += now - cq->found_empty;
	cq->found_empty = count ? 0 : now;
	cq->poller = current;
	cq->switches = current->nvcsw;
}

int offload_poll_cq(struct ib_cq *ib, int most, struct ib_wc *wcs)
{
	u64 began = get_cycles();
	struct offload_cq *cq;
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&offload_lock, flags);
	cq = offload_find(offload_cqs, (unsigned long)ib);
	while (cq && count < most && cq->head != cq->tail)
		wcs[count++] = cq->ring[cq->head++ & (cq->size - 1)];
	if (cq)
		note_poll(cq, count);
	if (cq && offload_timing)
		offload_time_cq(cq, began, count);
	spin_unlock_irqrestore(&offload_lock, flags);
	return cq ? count : offload_driver.poll_cq(ib, most, wcs);
}

/* As on mlx5, arming a CQ that holds a completion raises an interrupt, and reports nothing. */
int offload_req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags how)
{
	u64 began = get_cycles();
	struct offload_cq *cq;
	unsigned long flags;

	spin_lock_irqsave(&offload_lock, flags);
	cq = offload_find(offload_cqs, (unsigned long)ib);
	if (cq) {
		cq->armed = cq->head == cq->tail;
		cq->found_empty = 0;
		if (!cq->armed)
			offload_interrupt(cq);
		if (offload_timing)
			offload_time_cq(cq, began, 0);
	}
	spin_unlock_irqrestore(&offload_lock, flags);
	return cq ? 0 : offload_driver.req_notify_cq(ib, how);
}

/* Only the creation of a queue pair shows that a CQ is ours to serve. */
static struct offload_cq *adopt_cq(struct ib_cq *ib)
{
	u32 size = roundup_pow_of_two(ib->cqe);
	struct offload_cq *cq;

	spin_lock_irq(&offload_lock);
	cq = offload_find(offload_cqs, (unsigned long)ib);
	spin_unlock_irq(&offload_lock);
	if (cq)
		return cq;

	cq = kvzalloc(struct_size(cq, ring, size), GFP_KERNEL);
	if (!cq)
		return NULL;
	cq->ib = ib;
	cq->size = size;
	cq->armed = true;
	offload_wire_open(cq);
	offload_enter(offload_cqs, &cq->object, (unsigned long)ib);
	return cq;
}

int offload_destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct offload_cq *cq = offload_take(offload_cqs, (unsigned long)ib);
	int err;

	if (cq)
		offload_wire_close(cq);
	err = offload_driver.destroy_cq(ib, udata);
	offload_free(cq);
	return err;
}

static struct offload_rq *new_rq(struct ib_pd *pd, u32 size)
{
	struct offload_rq *rq = kvzalloc(struct_size(rq, ring, size), GFP_KERNEL);

	if (rq) {
		rq->pd = pd;
		rq->size = size;
		INIT_LIST_HEAD(&rq->waiters);
	}
	return rq;
}

/* With the lock. Those who wait for it go on waiting, as for a peer that has vanished. */
static void forget_waiters(struct offload_rq *rq)
{
	while (!list_empty(&rq->waiters))
		list_del_init(rq->waiters.next);
}

int offload_create_srq(struct ib_srq *ib, struct ib_srq_init_attr *attr, struct ib_udata *udata)
{
	struct offload_rq *rq;
	int err;

	if (udata)
		return offload_driver.create_srq(ib, attr, udata);
	rq = new_rq(ib->pd, attr->attr.max_wr);
	err = rq ? offload_driver.create_srq(ib, attr, udata) : -ENOMEM;
	if (err)
		kvfree(rq);
	else
		offload_enter(offload_srqs, &rq->object, (unsigned long)ib);
	return err;
}

int offload_destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	struct offload_rq *rq = offload_take(offload_srqs, (unsigned long)ib);
	int err = offload_driver.destroy_srq(ib, udata);

	spin_lock_irq(&offload_lock);
	if (rq)
		forget_waiters(rq);
	spin_unlock_irq(&offload_lock);
	offload_free(rq);
	return err;
}

static void raise_last_wqe(struct irq_work *work)
{
	struct ib_qp *ib = container_of(work, struct offload_qp, last_wqe)->ib;
	struct ib_event event = {
		.device = ib->device,
		.element.qp = ib,
		.event = IB_EVENT_QP_LAST_WQE_REACHED,
	};

	if (ib->event_handler)
		ib->event_handler(&event, ib->qp_context);
}

static struct offload_qp *new_qp(struct ib_qp *ib, const struct ib_qp_init_attr *attr)
{
	struct offload_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);

	if (!qp)
		return NULL;
	qp->ib = ib;
	qp->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_LIST_HEAD(&qp->stalled);
	INIT_LIST_HEAD(&qp->waiting);
	init_irq_work(&qp->last_wqe, raise_last_wqe);
	qp->send_cq = adopt_cq(attr->send_cq);
	qp->recv_cq = adopt_cq(attr->recv_cq);

	spin_lock_irq(&offload_lock);
	qp->rq = offload_find(offload_srqs, (unsigned long)attr->srq);
	spin_unlock_irq(&offload_lock);
	if (qp->send_cq && qp->recv_cq && !attr->srq)
		qp->rq = new_rq(ib->pd, attr->cap.max_recv_wr);
	if (qp->send_cq && qp->recv_cq && qp->rq)
		return qp;
	kfree(qp);
	return NULL;
}

int offload_create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct offload_qp *qp;
	int err;

	if (udata || attr->qp_type != IB_QPT_RC)
		return offload_driver.create_qp(ib, attr, udata);
	qp = new_qp(ib, attr);
	if (!qp)
		return -ENOMEM;
	err = offload_driver.create_qp(ib, attr, udata);
	if (!err) {
		offload_enter(offload_qps, &qp->object, ib->qp_num);
		return 0;
	}
	if (!attr->srq)
		kvfree(qp->rq);
	kfree(qp);
	return err;
}

int offload_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	bool fails = mask & IB_QP_STATE && attr->qp_state == IB_QPS_ERR;
	struct offload_qp *qp;

	spin_lock_irq(&offload_lock);
	qp = offload_find(offload_qps, ib->qp_num);
	if (qp && mask & IB_QP_DEST_QPN) {
		qp->peer = attr->dest_qp_num;
		/* The accepting end makes its queue pair later, and so has the higher number. */
		qp->send_cq->of_server = qp->peer < ib->qp_num;
		qp->recv_cq->of_server = qp->send_cq->of_server;
		qp->recv_cq->has_receives = true;
	}
	if (qp && mask & IB_QP_RNR_RETRY)
		qp->retries_for_ever = attr->rnr_retry == RNR_RETRY_FOR_EVER;
	if (qp && fails)
		offload_fail(qp);
	spin_unlock_irq(&offload_lock);
	/* Soft-RoCE would start a flush of its own, and spin for that at the destruction. */
	return qp && fails ? 0 : offload_driver.modify_qp(ib, attr, mask, udata);
}

int offload_destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct offload_qp *qp = offload_take(offload_qps, ib->qp_num);
	int err;

	if (qp) {
		spin_lock_irq(&offload_lock);
		offload_fail(qp);
		if (!ib->srq)
			forget_waiters(qp->rq);
		spin_unlock_irq(&offload_lock);
		irq_work_sync(&qp->last_wqe);
		if (!ib->srq)
			kvfree(qp->rq);
	}
	err = offload_driver.destroy_qp(ib, udata);
	offload_free(qp);
	return err;
}
