// SPDX-License-Identifier: GPL-2.0
/*
 * MRs, and the copying. As in mlx5, an MR is a list of pages or, with IB_MR_TYPE_SG_GAPS, of
 * scatterlist entries, so that filling it costs about the same.
 */
#include "offload.h"

struct extent {
	u64 address;
	u32 length;
};

struct offload_mr {
	struct offload_object object;
	const struct ib_pd *pd;
	bool gaps, valid;
	u32 key, count, most, page_size;
	u64 iova, length;
	struct extent extents[];	/* a page list has no lengths */
};

/* ib_sg_to_pages() passes no context. */
static struct offload_mr *mapping;

static struct offload_mr *find_mr(u32 key)
{
	return offload_find(offload_mrs, key >> 8);
}

struct ib_mr *offload_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 most)
{
	struct offload_mr *mr = kvzalloc(struct_size(mr, extents, most), GFP_KERNEL);
	struct ib_mr *ib;

	ib = mr ? offload_driver.alloc_mr(pd, IB_MR_TYPE_MEM_REG, most) : ERR_PTR(-ENOMEM);
	if (IS_ERR(ib)) {
		kvfree(mr);
		return ib;
	}
	mr->pd = pd;
	mr->most = most;
	mr->gaps = type == IB_MR_TYPE_SG_GAPS;
	offload_enter(offload_mrs, &mr->object, ib->lkey >> 8);
	return ib;
}

int offload_dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct offload_mr *mr = offload_take(offload_mrs, ib->lkey >> 8);
	int err = offload_driver.dereg_mr(ib, udata);

	offload_free(mr);
	return err;
}

static int set_page(struct ib_mr *ib, u64 address)
{
	if (mapping->count == mapping->most)
		return -ENOMEM;
	mapping->extents[mapping->count++].address = address;
	return 0;
}

static int map_entries(struct offload_mr *mr, struct ib_mr *ib, struct scatterlist *list, int count,
		       unsigned int *first_offset)
{
	unsigned int offset = first_offset ? xchg(first_offset, 0) : 0;
	struct scatterlist *sg;
	int i;

	ib->iova = sg_dma_address(list) + offset;
	ib->length = 0;
	for_each_sg(list, sg, min_t(u32, count, mr->most), i) {
		mr->extents[i] = (struct extent){ sg_dma_address(sg) + offset,
						  sg_dma_len(sg) - offset };
		ib->length += sg_dma_len(sg) - offset;
		offset = 0;
	}
	mr->count = i;
	return i;
}

int offload_map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct offload_mr *mr;
	unsigned long flags;
	int mapped = 0;

	spin_lock_irqsave(&offload_lock, flags);
	mr = find_mr(ib->lkey);
	if (mr) {
		mapping = mr;
		mr->count = 0;
		mapped = mr->gaps ? map_entries(mr, ib, sg, count, offset) :
				    ib_sg_to_pages(ib, sg, count, offset, set_page);
	}
	spin_unlock_irqrestore(&offload_lock, flags);
	return mr ? mapped : offload_driver.map_mr_sg(ib, sg, count, offset);
}

/* The rest runs under the lock. */

bool offload_register(const struct ib_pd *pd, const struct ib_reg_wr *wr)
{
	struct offload_mr *mr = find_mr(wr->key);

	if (!mr || mr->pd != pd)
		return false;
	mr->key = wr->key;
	mr->iova = wr->mr->iova;
	mr->length = wr->mr->length;
	mr->page_size = wr->mr->page_size;
	mr->valid = true;
	offload_counters.registrations++;
	return true;
}

bool offload_invalidate(const struct ib_pd *pd, u32 key)
{
	struct offload_mr *mr = find_mr(key);

	if (!mr || mr->pd != pd || mr->key != key)
		return false;
	mr->valid = false;
	return true;
}

/* A place in the bytes that an SGE names. */
struct cursor {
	const struct offload_mr *mr;	/* NULL for a DMA address */
	u32 index;
	u64 offset;
};

static bool seek(struct cursor *cursor, const struct ib_pd *pd, const struct ib_sge *sge,
		 u32 length, bool local)
{
	const struct offload_mr *mr;

	*cursor = (struct cursor){ .offset = sge->addr };
	if (local && sge->lkey == pd->local_dma_lkey)
		return true;
	mr = find_mr(sge->lkey);
	if (!mr || !mr->valid || mr->pd != pd || mr->key != sge->lkey || sge->addr < mr->iova ||
	    sge->addr + length > mr->iova + mr->length)
		return false;
	cursor->mr = mr;
	cursor->offset -= mr->gaps ? mr->iova : round_down(mr->iova, mr->page_size);
	return true;
}

/* Where the cursor is. Cuts *@length to what is contiguous there. */
static void *locate(struct cursor *cursor, u32 *length)
{
	const struct offload_mr *mr = cursor->mr;
	u32 size;

	if (!mr)
		return (void *)(uintptr_t)cursor->offset;
	for (;; cursor->index++) {
		size = mr->gaps ? mr->extents[cursor->index].length : mr->page_size;
		if (cursor->offset < size)
			break;
		cursor->offset -= size;
	}
	*length = min_t(u32, *length, size - cursor->offset);
	return (void *)(uintptr_t)(mr->extents[cursor->index].address + cursor->offset);
}

static int copy(const struct ib_pd *pd, const struct ib_send_wr *wr, const struct ib_pd *far_pd,
		const struct ib_sge *far)
{
	bool is_send = wr->opcode != IB_WR_RDMA_READ && wr->opcode != IB_WR_RDMA_WRITE;
	struct cursor here, there;
	u32 total = 0;

	for (int i = 0; i < wr->num_sge; i++)
		total += wr->sg_list[i].length;
	if (total && (total > far->length || !seek(&there, far_pd, far, total, is_send)))
		return -1;

	for (const struct ib_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (!seek(&here, pd, sge, sge->length, true))
			return -1;
		for (u32 left = sge->length, part; left; left -= part) {
			void *from, *to;

			part = left;
			from = locate(&here, &part);
			to = locate(&there, &part);
			if (wr->opcode == IB_WR_RDMA_READ)
				swap(from, to);
			memcpy(to, from, part);
			here.offset += part;
			there.offset += part;
		}
	}
	return total;
}

/* Returns the bytes moved between @wr's list and @far, or -1. */
int offload_copy(const struct ib_pd *pd, const struct ib_send_wr *wr, const struct ib_pd *far_pd,
		 struct ib_sge far)
{
	u64 start = ktime_get_ns();
	int moved = copy(pd, wr, far_pd, &far);

	offload_counters.copy_ns += ktime_get_ns() - start;
	return moved;
}
