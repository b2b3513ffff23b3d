// SPDX-License-Identifier: GPL-2.0
/* Fast registration: rkeys that open exactly the bytes of one map, for one use. */
#include <linux/random.h>
#include <linux/sched/mm.h>

#include "io.h"

static int create_mr(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_mr *mr = object;
	unsigned int noio = memalloc_noio_save();

	mr->ib = ib_alloc_mr(conn->io->pd, IB_MR_TYPE_MEM_REG, conn->params.mr_pages);
	memalloc_noio_restore(noio);
	if (IS_ERR(mr->ib))
		return PTR_ERR(mr->ib);
	nfsrdma_count(conn, NFSRDMA_MRS_ALLOCATED, 1);
	return 0;
}

static void destroy_mr(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_mr *mr = object;

	ib_dereg_mr(mr->ib);
}

const struct nfsrdma_pool_type nfsrdma_mr_type = {
	.size = sizeof(struct nfsrdma_mr),
	.reserve = 4,
	.create = create_mr,
	.destroy = destroy_mr,
};

/* The part of a map that has no MR yet. An IOMMU may have merged its entries. */
struct remainder {
	struct scatterlist *entry;
	u32 entries;
	u32 offset;
};

static void advance(struct remainder *rest, u32 length)
{
	rest->offset += length;
	while (rest->entries && rest->offset >= sg_dma_len(rest->entry)) {
		rest->offset -= sg_dma_len(rest->entry);
		rest->entry++;
		rest->entries--;
	}
}

/*
 * Offers the driver no more than an MR holds. Given an entry that overflows it, the RDMA
 * core backs up by a page, and a chunk would take more segments than were planned for.
 */
static int map_pages(struct ib_mr *ib, const struct remainder *rest, u32 pages)
{
	struct scatterlist *last = rest->entry;
	unsigned int offset = rest->offset;
	u32 skipped = offset, whole;
	int result;

	for (;; last++, skipped = 0) {
		u32 start = offset_in_page(sg_dma_address(last) + skipped);
		u32 span = PFN_UP(start + sg_dma_len(last) - skipped);

		whole = sg_dma_len(last);
		if (span > pages)
			sg_dma_len(last) = skipped + pages * PAGE_SIZE - start;
		if (span >= pages || last == rest->entry + rest->entries - 1)
			break;
		pages -= span;
	}
	result = ib_map_mr_sg(ib, rest->entry, last - rest->entry + 1, &offset, PAGE_SIZE);
	sg_dma_len(last) = whole;
	return result;
}

/* Covers as much as one MR can: up to its size, or to a gap between pages. */
static int cover(struct nfsrdma_conn *conn, struct ib_mr *ib, struct remainder *rest)
{
	if (map_pages(ib, rest, conn->params.mr_pages) < 0 || !ib->length)
		return -ENOMEM;
	advance(rest, ib->length);

	/*
	 * Only eight bits of an rkey change between uses. A fresh address shuts out a stale
	 * rkey that has come round again, and tells the peer nothing of our memory.
	 */
	ib->iova = (u64)(get_random_u32() >> 1) << 32 | offset_in_page(ib->iova);
	ib_update_fast_reg_key(ib, ib_inc_rkey(ib->rkey));
	return 0;
}

/**
 * nfsrdma_register - give rkeys to the bytes of a map
 * @conn: the connection
 * @map: DMA-mapped. It owns the MRs, which this lists in it.
 * @access: what the rkeys allow
 * @chains: gets the REG_MRs, which must be submitted before anything names an rkey
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: 0, or -ENOMEM. Unless @chains is submitted, the map can simply be put.
 */
int nfsrdma_register(struct nfsrdma_conn *conn, struct nfsrdma_map *map, int access,
		     struct list_head *chains)
{
	struct remainder rest = { .entry = map->entries, .entries = map->dma_count };

	while (rest.entries) {
		struct nfsrdma_mr *mr = nfsrdma_pool_get(&conn->io->mrs);

		if (!mr)
			return -ENOMEM;
		list_add_tail(&mr->node, &map->mrs);
		if (cover(conn, mr->ib, &rest))
			return -ENOMEM;

		mr->valid = true;
		mr->reg_wr = (struct ib_reg_wr){
			.wr.opcode = IB_WR_REG_MR,
			.mr = mr->ib,
			.key = mr->ib->rkey,
			.access = access,
		};
		mr->registration = (struct nfsrdma_wr_chain){
			.first = &mr->reg_wr.wr,
			.count = 1,
			.registers = true,
		};
		list_add_tail(&mr->registration.node, chains);
		nfsrdma_count(conn, NFSRDMA_REGISTRATIONS, 1);
		trace_nfsrdma_register(conn, mr->ib);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_register);

/**
 * nfsrdma_invalidate - prepare a LOCAL_INV for each rkey of a map that is still valid
 * @conn: the connection
 * @map: may be NULL. The caller keeps it until the last of @chains is done.
 * @send_flags: for each request
 * @chains: gets the requests. The caller gives the last a ->done, and submits them.
 *
 * Context: Process. The caller has entered the connection.
 */
void nfsrdma_invalidate(struct nfsrdma_conn *conn, struct nfsrdma_map *map, int send_flags,
			struct list_head *chains)
{
	struct nfsrdma_mr *mr;

	if (!map)
		return;

	list_for_each_entry(mr, &map->mrs, node) {
		if (!mr->valid)
			continue;
		mr->valid = false;
		mr->inv_wr = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.send_flags = send_flags,
			.ex.invalidate_rkey = mr->ib->rkey,
		};
		mr->invalidation = (struct nfsrdma_wr_chain){ .first = &mr->inv_wr, .count = 1 };
		list_add_tail(&mr->invalidation.node, chains);
		nfsrdma_count(conn, NFSRDMA_LOCAL_INVALIDATIONS, 1);
		trace_nfsrdma_invalidate(conn, mr->ib);
	}
}
EXPORT_SYMBOL_GPL(nfsrdma_invalidate);
