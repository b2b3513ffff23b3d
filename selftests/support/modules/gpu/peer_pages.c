// SPDX-License-Identifier: GPL-2.0
/*
 * PCI peer-to-peer pages for a range of addresses at which there is nothing. No software device
 * can reach them, so they only show that a transfer is refused.
 */
#include <linux/ioport.h>
#include <linux/memremap.h>
#include <linux/mm.h>

#include "gpu.h"

#if defined(CONFIG_PCI_P2PDMA) && defined(CONFIG_GET_FREE_REGION)

#define PAGES	(SZ_1M >> PAGE_SHIFT)

static DEFINE_MUTEX(lock);
static struct dev_pagemap map = { .type = MEMORY_DEVICE_PCI_P2PDMA, .nr_range = 1 };
/* The first of these is the host's. */
static struct page *pages[1 + PAGES];

static int create_pages(void)
{
	struct resource *region;
	void *start;

	region = request_free_mem_region(&iomem_resource, SZ_2M, KBUILD_MODNAME);
	if (IS_ERR(region))
		return PTR_ERR(region);
	map.range = (struct range){ region->start, region->end };
	start = memremap_pages(&map, NUMA_NO_NODE);
	if (IS_ERR(start)) {
		release_mem_region(map.range.start, range_len(&map.range));
		return PTR_ERR(start);
	}
	for (size_t i = 1; i <= PAGES; i++) {
		pages[i] = pfn_to_page(PHYS_PFN(map.range.start) + i);
		set_page_count(pages[i], 1);
	}
	return 0;
}

int gpu_transfer_peer_pages(const struct transfer *transfer, bool mixed)
{
	int error;

	if (transfer->skew + transfer->length > PAGES * PAGE_SIZE)
		return -EINVAL;
	mutex_lock(&lock);
	*pages = *pages ?: alloc_page(GFP_KERNEL | __GFP_ZERO);
	error = !*pages ? -ENOMEM : pages[1] ? 0 : create_pages();
	mutex_unlock(&lock);
	return error ?: min_t(ssize_t, gpu_direct_io(transfer, pages + !mixed, PAGES), 0);
}

void gpu_peer_pages_exit(void)
{
	if (*pages)
		put_page(*pages);
	if (!pages[1])
		return;
	memunmap_pages(&map);
	release_mem_region(map.range.start, range_len(&map.range));
}

#else

int gpu_transfer_peer_pages(const struct transfer *transfer, bool mixed)
{
	return -EOPNOTSUPP;
}

void gpu_peer_pages_exit(void)
{
}

#endif
