// SPDX-License-Identifier: GPL-2.0
/*
 * The "profile" control makes the device pass for a real adapter, as in: echo qedr > profile
 *
 * A profile gives the device that driver's identity, limits and habits. The code under test then
 * takes the paths that it takes on that hardware, and none of its workarounds for the software
 * device. Soft-RoCE finds its device by that identity, so only loopback works meanwhile.
 *
 * Each fact is from Linux 6.12, in the function that is named, under drivers/infiniband/. A limit
 * holds as far as the software device reaches. "fw" marks one that comes from firmware, for which
 * this has a published ibv_devinfo's value, and "assumed" one for which we found none.
 *
 * Reading lists the profiles that suit the device, with a star before the one in force.
 */
#include "shim.h"

#define ALL_PAGE_SIZES	(~0ULL << 12)

/* hw/mlx5: mlx5_ib_query_device() */
#define MLX5_FACTS									\
	.driver = RDMA_DRIVER_MLX5,							\
	.qp_wr = 8192,			/* mlx5_ib_calc_max_qp_wr(), of fw 32768 */	\
	.cqe = 4194303, .mrs = 16777216, .ird = 16, .ord = 16,	/* fw */		\
	.srq_wr = 32767,		/* fw */					\
	.send_sge = 30, .read_sge = 30, .page_sizes = ALL_PAGE_SIZES,	/* fw */	\
	.recv_sge = 32, .mr_pages = 65536, .sgl_rd = 3		/* assumed */
#define MLX5_HABITS									\
	(SHIM_SG_GAPS |			/* mlx5_ib_sg_to_klms(), if fw has imaicl */	\
	 SHIM_ROUNDS_ORD_UP |		/* __mlx5_ib_modify_qp() */			\
	 SHIM_NO_READ_WITH_INV)		/* mlx5_ib_post_send() */

/* hw/irdma: irdma_query_device(), for the E810 of icrdma_init_hw() */
#define IRDMA_FACTS									\
	.driver = RDMA_DRIVER_IRDMA,							\
	.qp_wr = 4063, .cqe = 1048574, .mr_pages = 262144, .ird = 127, .ord = 255,	\
	.send_sge = 13, .recv_sge = 13, .read_sge = 13,					\
	.mrs = 4194301,			/* fw */					\
	.page_sizes = SZ_4K | SZ_2M | SZ_1G,						\
	.only_page_size = SZ_4K		/* irdma_sc_mr_fast_register() */

static const struct shim_profile profiles[] = {
	{
		.name = "mlx5-ib",
		MLX5_FACTS,
		.habits = MLX5_HABITS | SHIM_INFINIBAND,	/* mlx5_ib_port_link_layer() */
	}, {
		.name = "mlx5-roce",
		MLX5_FACTS,
		.habits = MLX5_HABITS,
	}, {
		/* hw/mlx4: mlx4_ib_query_device(). All but mr_pages is fw, of a ConnectX-3. */
		.name = "mlx4",
		.driver = RDMA_DRIVER_MLX4,
		.qp_wr = 16351, .srq_wr = 16383, .cqe = 4194303, .mr_pages = 511, .mrs = 524032,
		.send_sge = 32, .recv_sge = 32, .read_sge = 30, .ird = 16, .ord = 128,
		.page_sizes = 0xfffffe00,
		.habits = SHIM_ROUNDS_ORD_UP |		/* __mlx4_ib_modify_qp() */
			  SHIM_NO_READ_WITH_INV,	/* _mlx4_ib_post_send() */
	}, {
		/* hw/bnxt_re: bnxt_re_query_device(), bnxt_qplib_get_dev_attr() */
		.name = "bnxt_re",
		.driver = RDMA_DRIVER_BNXT_RE,
		.qp_wr = 65534, .srq_wr = 16383, .cqe = 1048575, .mrs = 262144,	/* assumed */
		.send_sge = 6, .recv_sge = 6, .read_sge = 6, .ird = 126, .ord = 126,
		.mr_pages = 512, .page_sizes = 0x7ffff000,
		.habits = SHIM_OVERRUNS_PAGE_LIST |	/* bnxt_re_set_page() */
			  SHIM_NO_READ_WITH_INV,	/* bnxt_re_post_send() */
	}, {
		.name = "irdma-roce",
		IRDMA_FACTS,
		.habits = SHIM_KEEPS_COMPLETIONS,	/* irdma_destroy_qp() */
	}, {
		/* Linux 7.3. Polling takes a shared Receive's wr_id for its queue pair. */
		.name = "irdma-gen3",
		IRDMA_FACTS,				/* assumed to be the E810's */
		.srq_wr = 16383,			/* assumed */
		.habits = SHIM_KEEPS_COMPLETIONS,
	}, {
		/* hw/qedr: qedr_query_device(), and qed_rdma_init_devinfo() of the qed driver */
		.name = "qedr",
		.driver = RDMA_DRIVER_QEDR,
		.qp_wr = 32767, .cqe = 8388480, .mrs = 131070, .mr_pages = 16383,	/* fw */
		.srq_wr = 32767,			/* fw */
		.send_sge = 4, .recv_sge = 4, .read_sge = 4, .ird = 32, .ord = 32,
		.page_sizes = 0xfffff000,
		.habits = SHIM_IGNORES_SG_OFFSET |	/* qedr_map_mr_sg() */
			  SHIM_TOUCHES_MR_AT_POLL |	/* qedr_chk_if_fmr() */
			  SHIM_KEEPS_COMPLETIONS |	/* qedr_destroy_qp(), cqe_get_qp() */
			  SHIM_KEY_0_IS_LOCAL,		/* its local_dma_lkey; assumed to matter */
	}, {
		/* hw/hns: hns_roce_query_device(), for HIP09. All but mr_pages is assumed. */
		.name = "hns",
		.driver = RDMA_DRIVER_HNS,
		.qp_wr = 32768, .srq_wr = 32768, .cqe = 4194304, .mrs = 1048576, .mr_pages = 512,
		.send_sge = 64, .recv_sge = 64, .read_sge = 64, .ird = 128, .ord = 128,
		.page_sizes = 0xfffff000,
		.habits = SHIM_NO_LOCAL_INV | SHIM_NO_READ_WITH_INV |	/* set_rc_opcode() */
			  SHIM_MAP_FAILS_WITH_0,			/* hns_roce_map_mr_sg() */
	}, {
		/* hw/hfi1: hfi1_fill_device_attr(), and sw/rdmavt */
		.name = "hfi1",
		.driver = RDMA_DRIVER_HFI1,
		.qp_wr = 16383, .cqe = 0x2fffff, .mrs = 65536, .mr_pages = U32_MAX,
		.srq_wr = 0x1ffff,
		.send_sge = 96, .recv_sge = 96, .read_sge = 96, .ird = 16, .ord = 255,
		.page_sizes = PAGE_SIZE,
		.only_page_size = PAGE_SIZE,		/* rvt_map_mr_sg() */
		.habits = SHIM_INFINIBAND |		/* hfi1 sets RDMA_CORE_PORT_INTEL_OPA */
			  SHIM_INV_SPARES_TRANSFER |	/* rvt_invalidate_rkey(), hfi1_rc_rcv() */
			  SHIM_NO_READ_WITH_INV,	/* hfi1_post_parms */
	}, {
		/* hw/ocrdma: ocrdma_query_device(). All but the page sizes is assumed. */
		.name = "ocrdma",
		.driver = RDMA_DRIVER_OCRDMA,
		.qp_wr = 4096, .srq_wr = 4096, .cqe = 16384, .mrs = 65536, .mr_pages = 256,
		.send_sge = 4, .recv_sge = 4, .read_sge = 4, .ird = 16, .ord = 16,
		.page_sizes = 0xffff000,
		.habits = SHIM_IOVA_IS_DMA_ADDRESS,	/* ocrdma_build_reg() */
	}, {
		.name = "irdma-iwarp",
		IRDMA_FACTS,
		.iwarp = true,
		.habits = SHIM_KEEPS_COMPLETIONS,
		.request = { 127, 0 },			/* irdma_send_cm_event(): its own values */
		.answer = { SHIM_OWN_IRD, SHIM_OWN_ORD },
	}, {
		/* hw/cxgb4: c4iw_query_device(), with the constants of t4.h */
		.name = "cxgb4",
		.driver = RDMA_DRIVER_CXGB4,
		.iwarp = true,
		.qp_wr = 8189, .cqe = 65518, .mr_pages = 128, .page_sizes = 0xffff000,
		.send_sge = 17, .recv_sge = 4, .read_sge = 1,
		.mrs = 100000, .ird = 32, .ord = 32,	/* assumed */
		.habits = SHIM_KEEPS_COMPLETIONS |	/* c4iw_destroy_qp() */
			  SHIM_READS_FIRST_SGE |	/* c4iw_post_send() */
			  SHIM_KEY_0_IS_LOCAL,		/* build_rtr_msg() avoids it; assumed */
		.request = { SHIM_TRUE_DEPTH, SHIM_TRUE_DEPTH },  /* connect_request_upcall() */
		.answer = { SHIM_OWN_ORD, SHIM_OWN_IRD },	  /* connect_reply_upcall() */
	}, {
		/* hw/erdma: erdma_query_device(), erdma_dev_attrs_init() */
		.name = "erdma",
		.driver = RDMA_DRIVER_SIW + 1 /* RHEL 9 hides the name RDMA_DRIVER_ERDMA. */,
		.iwarp = true,
		.qp_wr = 8192, .cqe = 1048576, .mrs = 16384,	/* assumed */
		.send_sge = 6, .recv_sge = 1, .read_sge = 1, .ird = 128, .ord = 128,
		.mr_pages = 512, .page_sizes = 0x7ffff000,
		.only_page_size = PAGE_SIZE,		/* erdma_ib_alloc_mr() */
		.habits = SHIM_KEEPS_COMPLETIONS,	/* erdma_destroy_qp() */
		.request = { 128, 128 },		/* erdma_cm_upcall() */
		.answer = { 0, 0 },
	},
};

const struct shim_profile *shim_profile;

static bool suits_device(const struct shim_profile *profile)
{
	return profile->iwarp == (shim_driver.driver_id == RDMA_DRIVER_SIW);
}

int shim_profile_show(struct seq_file *file, void *unused)
{
	const struct shim_profile *each;

	for (each = profiles; each < profiles + ARRAY_SIZE(profiles); each++)
		if (suits_device(each))
			seq_printf(file, "%s%s\n", each == shim_profile ? "*" : "", each->name);
	return 0;
}

int shim_profile_store(char *name)
{
	const struct shim_profile *each, *found = NULL;

	for (each = profiles; each < profiles + ARRAY_SIZE(profiles); each++)
		if (suits_device(each) && !strcmp(each->name, name))
			found = each;
	if (*name && !found)
		return -EINVAL;
	WRITE_ONCE(shim_profile, found);
	return shim_limits_store("");
}
