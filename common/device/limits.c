// SPDX-License-Identifier: GPL-2.0
/* What a device can do, and how it reaches memory. */
#include <nfsrdma/internals.h>

#include "device.h"

/*
 * No scatterlist entry is larger than a huge page, which also lies within one section of the memory
 * map.
 */
#define MAX_ENTRY		SZ_2M
/*
 * With a bounce pool, entries are smaller. Each needs contiguous room there, and a busy pool has
 * few long runs left.
 */
#define MAX_BOUNCED_ENTRY	SZ_16K

/*
 * Returns the page size for MRs, or zero if none will do. It is PAGE_SIZE if the device has that,
 * as erdma takes no other whatever it advertises. Otherwise it is the next smaller one, as irdma
 * mistakes any size that it lacks for 4 KiB.
 */
static u32 mr_page_size(const struct ib_device *ib)
{
	u32 sizes = (ib->attrs.page_size_cap ?: PAGE_SIZE) & GENMASK(PAGE_SHIFT, 0);

	return sizes ? rounddown_pow_of_two(sizes) : 0;
}

static u32 mr_pages(const struct ib_device *ib)
{
	if (!(ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return 0;
	return (u64)ib->attrs.max_fast_reg_page_list_len * mr_page_size(ib) >> PAGE_SHIFT;
}

static u32 srq_depth(const struct ib_device *ib)
{
	if (!nfsrdma_device_srq_is_known(ib) || !ib->ops.post_srq_recv || ib->attrs.max_srq <= 0)
		return 0;
	return max(ib->attrs.max_srq_wr, 0);
}

struct nfsrdma_device_limits nfsrdma_device_limits(struct ib_device *ib, u32 port)
{
	const struct ib_device_attr *attr = &ib->attrs;
	u32 quirks = nfsrdma_device_quirks(ib);

	return (struct nfsrdma_device_limits){
		.queue_depth = max(attr->max_qp_wr, 0),
		.cq_depth = max(attr->max_cqe, 0),
		.srq_depth = srq_depth(ib),
		.send_sges = max(attr->max_send_sge, 0),
		.read_sges = max(attr->max_sge_rd, 0),
		.recv_sges = max(attr->max_recv_sge, 0),
		.ird = max(attr->max_qp_rd_atom, 0),
		.ord = max(attr->max_qp_init_rd_atom, 0),
		.mr_pages = mr_pages(ib),
		.read_entries = quirks & NFSRDMA_QUIRK_NO_LOCAL_INV ? 0 : attr->max_sgl_rd,
		.sg_gaps = attr->kernel_cap_flags & IBK_SG_GAPS_REG,
		.iwarp = rdma_protocol_iwarp(ib, port),
		.software = quirks & NFSRDMA_QUIRK_SOFTWARE,
		/*
		 * An SRQ that runs empty makes the peer retry its Sends. On some drivers a retry
		 * runs earlier REG_MRs again, which fails the peer's queue pair. If this host's
		 * adapter has such a driver, its peers probably do too.
		 */
		.srq_unsafe = !NFSRDMA_DRIVERS_WERE_READ ||
			      quirks & (NFSRDMA_QUIRK_SRQ_LOSES_RECEIVES |
					NFSRDMA_QUIRK_RETRY_REPEATS_REG_MR),
		.rounds_ord_up = quirks & NFSRDMA_QUIRK_ROUNDS_ORD_UP,
	};
}

struct nfsrdma_dma_limits nfsrdma_dma_limits(struct ib_device *ib)
{
	struct nfsrdma_dma_limits limits = { .mr_page_size = mr_page_size(ib) };
	unsigned long most = min_t(unsigned long, ib_dma_max_seg_size(ib), MAX_ENTRY);

	if (!ib_uses_virt_dma(ib)) {
		most = min(most - 1, dma_get_seg_boundary(ib->dma_device)) + 1;
		/* Only a bounce pool limits the size of one mapping. */
		if (dma_max_mapping_size(ib->dma_device) != SIZE_MAX) {
			limits.bounce_pool = nfsrdma_swiotlb_size(ib->dma_device);
			most = min_t(unsigned long, most, MAX_BOUNCED_ENTRY);
		} else if (dma_opt_mapping_size(ib->dma_device) < NFSRDMA_MAX_MESSAGE) {
			limits.piece_size = max(dma_opt_mapping_size(ib->dma_device), PAGE_SIZE);
			most = min_t(unsigned long, most, limits.piece_size);
		}
	}
	limits.entry_size = rounddown_pow_of_two(max(most, PAGE_SIZE));
	return limits;
}

/* Returns Mbit/s, or zero if the driver cannot say. Asking may take a firmware command. */
u32 nfsrdma_port_speed(struct ib_device *ib, u32 port)
{
	/* These are the Mbit/s of one lane, for each bit of enum ib_port_speed from SDR to XDR. */
	static const u32 lanes[] = {
		2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000, 200000
	};
	struct ib_port_attr attr;

	if (ib_query_port(ib, port, &attr) || !attr.active_speed ||
	    ilog2(attr.active_speed) >= ARRAY_SIZE(lanes))
		return 0;
	return lanes[ilog2(attr.active_speed)] * max(ib_width_enum_to_int(attr.active_width), 0);
}
