// SPDX-License-Identifier: GPL-2.0
/*
 * Creation and destruction of CQs and queue pairs. Software devices round
 * sizes up; through us a caller gets exactly what it asked for.
 *
 * The "queue_pairs" control has one line of NAME=NUMBER words for each.
 */
#include <linux/delay.h>
#include <linux/hashtable.h>

#include "shim.h"

static DEFINE_HASHTABLE(cqs, 6);
static DEFINE_HASHTABLE(qps, 6);

static struct shim_cq *find_cq(const struct ib_cq *cq)
{
	struct shim_cq *tracked;

	hash_for_each_possible(cqs, tracked, node, (unsigned long)cq)
		if (tracked->cq == cq)
			return tracked;
	return NULL;
}

/* @qp is only compared: a completion can outlive its queue pair. */
struct shim_qp *shim_find_qp(const struct ib_qp *qp)
{
	struct shim_qp *tracked;

	lockdep_assert_held(&shim_lock);
	hash_for_each_possible(qps, tracked, node, (unsigned long)qp)
		if (tracked->qp == qp)
			return tracked;
	return NULL;
}

int shim_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	if (udata)
		return shim_driver.alloc_pd(pd, udata);
	if (pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY) {
		spin_lock_irq(&shim_lock);
		shim_violation("a protection domain exposes all memory");
		spin_unlock_irq(&shim_lock);
	}
	return shim_should_fail("alloc_pd") ? -ENOMEM : shim_driver.alloc_pd(pd, udata);
}

int shim_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, void *user)
{
	struct shim_cq *tracked;
	bool too_large;
	int err;

	if (user)
		return shim_driver.create_cq(cq, attr, user);
	if (shim_should_fail("create_cq"))
		return -ENOMEM;

	spin_lock_irq(&shim_lock);
	too_large = shim_exceeds("CQ size", attr->cqe, shim_limits.cqe);
	spin_unlock_irq(&shim_lock);
	if (too_large)
		return -EINVAL;

	tracked = kzalloc(sizeof(*tracked), GFP_KERNEL);
	err = tracked ? shim_driver.create_cq(cq, attr, user) : -ENOMEM;
	if (err) {
		kfree(tracked);
		return err;
	}
	cq->cqe = attr->cqe;
	tracked->cq = cq;
	tracked->size = attr->cqe;

	__module_get(THIS_MODULE);
	spin_lock_irq(&shim_lock);
	hash_add(cqs, &tracked->node, (unsigned long)cq);
	spin_unlock_irq(&shim_lock);
	return 0;
}

int shim_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	int err = shim_driver.destroy_cq(cq, udata);
	struct shim_cq *tracked;

	spin_lock_irq(&shim_lock);
	tracked = find_cq(cq);
	if (tracked) {
		hash_del(&tracked->node);
		kfree(tracked);
		module_put(THIS_MODULE);
	}
	spin_unlock_irq(&shim_lock);
	return err;
}

int shim_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr, struct ib_udata *udata)
{
	bool too_large;

	if (udata)
		return shim_driver.create_srq(srq, attr, udata);
	if (shim_should_fail("create_srq"))
		return -ENOMEM;

	spin_lock_irq(&shim_lock);
	too_large = shim_exceeds("shared receive queue size", attr->attr.max_wr,
				 shim_limits.srq_wr);
	spin_unlock_irq(&shim_lock);
	return too_large ? -EINVAL : shim_driver.create_srq(srq, attr, udata);
}

static int check_capacity(const struct ib_qp_cap *cap)
{
	const struct shim_limits *limits = &shim_limits;

	if (shim_exceeds("send queue size", cap->max_send_wr, limits->qp_wr) ||
	    shim_exceeds("receive queue size", cap->max_recv_wr, limits->qp_wr) ||
	    shim_exceeds("send queue SGEs", cap->max_send_sge, limits->send_sge) ||
	    shim_exceeds("receive queue SGEs", cap->max_recv_sge, limits->recv_sge))
		return -EINVAL;

	if (cap->max_inline_data > limits->inline_data) {
		shim_count(SHIM_REFUSALS);
		return -EINVAL;
	}
	if (max(cap->max_send_wr, cap->max_recv_wr) > limits->hidden_qp_wr) {
		shim_count(SHIM_REFUSALS);
		return -ENOMEM;
	}
	return 0;
}

static struct shim_qp *new_qp(struct ib_qp *qp, const struct ib_qp_init_attr *attr)
{
	const struct ib_qp_cap *cap = &attr->cap;
	size_t slots = cap->max_send_wr + cap->max_recv_wr;
	struct shim_qp *tracked;

	tracked = kvzalloc(sizeof(*tracked) + slots * sizeof(struct shim_request), GFP_KERNEL);
	if (!tracked)
		return NULL;
	tracked->qp = qp;
	tracked->send.ring = (struct shim_request *)(tracked + 1);
	tracked->send.size = cap->max_send_wr;
	tracked->send.sges = cap->max_send_sge;
	tracked->recv.ring = tracked->send.ring + cap->max_send_wr;
	tracked->recv.size = cap->max_recv_wr;
	tracked->recv.sges = cap->max_recv_sge;
	tracked->inline_data = cap->max_inline_data;
	tracked->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	return tracked;
}

int shim_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct ib_qp_cap asked = attr->cap;
	struct shim_qp *tracked;
	int err;

	if (udata || attr->qp_type != IB_QPT_RC)
		return shim_driver.create_qp(qp, attr, udata);
	if (shim_should_fail("create_qp"))
		return -ENOMEM;
	fsleep(60 * USEC_PER_SEC / max(READ_ONCE(shim_limits.qps_per_minute), 1U));

	spin_lock_irq(&shim_lock);
	err = check_capacity(&asked);
	spin_unlock_irq(&shim_lock);
	if (err)
		return err;

	tracked = new_qp(qp, attr);
	err = tracked ? shim_driver.create_qp(qp, attr, udata) : -ENOMEM;
	if (err) {
		kvfree(tracked);
		return err;
	}
	attr->cap = asked;

	__module_get(THIS_MODULE);
	shim_count(SHIM_QPS_CREATED);
	spin_lock_irq(&shim_lock);
	tracked->read_sges = min(asked.max_send_sge, shim_limits.read_sge);
	tracked->send.cq = find_cq(attr->send_cq);
	tracked->recv.cq = find_cq(attr->recv_cq);
	hash_add(qps, &tracked->node, (unsigned long)qp);
	spin_unlock_irq(&shim_lock);
	return 0;
}

static void abandon_queue(struct shim_queue *queue)
{
	if (queue->cq)
		queue->cq->owed -= queue->used;
	queue->used = 0;
}

/* With shim_lock. */
void shim_check_poll(const struct ib_cq *cq)
{
	const struct shim_cq *tracked = find_cq(cq);

	if (tracked && tracked->orphaned)
		shim_violation("a CQ is polled while its queue pair is destroyed");
}

/* The last of the flush comes only now. Whoever still polls gets a moment to show it. */
static void flush_late(struct ib_cq *cq, struct shim_cq *tracked)
{
	WRITE_ONCE(tracked->orphaned, true);
	local_bh_disable();
	cq->comp_handler(cq, cq->cq_context);
	local_bh_enable();
	msleep(20);
}

/* Soft-RoCE needs this, and under a profile the caller does not know that it is there. */
static void quiesce_rxe(struct ib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };

	shim_driver.modify_qp(qp, &attr, IB_QP_STATE, NULL);
	synchronize_rcu();
}

int shim_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	struct shim_qp *tracked;
	int err;

	spin_lock_irq(&shim_lock);
	tracked = shim_find_qp(qp);
	if (tracked) {
		hash_del(&tracked->node);
		abandon_queue(&tracked->send);
		abandon_queue(&tracked->recv);
		shim_keys_orphaned(qp);
	}
	spin_unlock_irq(&shim_lock);

	shim_events_withdraw(qp);
	if (tracked && tracked->send.cq && shim_has(SHIM_KEEPS_COMPLETIONS))
		flush_late(qp->send_cq, tracked->send.cq);
	if (tracked && shim_profile && shim_driver.driver_id == RDMA_DRIVER_RXE)
		quiesce_rxe(qp);
	err = shim_driver.destroy_qp(qp, udata);
	if (tracked) {
		kvfree(tracked);
		module_put(THIS_MODULE);
	}
	return err;
}

static int set_read_depths(struct shim_qp *tracked, u32 ird, u32 ord)
{
	if (shim_exceeds("IRD", ird, shim_limits.ird) || shim_exceeds("ORD", ord, shim_limits.ord))
		return -EINVAL;
	tracked->ird = ird;
	tracked->ord = ord && shim_has(SHIM_ROUNDS_ORD_UP) ? roundup_pow_of_two(ord) : ord;
	return 0;
}

static int check_modify(struct shim_qp *tracked, const struct ib_qp_attr *attr, int mask)
{
	u32 ird = mask & IB_QP_MAX_DEST_RD_ATOMIC ? attr->max_dest_rd_atomic : tracked->ird;
	u32 ord = mask & IB_QP_MAX_QP_RD_ATOMIC ? attr->max_rd_atomic : tracked->ord;

	if ((mask & IB_QP_STATE) && attr->qp_state == IB_QPS_ERR) {
		tracked->failed = true;
		return 0;
	}
	if ((mask & IB_QP_STATE) && attr->qp_state == IB_QPS_RESET) {
		abandon_queue(&tracked->send);
		abandon_queue(&tracked->recv);
		shim_keys_orphaned(tracked->qp);
		return 0;
	}
	if (mask & IB_QP_TIMEOUT)
		tracked->ack_timeout = attr->timeout;
	return set_read_depths(tracked, ird, ord);
}

int shim_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct shim_qp *tracked;
	int err = 0;

	spin_lock_irq(&shim_lock);
	tracked = shim_find_qp(qp);
	if (tracked)
		err = check_modify(tracked, attr, mask);
	spin_unlock_irq(&shim_lock);
	if (err)
		return err;

	/* The verbs let any state move to error, and nobody could drain otherwise. */
	if (tracked && !tracked->failed && shim_should_fail("modify_qp"))
		return -ENOMEM;
	/*
	 * Soft-RoCE does not survive a retry, which a busy guest could cause. Loopback needs none.
	 */
	if (tracked && shim_profile && mask & IB_QP_TIMEOUT)
		attr->timeout = 0;
	return shim_driver.modify_qp(qp, attr, mask, udata);
}

/* iWARP sets the read depths while connecting, not through modify_qp. */
int shim_check_iw_param(const struct iw_cm_conn_param *param)
{
	struct shim_qp *tracked;
	int bucket, err = 0;

	spin_lock_irq(&shim_lock);
	hash_for_each(qps, bucket, tracked, node)
		if (tracked->qp->qp_num == param->qpn)
			err = set_read_depths(tracked, param->ird, param->ord);
	spin_unlock_irq(&shim_lock);
	return err;
}

int shim_queue_pairs_show(struct seq_file *file, void *unused)
{
	struct shim_qp *tracked;
	int bucket;

	hash_for_each(qps, bucket, tracked, node) {
		seq_printf(file, "qp=%u failed=%d ird=%u ord=%u inline_data=%u ack_timeout=%u",
			   tracked->qp->qp_num, tracked->failed, tracked->ird, tracked->ord,
			   tracked->inline_data, tracked->ack_timeout);
		seq_printf(file, " send_size=%u send_peak=%u send_sge=%u",
			   tracked->send.size, tracked->send.peak, tracked->send.sges);
		seq_printf(file, " recv_size=%u recv_peak=%u recv_sge=%u\n",
			   tracked->recv.size, tracked->recv.peak, tracked->recv.sges);
	}
	return 0;
}
