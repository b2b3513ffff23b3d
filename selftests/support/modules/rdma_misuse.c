// SPDX-License-Identifier: GPL-2.0
/*
 * rdma_misuse: makes one mistake on a queue pair that is connected to itself,
 * to show that rdma_shim notices it. All the work is done while loading.
 *
 *	modprobe rdma_misuse device=rxe0 mistake=register_twice
 */
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define QUEUE_DEPTH 4
#define PORT 1
#define BUFFER_SIZE 64

static char *device_name = "rxe0";
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "Name of an rxe device");

static char *mistake = "none";
module_param(mistake, charp, 0444);
MODULE_PARM_DESC(mistake, "Which mistake to make");

static bool making(const char *name)
{
	return !strcmp(mistake, name);
}

static int connect_to_self(struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.port_num = PORT,
		.path_mtu = IB_MTU_256,
		.dest_qp_num = qp->qp_num,
		.max_rd_atomic = making("large_ord") ? qp->device->attrs.max_qp_init_rd_atom + 1 : 0,
		.ah_attr.type = RDMA_AH_ATTR_TYPE_ROCE,
	};
	union ib_gid gid;
	int err;

	err = rdma_query_gid(qp->device, PORT, 0, &gid) ?:
	      ib_modify_qp(qp, &attr,
			   IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS);
	if (err)
		return err;

	attr.qp_state = IB_QPS_RTR;
	rdma_ah_set_port_num(&attr.ah_attr, PORT);
	rdma_ah_set_grh(&attr.ah_attr, &gid, 0, 0, 1, 0);
	err = ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
			   IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	if (err)
		return err;

	attr.qp_state = IB_QPS_RTS;
	return ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			    IB_QP_RNR_RETRY | IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC);
}

/* The Receive stays posted until the queue pair goes, and uses @sge until then. */
static void post_receive(struct ib_qp *qp, const struct ib_sge *sge)
{
	struct ib_sge sges[] = { *sge, *sge };
	struct ib_recv_wr recv = { .sg_list = sges, .num_sge = making("many_sges") ? 2 : 1 };

	sges[0].length += making("beyond_mapping");
	ib_post_recv(qp, &recv, NULL);
}

/* The result of each post is of no interest: rdma_shim keeps the record. */
static void post_requests(struct ib_qp *qp, struct ib_mr *mr)
{
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct ib_send_wr inv = { .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = mr->rkey };
	struct ib_rdma_wr read = { .wr.opcode = IB_WR_RDMA_READ };
	int i, pairs = QUEUE_DEPTH / 2 + making("never_signal");

	if (making("read_without_ord")) {
		ib_post_send(qp, &read.wr, NULL);
		return;
	}
	for (i = 0; i < pairs; i++) {
		if (!making("invalidate_twice") || !i)
			ib_post_send(qp, &reg.wr, NULL);
		if (!making("register_twice"))
			ib_post_send(qp, &inv, NULL);
	}
}

static int expose(struct ib_mr *mr, const struct ib_sge *sge)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = sge->addr;
	sg_dma_len(&sg) = sge->length;
	return ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE) == 1 ? 0 : -EINVAL;
}

/* Destroys @qp, since the moment for that is part of using a buffer correctly. */
static int use_buffer(struct ib_qp *qp, struct ib_mr *mr, void *buffer)
{
	enum dma_data_direction direction = making("wrong_way") ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
	struct ib_sge sge = { .length = BUFFER_SIZE, .lkey = qp->pd->local_dma_lkey };
	struct ib_device *device = qp->device;
	int err;

	sge.addr = ib_dma_map_single(device, buffer, sge.length, direction);
	if (ib_dma_mapping_error(device, sge.addr)) {
		ib_destroy_qp(qp);
		return -EIO;
	}
	err = connect_to_self(qp) ?: expose(mr, &sge);
	if (!err) {
		post_receive(qp, &sge);
		post_requests(qp, mr);
	}
	if (making("early_unmap"))
		ib_dma_unmap_single(device, sge.addr, sge.length, direction);
	ib_destroy_qp(qp);
	/* After the early unmap this is a second mistake. */
	ib_dma_unmap_single(device, sge.addr, sge.length, direction);
	return err;
}

static int use_queue_pair(struct ib_pd *pd, struct ib_cq *cq, void *buffer)
{
	struct ib_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap.max_send_wr = QUEUE_DEPTH,
		.cap.max_recv_wr = 1,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_mr *mr;
	struct ib_qp *qp;
	int err;

	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 1);
	if (IS_ERR(mr))
		return PTR_ERR(mr);

	qp = ib_create_qp(pd, &attr);
	err = PTR_ERR_OR_ZERO(qp) ?: use_buffer(qp, mr, buffer);
	ib_dereg_mr(mr);
	return err;
}

static int use_device(struct ib_device *device, void *buffer)
{
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_cq *cq;
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);

	cq = ib_alloc_cq(device, NULL, QUEUE_DEPTH + !making("small_cq"), 0, IB_POLL_DIRECT);
	err = PTR_ERR_OR_ZERO(cq);
	if (!err) {
		err = use_queue_pair(pd, cq, buffer);
		ib_free_cq(cq);
	}
	ib_dealloc_pd(pd);
	return err;
}

static int outcome = -ENODEV;

/* Declines every device, so that there is nothing to undo. */
static int visit_device(struct ib_device *device)
{
	void *buffer;

	if (!strcmp(dev_name(&device->dev), device_name)) {
		buffer = kzalloc(BUFFER_SIZE, GFP_KERNEL);
		outcome = buffer ? use_device(device, buffer) : -ENOMEM;
		kfree(buffer);
	}
	return -EOPNOTSUPP;
}

static int __init misuse_init(void)
{
	static struct ib_client client = { .name = KBUILD_MODNAME, .add = visit_device };
	int err = ib_register_client(&client);

	if (err)
		return err;
	ib_unregister_client(&client);
	return outcome;
}

static void __exit misuse_exit(void)
{
}

module_init(misuse_init);
module_exit(misuse_exit);
MODULE_DESCRIPTION("Test aid that makes the mistakes which rdma_shim must notice");
MODULE_LICENSE("GPL");
