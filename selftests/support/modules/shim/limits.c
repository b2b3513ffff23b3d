// SPDX-License-Identifier: GPL-2.0
/*
 * The "limits" control, as in: echo qp_wr=64 send_sge=2 > limits
 *
 *	qp_wr		requests in each queue of a queue pair
 *	hidden_qp_wr	the same, but not advertised: creation fails above it
 *	qps_per_minute	makes the creation of each queue pair take its share of a minute
 *	srq_wr		Receives in a shared receive queue
 *	cqe		entries in a CQ
 *	send_sge	elements in a Send or an RDMA Write
 *	recv_sge	elements in a Receive
 *	read_sge	elements in an RDMA Read
 *	inline_data	bytes of inline data, which no device advertises
 *	mr_pages	pages in one fast registration
 *	mrs		fast-registration MRs at one time
 *	ird, ord	RDMA Reads in progress, inbound and outbound
 *	fast_reg	0 takes fast registration away
 *	answers		0 leaves each iWARP connect unanswered, until the limits change
 *
 * A limit can only shrink the device, and binds objects created afterwards.
 * Reading gives the values in force.
 */
#include "shim.h"

static bool srq;
module_param(srq, bool, 0444);
MODULE_PARM_DESC(srq, "Let profiles have shared receive queues, for which rdma_offload is needed");

struct shim_limits shim_limits;

static struct shim_limits wanted;
static struct ib_device_attr native;
static struct ib_device *device;

static const struct shim_setting settings[] = {
	{ "qp_wr", &shim_limits.qp_wr },
	{ "hidden_qp_wr", &shim_limits.hidden_qp_wr },
	{ "qps_per_minute", &shim_limits.qps_per_minute },
	{ "srq_wr", &shim_limits.srq_wr },
	{ "cqe", &shim_limits.cqe },
	{ "send_sge", &shim_limits.send_sge },
	{ "recv_sge", &shim_limits.recv_sge },
	{ "read_sge", &shim_limits.read_sge },
	{ "inline_data", &shim_limits.inline_data },
	{ "mr_pages", &shim_limits.mr_pages },
	{ "mrs", &shim_limits.mrs },
	{ "ird", &shim_limits.ird },
	{ "ord", &shim_limits.ord },
	{ "fast_reg", &shim_limits.fast_reg },
	{ "answers", &shim_limits.answers },
};

static void lift_all(struct shim_limits *limits)
{
	memset(limits, 0xff, sizeof(*limits));
}

static u32 clamp_limit(u32 *limit, u32 most)
{
	*limit = min(*limit, most);
	return *limit;
}

static void apply_profile(const struct shim_profile *profile)
{
	struct ib_device_attr *attrs = &device->attrs;
	struct shim_limits *limits = &shim_limits;

	clamp_limit(&limits->qp_wr, profile->qp_wr);
	/* Unlike an adapter, Soft-RoCE cannot share Receives between protection domains. */
	clamp_limit(&limits->srq_wr, srq ? profile->srq_wr : 0);
	clamp_limit(&limits->cqe, profile->cqe);
	clamp_limit(&limits->send_sge, profile->send_sge);
	clamp_limit(&limits->recv_sge, profile->recv_sge);
	clamp_limit(&limits->read_sge, profile->read_sge);
	clamp_limit(&limits->mr_pages, profile->mr_pages);
	clamp_limit(&limits->mrs, profile->mrs);
	clamp_limit(&limits->ird, profile->ird);
	clamp_limit(&limits->ord, profile->ord);
	attrs->max_sgl_rd = profile->sgl_rd;
	attrs->page_size_cap = profile->page_sizes;
	if (profile->habits & SHIM_SG_GAPS)
		attrs->kernel_cap_flags |= IBK_SG_GAPS_REG;
	WRITE_ONCE(device->ops.driver_id, profile->driver);
}

enum rdma_link_layer shim_get_link_layer(struct ib_device *ib, u32 port)
{
	return shim_has(SHIM_INFINIBAND) ? IB_LINK_LAYER_INFINIBAND : IB_LINK_LAYER_ETHERNET;
}

static void advertise(void)
{
	struct ib_device_attr *attrs = &device->attrs;
	struct shim_limits *limits = &shim_limits;

	*limits = wanted;
	*attrs = native;
	WRITE_ONCE(device->ops.driver_id, shim_driver.driver_id);
	if (shim_profile)
		apply_profile(shim_profile);
	clamp_limit(&limits->answers, 1);
	if (!clamp_limit(&limits->fast_reg, 1)) {
		attrs->device_cap_flags &= ~IB_DEVICE_MEM_MGT_EXTENSIONS;
		limits->mr_pages = 0;
	}
	attrs->max_qp_wr = clamp_limit(&limits->qp_wr, native.max_qp_wr);
	attrs->max_srq_wr = clamp_limit(&limits->srq_wr, native.max_srq_wr);
	attrs->max_cqe = clamp_limit(&limits->cqe, native.max_cqe);
	attrs->max_send_sge = clamp_limit(&limits->send_sge, native.max_send_sge);
	attrs->max_recv_sge = clamp_limit(&limits->recv_sge, native.max_recv_sge);
	attrs->max_sge_rd = clamp_limit(&limits->read_sge, native.max_sge_rd);
	attrs->max_mr = clamp_limit(&limits->mrs, native.max_mr);
	attrs->max_qp_rd_atom = clamp_limit(&limits->ird, native.max_qp_rd_atom);
	attrs->max_qp_init_rd_atom = clamp_limit(&limits->ord, native.max_qp_init_rd_atom);
	attrs->max_fast_reg_page_list_len = clamp_limit(&limits->mr_pages,
							native.max_fast_reg_page_list_len);
}

/* A device that comes back keeps the limits that it had. */
void shim_limits_attach(struct ib_device *new_device)
{
	static bool attached_before;

	spin_lock_irq(&shim_lock);
	if (!attached_before)
		lift_all(&wanted);
	attached_before = true;
	device = new_device;
	native = device->attrs;
	advertise();
	spin_unlock_irq(&shim_lock);
}

void shim_limits_detach(void)
{
	spin_lock_irq(&shim_lock);
	device->attrs = native;
	device->ops.driver_id = shim_driver.driver_id;
	device = NULL;
	spin_unlock_irq(&shim_lock);
}

int shim_limits_show(struct seq_file *file, void *unused)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(settings); i++)
		seq_printf(file, "%s=%u\n", settings[i].name, *settings[i].value);
	return 0;
}

int shim_limits_store(char *words)
{
	int err;

	if (!device)
		return -ENODEV;
	lift_all(&shim_limits);
	err = shim_parse(words, settings, ARRAY_SIZE(settings));
	if (!err)
		wanted = shim_limits;
	advertise();
	shim_iw_give_up();
	return err;
}
