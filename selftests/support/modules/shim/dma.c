// SPDX-License-Identifier: GPL-2.0
/*
 * With bounce=1 the device reaches memory only through bounce buffers, as one
 * in an encrypted guest does, and the entries of a list are merged, as an IOMMU
 * merges them. A missing sync then shows as wrong data.
 *
 * These are violations: a request outside a mapping or against its direction,
 * a list that still has the mark of its last mapping, an unmap that matches no
 * mapping, and an unmap of memory that a request or a key can still reach.
 * A mapping that is never undone keeps this module loaded.
 *
 * It needs a kernel with per-device DMA operations, and does nothing on others.
 * It does not suit user-space verbs, whose memory is never synced.
 */
#include <linux/dma-map-ops.h>
#include <linux/hashtable.h>
#include <linux/io.h>
#include <rdma/ib_mad.h>

#include "shim.h"

#define MAX_SEGMENT_SIZE SZ_64K

static bool bounce;
module_param(bounce, bool, 0444);
MODULE_PARM_DESC(bounce, "Pass all DMA through checked bounce buffers");

/* An IOMMU has addresses for mappings up to this size in its per-CPU caches. */
#define CACHED_SIZE SZ_128K

static bool iommu;
module_param(iommu, bool, 0644);
MODULE_PARM_DESC(iommu, "With bounce=1, a list that an IOMMU's caches cannot serve is a violation");

struct mapping {
	struct hlist_node node;
	struct page *pages;
	struct scatterlist *original;
	struct scatterlist single;	/* the original, if the caller need not keep one */
	int entries;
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

/* Failing these would only test the connection manager's timeouts. */
static bool is_management_send(const void *start, size_t size, enum dma_data_direction direction)
{
	return direction == DMA_TO_DEVICE && size <= IB_MGMT_MAD_SIZE &&
	       folio_test_slab(virt_to_folio(start));
}

static void free_mapping(struct mapping *mapping)
{
	if (mapping->pages)
		put_page(mapping->pages);
	kfree(mapping);
	module_put(THIS_MODULE);
}

static void copy_range(struct mapping *mapping, size_t offset, size_t size, bool to_device)
{
	sg_copy_buffer(mapping->original, mapping->entries, mapping->copy + offset, size, offset,
		       to_device);
}

/* Gives one address to the @size bytes of @entries entries. */
static dma_addr_t map(struct scatterlist *original, int entries, size_t size,
		      enum dma_data_direction direction)
{
	unsigned int offset = offset_in_page(original->offset);
	struct mapping *mapping;
	unsigned long flags;

	/* While we unload, only management traffic is left. */
	if (!try_module_get(THIS_MODULE))
		return (uintptr_t)sg_virt(original);
	mapping = kzalloc(sizeof(*mapping), GFP_ATOMIC);
	if (!mapping) {
		module_put(THIS_MODULE);
		return DMA_MAPPING_ERROR;
	}
	mapping->pages = alloc_pages(GFP_ATOMIC | __GFP_COMP | __GFP_NOWARN,
				     get_order(offset + (size ?: 1)));
	if (!mapping->pages) {
		free_mapping(mapping);
		return DMA_MAPPING_ERROR;
	}
	mapping->single = *original;
	mapping->original = entries == 1 ? &mapping->single : original;
	mapping->entries = entries;
	mapping->copy = page_address(mapping->pages) + offset;
	mapping->size = size;
	mapping->direction = direction;
	/* In either direction: an unmap copies back what the device did not write, too. */
	copy_range(mapping, 0, size, true);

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
		copy_range(mapping, 0, size, false);
	free_mapping(mapping);
}

static void sync_range(dma_addr_t address, size_t size, enum dma_data_direction direction,
		       bool to_device)
{
	struct mapping *mapping;
	unsigned long flags;

	spin_lock_irqsave(&shim_lock, flags);
	mapping = find_mapping(address, size);
	if (!mapping || !shim_allows(mapping->direction, direction))
		shim_violation("a DMA sync of %zu bytes that matches no mapping", size);
	else if (shim_allows(direction, to_device ? DMA_TO_DEVICE : DMA_FROM_DEVICE))
		copy_range(mapping, to_pointer(address) - mapping->copy, size, to_device);
	spin_unlock_irqrestore(&shim_lock, flags);
}

static dma_addr_t map_phys(struct device *device, phys_addr_t address, size_t size,
			   enum dma_data_direction direction, unsigned long attrs)
{
	void *start = phys_to_virt(address);
	struct scatterlist original;

	if (is_management_receive(start, size, direction))
		return (uintptr_t)start;
	if (!is_management_send(start, size, direction) && shim_should_fail("dma_map"))
		return DMA_MAPPING_ERROR;
	sg_init_one(&original, start, size);
	return map(&original, 1, size, direction);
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
		if (sg_dma_len(sg))
			unmap(sg_dma_address(sg), sg_dma_len(sg), direction, attrs);
}

/* How many of @count entries meet at page boundaries and fit in @most bytes, or else 1. */
static int measure_run(struct scatterlist *sg, int count, size_t most, size_t *size)
{
	int entries;

	*size = sg->length;
	for (entries = 1; entries < count; entries++) {
		struct scatterlist *next = sg_next(sg);

		if (!PAGE_ALIGNED(sg->offset + sg->length) || !PAGE_ALIGNED(next->offset) ||
		    *size + next->length > most)
			break;
		*size += next->length;
		sg = next;
	}
	return entries;
}

/* Maps a run from @original into @segment. Returns how many entries that took, or 0. */
static int map_run(struct scatterlist *segment, struct scatterlist *original, int count,
		   enum dma_data_direction direction)
{
	size_t size, most;

	/* Large blocks of memory can be scarce. */
	for (most = MAX_SEGMENT_SIZE; most >= PAGE_SIZE; most /= 2) {
		int entries = measure_run(original, count, most, &size);

		sg_dma_address(segment) = map(original, entries, size, direction);
		if (sg_dma_address(segment) != DMA_MAPPING_ERROR) {
			sg_dma_len(segment) = size;
			return entries;
		}
	}
	return 0;
}

/* iommu_dma_map_sg_swiotlb() marks a list that it bounces, and the unmap trusts any such mark. */
static void mark_bounced(struct scatterlist *list)
{
#ifdef CONFIG_NEED_SG_DMA_FLAGS
	unsigned long flags;

	spin_lock_irqsave(&shim_lock, flags);
	if (sg_dma_is_swiotlb(list))
		shim_violation("a scatterlist still has the mark of its last mapping");
	spin_unlock_irqrestore(&shim_lock, flags);
	sg_dma_mark_swiotlb(list);
#endif
}

static size_t opt_mapping_size(void)
{
	return iommu ? CACHED_SIZE : SIZE_MAX;
}

/* iommu_dma_map_sg() takes one range of addresses for a whole list, with whole pages for each entry. */
static void check_size(struct scatterlist *list, int count)
{
	struct scatterlist *sg;
	unsigned long flags;
	size_t size = 0;
	int i;

	for_each_sg(list, sg, count, i)
		size += PAGE_ALIGN(offset_in_page(sg->offset) + sg->length);
	spin_lock_irqsave(&shim_lock, flags);
	if (size > opt_mapping_size())
		shim_violation("a mapping of %zu bytes takes the IOMMU's device-wide lock", size);
	spin_unlock_irqrestore(&shim_lock, flags);
}

static int map_sg(struct device *device, struct scatterlist *list, int count,
		  enum dma_data_direction direction, unsigned long attrs)
{
	struct scatterlist *sg, *segment = list;
	int i, segments = 0, left_in_run = 0;

	if (shim_should_fail("dma_map_sg"))
		return -ENOMEM;
	check_size(list, count);
	for_each_sg(list, sg, count, i) {
		sg_dma_len(sg) = 0;
		if (!left_in_run) {
			left_in_run = map_run(segment, sg, count - i, direction);
			if (!left_in_run) {
				unmap_sg(device, list, segments, direction, DMA_ATTR_SKIP_CPU_SYNC);
				return -ENOMEM;
			}
			segment = sg_next(segment);
			segments++;
		}
		left_in_run--;
	}
	mark_bounced(list);
	return segments;
}

static void sync_for_cpu(struct device *device, dma_addr_t address, size_t size,
			 enum dma_data_direction direction)
{
	sync_range(address, size, direction, false);
}

static void sync_for_device(struct device *device, dma_addr_t address, size_t size,
			    enum dma_data_direction direction)
{
	sync_range(address, size, direction, true);
}

static void sync_sg_for_cpu(struct device *device, struct scatterlist *list, int count,
			    enum dma_data_direction direction)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		if (sg_dma_len(sg))
			sync_for_cpu(device, sg_dma_address(sg), sg_dma_len(sg), direction);
}

static void sync_sg_for_device(struct device *device, struct scatterlist *list, int count,
			       enum dma_data_direction direction)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		if (sg_dma_len(sg))
			sync_for_device(device, sg_dma_address(sg), sg_dma_len(sg), direction);
}

static const struct dma_map_ops bounce_ops = {
#ifdef HAVE_MAP_PHYS
	.map_phys		= map_phys,
	.unmap_phys		= unmap_phys,
#else
	.map_page		= map_page,
	.unmap_page		= unmap_phys,
#endif
	.opt_mapping_size	= opt_mapping_size,
	.map_sg			= map_sg,
	.unmap_sg		= unmap_sg,
	.sync_single_for_cpu	= sync_for_cpu,
	.sync_single_for_device	= sync_for_device,
	.sync_sg_for_cpu	= sync_sg_for_cpu,
	.sync_sg_for_device	= sync_sg_for_device,
};

static struct device_dma_parameters parameters = { .max_segment_size = MAX_SEGMENT_SIZE };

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
	bounce = bounce && IS_ENABLED(CONFIG_NEED_SG_DMA_LENGTH) && get_dma_ops(&bus_device);
	if (bounce)
		WRITE_ONCE(device->dma_device, &bus_device);
}

void shim_dma_detach(struct ib_device *device)
{
	if (bounce)
		WRITE_ONCE(device->dma_device, NULL);
}

/* One element may run through mappings that happen to be adjacent. */
static void use_element(const struct shim_use *use, const struct ib_sge *sge,
			enum dma_data_direction direction)
{
	u64 address = sge->addr;

	while (address < sge->addr + sge->length) {
		struct mapping *mapping = find_mapping(address, 1);

		if (!mapping) {
			shim_violation("an SGE of %u bytes that are not mapped", sge->length);
			return;
		}
		if (!shim_allows(mapping->direction, direction))
			shim_violation("an SGE of %u bytes mapped the other way", sge->length);
		mapping->last_use = *use;
		address = (uintptr_t)mapping->copy + mapping->size;
	}
}

/* The request that @use names has been posted with these elements. */
void shim_dma_posted(const struct shim_use *use, const struct ib_sge *sges, int count,
		     enum dma_data_direction direction)
{
	const struct ib_sge *sge;

	/* Under any other key the address is an MR's. */
	for (sge = sges; bounce && sge < sges + count; sge++)
		if (sge->lkey == use->qp->pd->local_dma_lkey)
			use_element(use, sge, direction);
}

void shim_dma_posted_shared(const struct ib_sge *sges, int count)
{
	const struct ib_sge *sge;

	for (sge = sges; bounce && sge < sges + count; sge++)
		use_element(&(struct shim_use){}, sge, DMA_FROM_DEVICE);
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
			shim_violation("an MR is given %u bytes that are not mapped",
				       sg_dma_len(sg));
			continue;
		}
		mapping->exposure = *exposure;
		direction = mapping->direction;
	}
	return direction;
}
