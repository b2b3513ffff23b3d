// SPDX-License-Identifier: GPL-2.0
/* Fast registration makes rkeys that open exactly the bytes of one scatterlist, for one use. */
#include <linux/random.h>
#include <linux/sched/mm.h>

#include "io.h"

/* The part of a scatterlist that has no MR yet. An IOMMU may have merged its entries. */
struct remainder {
	struct scatterlist *entry;
	u32 entries;
	u32 offset;
	u32 length;
};

static void advance(struct remainder *rest, u32 length)
{
	rest->length -= length;
	if (!rest->length)
		return;
	rest->offset += length;
	while (rest->offset >= sg_dma_len(rest->entry)) {
		rest->offset -= sg_dma_len(rest->entry);
		rest->entry++;
		rest->entries--;
	}
}

/*
 * Returns how many entries an MR of @room pages can take, and sets *@last_end to how far it gets
 * into the last of them.
 */
static u32 measure(const struct remainder *rest, u32 room, u32 *last_end)
{
	u32 pages = room, count = 0, skip = rest->offset;
	dma_addr_t previous_end = 0;

	while (count < min(rest->entries, room)) {
		const struct scatterlist *entry = &rest->entry[count];
		dma_addr_t start = sg_dma_address(entry) + skip;
		u32 in_page = offset_in_page(start), length = sg_dma_len(entry) - skip;

		/*
		 * An entry that continues in the page where the previous one ended does not use up
		 * that page again.
		 */
		pages += count && in_page && start == previous_end;
		if (!pages)
			break;
		length = min_t(u32, length, pages * PAGE_SIZE - in_page);
		pages -= PFN_UP(in_page + length);
		previous_end = start + length;
		*last_end = skip + length;
		count++;
		if (*last_end < sg_dma_len(entry))
			break;
		skip = 0;
	}
	return count;
}

/* With IB_MR_TYPE_SG_GAPS, an MR takes as many entries as it has room for pages, of any size. */
static u32 measure_with_gaps(const struct remainder *rest, u32 room, u32 *last_end)
{
	u32 count = min(rest->entries, room);

	*last_end = sg_dma_len(&rest->entry[count - 1]);
	return count;
}

/*
 * Covers as much as one MR can: up to its size, or to a gap between pages.
 *
 * The driver gets whole entries that all fit, so the first and the last are cut down for the
 * length of the call. qedr and siw ignore an offset into the first, hns refuses most, and with
 * too many pages bnxt_re overruns its list.
 */
static int cover(struct nfsrdma_conn *conn, struct ib_mr *ib, struct remainder *rest)
{
	u32 last_end = 0, room = conn->params.mr_room;
	u32 count = conn->params.sg_gaps ? measure_with_gaps(rest, room, &last_end) :
					   measure(rest, room, &last_end);
	struct scatterlist *first = rest->entry, *last = first + count - 1;
	u32 last_length = sg_dma_len(last);
	int result;

	sg_dma_len(last) = last_end;
	sg_dma_address(first) += rest->offset;
	sg_dma_len(first) -= rest->offset;
	result = ib_map_mr_sg(ib, first, count, NULL, conn->io->dma.mr_page_size);
	sg_dma_len(first) += rest->offset;
	sg_dma_address(first) -= rest->offset;
	sg_dma_len(last) = last_length;

	/* hns fails with zero, and the MR then still has the length and pages of its last use. */
	if (result <= 0)
		return -ENOBUFS;
	advance(rest, ib->length);
	return 0;
}

static int cover_all(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl)
{
	struct remainder rest = { sgl->mapped, sgl->dma_count, 0, sgl->length };
	/* The hns driver allocates memory for each mapping, which must not wait for I/O. */
	unsigned int noio = memalloc_noio_save();
	int error = 0;

	while (rest.length && !error) {
		struct nfsrdma_mr *mr = nfsrdma_mr_get(conn);

		if (mr)
			list_add_tail(&mr->node, &sgl->mrs);
		error = mr ? cover(conn, mr->ib, &rest) : -ENOBUFS;
	}
	memalloc_noio_restore(noio);
	return error;
}

static void add_invalidation(struct nfsrdma_conn *conn, struct nfsrdma_mr *mr,
			     struct list_head *chains)
{
	/*
	 * On a device without LOCAL_INV the MR is destroyed instead. That is safe once any later
	 * request has completed, as the MR's REG_MR is then over.
	 */
	if (conn->quirks & NFSRDMA_QUIRK_NO_LOCAL_INV)
		mr->inv_wr = nfsrdma_empty_write();
	else
		mr->inv_wr.wr = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = mr->ib->rkey,
		};
	mr->invalidation = (struct nfsrdma_wr_chain){ .first = &mr->inv_wr.wr, .count = 1 };
	list_add_tail(&mr->invalidation.node, chains);
	nfsrdma_count(conn, NFSRDMA_LOCAL_INVALIDATIONS, 1);
	trace_nfsrdma_invalidate(conn, &mr->segment);
}

static void add_registration(struct nfsrdma_conn *conn, struct nfsrdma_mr *mr, int access,
			     struct list_head *chains)
{
	struct ib_mr *ib = mr->ib;

	if (mr->lingers)
		add_invalidation(conn, mr, chains);
	mr->valid = access & (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE);
	mr->lingers = !mr->valid;

	/*
	 * Only eight bits of an rkey change between uses. A fresh address shuts out a stale
	 * rkey that has come round again, and tells the peer nothing of our memory. Local access
	 * keeps the driver's address, as hfi1 heeds no other there.
	 */
	if (mr->valid && !(conn->quirks & NFSRDMA_QUIRK_IOVA_IS_DMA_ADDRESS))
		ib->iova = (u64)(get_random_u32() >> 1) << 32 | offset_in_page(ib->iova);
	ib_update_fast_reg_key(ib, ib_inc_rkey(ib->rkey));
	mr->segment = (struct nfsrdma_segment){ ib->rkey, ib->length, ib->iova };

	mr->reg_wr = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = ib,
		.key = ib->rkey,
		.access = access,
	};
	mr->registration = (struct nfsrdma_wr_chain){
		.first = &mr->reg_wr.wr,
		.count = 1,
		.registers = true,
	};
	list_add_tail(&mr->registration.node, chains);
	nfsrdma_count(conn, NFSRDMA_REGISTRATIONS, 1);
	trace_nfsrdma_register(conn, &mr->segment);
}

/**
 * nfsrdma_register - give keys to the bytes of a scatterlist
 * @conn: the connection
 * @sgl: DMA-mapped. It owns the MRs, which this lists in it.
 * @access: what the keys allow. Those that allow the peer nothing need no invalidation.
 * @chains: gets the REG_MRs, which must be submitted before anything names a key
 *
 * If the keys are for the peer, @sgl can simply be put if @chains is not submitted after all. If
 * they are for local access, the caller must fail the connection instead.
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: 0, or -ENOBUFS with nothing changed.
 */
int nfsrdma_register(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl, int access,
		     struct list_head *chains)
{
	int error = cover_all(conn, sgl);
	struct nfsrdma_mr *mr;

	if (error)
		nfsrdma_mrs_put(conn, &sgl->mrs);
	list_for_each_entry(mr, &sgl->mrs, node)
		add_registration(conn, mr, access, chains);
	return error;
}
EXPORT_SYMBOL_GPL(nfsrdma_register);

/**
 * nfsrdma_invalidate - prepare the invalidation of each rkey of a scatterlist that is still valid
 * @conn: the connection
 * @sgl: may be NULL. The caller keeps it until the last of @chains is done.
 * @in_use: the peer may be in the middle of reading or writing it
 * @chains: gets the requests. The caller gives the last a ->done, and submits them.
 *
 * Context: Process. The caller has entered the connection.
 */
void nfsrdma_invalidate(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl, bool in_use,
			struct list_head *chains)
{
	struct nfsrdma_mr *mr;

	if (!sgl)
		return;

	list_for_each_entry(mr, &sgl->mrs, node) {
		if (!mr->valid)
			continue;
		mr->valid = false;
		mr->doomed = conn->quirks & NFSRDMA_QUIRK_NO_LOCAL_INV ||
			     (in_use && conn->quirks & NFSRDMA_QUIRK_INV_SPARES_TRANSFER);
		add_invalidation(conn, mr, chains);
	}
}
EXPORT_SYMBOL_GPL(nfsrdma_invalidate);

/**
 * nfsrdma_invalidated - finish what nfsrdma_invalidate() began
 * @sgl: may be NULL
 *
 * Context: The ->done of the last of those chains, if it succeeded. May sleep.
 * Return: 0 if the peer can reach the memory no more. Otherwise only teardown can see to that.
 */
int nfsrdma_invalidated(struct nfsrdma_sgl *sgl)
{
	struct nfsrdma_mr *mr;
	unsigned int noio;
	int error;

	if (!sgl)
		return 0;

	list_for_each_entry(mr, &sgl->mrs, node) {
		if (!mr->doomed || !mr->ib)
			continue;
		noio = memalloc_noio_save();
		error = ib_dereg_mr(mr->ib);
		memalloc_noio_restore(noio);
		if (error)
			return error;
		mr->ib = NULL;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_invalidated);
