// SPDX-License-Identifier: GPL-2.0
/*
 * IB_MR_TYPE_SG_GAPS, which no software device has. A list with a gap is copied to one run of
 * memory, the stage, and the device gets that. keys.c has it copied back when the key ends.
 */
#include "shim.h"

struct shim_stage {
	void *memory;
	size_t size;
	void *start;
	int count;
	struct kvec pieces[];
};

static void copy(const struct shim_stage *stage, bool back)
{
	const struct kvec *piece;
	void *next = stage->start;

	for (piece = stage->pieces; piece < stage->pieces + stage->count; piece++) {
		memcpy(back ? piece->iov_base : next, back ? next : piece->iov_base,
		       piece->iov_len);
		next += piece->iov_len;
	}
}

/* Both of these take NULL. */
void shim_gaps_copy_back(const struct shim_stage *stage)
{
	if (stage)
		copy(stage, true);
}

void shim_gaps_free(struct shim_stage *stage)
{
	if (stage && stage->memory)
		free_pages_exact(stage->memory, stage->size);
	kfree(stage);
}

static struct shim_stage *make_stage(struct scatterlist *list, int count, unsigned int offset)
{
	struct shim_stage *stage = kzalloc(struct_size(stage, pieces, count), GFP_NOIO);
	size_t in_page = offset_in_page(sg_dma_address(list) + offset);
	struct scatterlist *sg;
	int i;

	if (!stage)
		return NULL;
	stage->count = count;
	stage->size = in_page;
	for_each_sg(list, sg, count, i) {
		stage->pieces[i].iov_base = (void *)(uintptr_t)sg_dma_address(sg) + offset;
		stage->pieces[i].iov_len = sg_dma_len(sg) - offset;
		stage->size += stage->pieces[i].iov_len;
		offset = 0;
	}
	stage->memory = alloc_pages_exact(stage->size, GFP_NOIO | __GFP_RETRY_MAYFAIL);
	if (!stage->memory) {
		shim_gaps_free(stage);
		return NULL;
	}
	stage->start = stage->memory + in_page;
	copy(stage, false);
	return stage;
}

/* Maps all @count entries, or fails. Sets *@stage, to NULL if they have no gap. May sleep. */
int shim_gaps_map(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int offset,
		  struct shim_stage **stage)
{
	unsigned int rest = offset;
	struct scatterlist whole = {};

	/* Soft-RoCE invalidates no other type. */
	mr->type = IB_MR_TYPE_MEM_REG;
	*stage = NULL;
	if (shim_driver.map_mr_sg(mr, list, count, &rest) == count)
		return count;

	*stage = make_stage(list, count, offset);
	if (!*stage)
		return -ENOMEM;
	sg_mark_end(&whole);
	sg_dma_address(&whole) = (uintptr_t)(*stage)->start;
	sg_dma_len(&whole) = (*stage)->memory + (*stage)->size - (*stage)->start;
	return shim_driver.map_mr_sg(mr, &whole, 1, NULL) == 1 ? count : -ENOMEM;
}
