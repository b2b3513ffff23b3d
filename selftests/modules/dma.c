// SPDX-License-Identifier: GPL-2.0
/*
 * With bounce=1 the device reaches memory only through bounce buffers, as one
 * in an encrypted guest does. A missing sync then shows as wrong data. These
 * are violations: a request outside a mapping or against its direction, an
 * unmap that matches no mapping, and an unmap of memory that a request or a key
 * can still reach. A mapping that is never undone keeps this module loaded.
 *
 * It needs a kernel with per-device DMA operations, and does nothing on others.
 * It does not suit user-space verbs, whose memory is never synced.
 */
#include <linux/dma-map-ops.h>
#include <linux/hashtable.h>
#include <linux/io.h>
#include <rdma/ib_mad.h>

#include "shim.h"

static bool bounce;
module_param(bounce, bool, 0444);
MODULE_PARM_DESC(bounce, "Pass all DMA through checked bounce buffers");

struct mapping {
	struct hlist_node node;
	struct page *pages;
	void *original;
	void *copy;
	size_t size;
	enum dma_data_direction direction;
	struct shim_use last_use;
	struct shim_exposure exposure;
};

static DEFINE_HASHTABLE(mappings, 12);

/* Software devices take a kernel address for a DMA address. */
static void *to_pointer(u64 address)
{
	return (void *)(uintptr_t)address;
}

/* The mapping that holds the whole range, or NULL. */
static struct mapping *find_mapping(u64 address, size_t size)
{
	void *start = to_pointer(address);
	struct mapping *mapping;

	lockdep_assert_held(&shim_lock);
	if (!virt_addr_valid(start))
		return NULL;
	hash_for_each_possible(mappings, mapping, node, (unsigned long)virt_to_head_page(start))
		if (start >= mapping->copy && start + size <= mapping->copy + mapping->size)
			return mapping;
	return NULL;
}

/* The management layer's Receives stay posted after we unload, so they stay in place. */
static bool is_management_receive(const void *start, size_t size, enum dma_data_direction direction)
{
	return direction == DMA_FROM_DEVICE && size == sizeof(struct ib_grh) + IB_MGMT_MAD_SIZE &&
	       folio_test_slab(virt_to_folio(start));
}

static void free_mapping(struct mapping *mapping)
{
	if (mapping->pages)
		put_page(mapping->pages);
	kfree(mapping);
	module_put(THIS_MODULE);
}

static dma_addr_t map(void *original, size_t size, enum dma_data_direction direction)
{
	unsigned int offset = offset_in_page(original);
	struct mapping *mapping;
	unsigned long flags;

	if (!try_module_get(THIS_MODULE))
		return (uintptr_t)original;
	mapping = kzalloc(sizeof(*mapping), GFP_ATOMIC);
	if (!mapping) {
		module_put(THIS_MODULE);
		return DMA_MAPPING_ERROR;
	}
	mapping->pages = alloc_pages(GFP_ATOMIC | __GFP_COMP, get_order(offset + (size ?: 1)));
	if (!mapping->pages) {
		free_mapping(mapping);
		return DMA_MAPPING_ERROR;
	}
	mapping->original = original;
	mapping->copy = page_address(mapping->pages) + offset;
	mapping->size = size;
	mapping->direction = direction;
	/* In either direction: an unmap copies back what the device did not write, too. */
	memcpy(mapping->copy, original, size);

	shim_count(SHIM_DMA_MAPS);
	spin_lock_irqsave(&shim_lock, flags);
	if (!size)
		shim_violation("a DMA mapping of 0 bytes");
	hash_add(mappings, &mapping->node, (unsigned long)mapping->pages);
	spin_unlock_irqrestore(&shim_lock, flags);
	return (uintptr_t)mapping->copy;
}

static struct mapping *take_mapping(dma_addr_t address, size_t size,
				    enum dma_data_direction direction)
{
	struct mapping *mapping = find_mapping(address, size);

	if (!mapping || mapping->size != size || mapping->direction != direction) {
		shim_violation("a DMA unmap of %zu bytes that matches no mapping", size);
		return NULL;
	}
	if (shim_still_posted(&mapping->last_use))
		shim_violation("%zu bytes unmapped before their request completed", size);
	if (shim_still_exposed(&mapping->exposure))
		shim_violation("%zu bytes unmapped while their key is valid", size);
	hash_del(&mapping->node);
	return mapping;
}

static void unmap(dma_addr_t address, size_t size, enum dma_data_direction direction,
		  unsigned long attrs)
{
	struct mapping *mapping;
	unsigned long flags;

	spin_lock_irqsave(&shim_lock, flags);
	mapping = take_mapping(address, size, direction);
	spin_unlock_irqrestore(&shim_lock, flags);
	if (!mapping)
		return;
	if (direction != DMA_TO_DEVICE && !(attrs & DMA_ATTR_SKIP_CPU_SYNC))
		memcpy(mapping->original, mapping->copy, size);
	free_mapping(mapping);
}

static void sync_range(dma_addr_t address, size_t size, enum dma_data_direction direction,
		       bool for_cpu)
{
	void *copy = to_pointer(address), *original = NULL;
	struct mapping *mapping;
	unsigned long flags;

	spin_lock_irqsave(&shim_lock, flags);
	mapping = find_mapping(address, size);
	if (mapping && shim_allows(mapping->direction, direction))
		original = mapping->original + (copy - mapping->copy);
	else
		shim_violation("a DMA sync of %zu bytes that matches no mapping", size);
	spin_unlock_irqrestore(&shim_lock, flags);

	if (original && for_cpu && direction != DMA_TO_DEVICE)
		memcpy(original, copy, size);
	if (original && !for_cpu && direction != DMA_FROM_DEVICE)
		memcpy(copy, original, size);
}

static dma_addr_t map_phys(struct device *device, phys_addr_t address, size_t size,
			   enum dma_data_direction direction, unsigned long attrs)
{
	void *original = phys_to_virt(address);

	if (is_management_receive(original, size, direction))
		return (uintptr_t)original;
	return shim_should_fail("dma_map") ? DMA_MAPPING_ERROR : map(original, size, direction);
}

#ifndef HAVE_MAP_PHYS
static dma_addr_t map_page(struct device *device, struct page *page, unsigned long offset,
			   size_t size, enum dma_data_direction direction, unsigned long attrs)
{
	return map_phys(device, page_to_phys(page) + offset, size, direction, attrs);
}
#endif

static void unmap_phys(struct device *device, dma_addr_t address, size_t size,
		       enum dma_data_direction direction, unsigned long attrs)
{
	if (!is_management_receive(to_pointer(address), size, direction))
		unmap(address, size, direction, attrs);
}

static void unmap_sg(struct device *device, struct scatterlist *list, int count,
		     enum dma_data_direction direction, unsigned long attrs)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		unmap(sg_dma_address(sg), sg_dma_len(sg), direction, attrs);
}

static int map_sg(struct device *device, struct scatterlist *list, int count,
		  enum dma_data_direction direction, unsigned long attrs)
{
	struct scatterlist *sg;
	int i;

	if (shim_should_fail("dma_map_sg"))
		return -ENOMEM;
	for_each_sg(list, sg, count, i) {
		sg_dma_len(sg) = sg->length;
		sg_dma_address(sg) = map(sg_virt(sg), sg->length, direction);
		if (sg_dma_address(sg) == DMA_MAPPING_ERROR) {
			unmap_sg(device, list, i, direction, DMA_ATTR_SKIP_CPU_SYNC);
			return -ENOMEM;
		}
	}
	return count;
}

static void sync_for_cpu(struct device *device, dma_addr_t address, size_t size,
			 enum dma_data_direction direction)
{
	sync_range(address, size, direction, true);
}

static void sync_for_device(struct device *device, dma_addr_t address, size_t size,
			    enum dma_data_direction direction)
{
	sync_range(address, size, direction, false);
}

static void sync_sg_for_cpu(struct device *device, struct scatterlist *list, int count,
			    enum dma_data_direction direction)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		sync_range(sg_dma_address(sg), sg_dma_len(sg), direction, true);
}

static void sync_sg_for_device(struct device *device, struct scatterlist *list, int count,
			       enum dma_data_direction direction)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		sync_range(sg_dma_address(sg), sg_dma_len(sg), direction, false);
}

static const struct dma_map_ops bounce_ops = {
#ifdef HAVE_MAP_PHYS
	.map_phys		= map_phys,
	.unmap_phys		= unmap_phys,
#else
	.map_page		= map_page,
	.unmap_page		= unmap_phys,
#endif
	.map_sg			= map_sg,
	.unmap_sg		= unmap_sg,
	.sync_single_for_cpu	= sync_for_cpu,
	.sync_single_for_device	= sync_for_device,
	.sync_sg_for_cpu	= sync_sg_for_cpu,
	.sync_sg_for_device	= sync_sg_for_device,
};

static struct device_dma_parameters parameters = { .max_segment_size = UINT_MAX };

/* Only the DMA calls ever see it, so it needs no registering. */
static struct device bus_device = {
	.init_name		= KBUILD_MODNAME,
	.coherent_dma_mask	= U64_MAX,
	.dma_mask		= &bus_device.coherent_dma_mask,
	.dma_parms		= &parameters,
};

void shim_dma_attach(struct ib_device *device)
{
	set_dma_ops(&bus_device, &bounce_ops);
	bounce = bounce && get_dma_ops(&bus_device);
	if (bounce)
		WRITE_ONCE(device->dma_device, &bus_device);
}

void shim_dma_detach(struct ib_device *device)
{
	WRITE_ONCE(device->dma_device, NULL);
}

/* The request that @use names has been posted with these elements. */
void shim_dma_posted(const struct shim_use *use, const struct ib_sge *sges, int count,
		     enum dma_data_direction direction)
{
	const struct ib_sge *sge;

	for (sge = sges; bounce && sge < sges + count; sge++) {
		struct mapping *mapping;

		/* Under any other key the address is an MR's. */
		if (sge->lkey != use->qp->pd->local_dma_lkey)
			continue;
		mapping = find_mapping(sge->addr, sge->length);
		if (!mapping) {
			shim_violation("an SGE of %u bytes that are not mapped", sge->length);
			continue;
		}
		if (!shim_allows(mapping->direction, direction))
			shim_violation("an SGE of %u bytes mapped the other way", sge->length);
		mapping->last_use = *use;
	}
}

/* A driver copies inline data with the CPU, so a DMA address is wrong there. */
void shim_dma_posted_inline(const struct ib_sge *sges, int count)
{
	const struct ib_sge *sge;

	for (sge = sges; sge < sges + count; sge++)
		if (find_mapping(sge->addr, sge->length))
			shim_violation("inline data at a DMA address");
}

/* An MR now holds these @count entries. Returns the direction that they were mapped in. */
enum dma_data_direction shim_dma_exposed(const struct shim_exposure *exposure,
					 struct scatterlist *list, int count)
{
	enum dma_data_direction direction = DMA_BIDIRECTIONAL;
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, bounce ? count : 0, i) {
		struct mapping *mapping = find_mapping(sg_dma_address(sg), sg_dma_len(sg));

		if (!mapping) {
			shim_violation("an MR is given %u bytes that are not mapped", sg->length);
			continue;
		}
		mapping->exposure = *exposure;
		direction = mapping->direction;
	}
	return direction;
}
