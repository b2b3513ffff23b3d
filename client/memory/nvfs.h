/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What nvidia-fs, the driver of GPUDirect Storage, expects of an RDMA transport for NFS. It finds
 * the two functions by their names, whenever its device is opened.
 */
#ifndef XPRTRDMA_NVFS_H
#define XPRTRDMA_NVFS_H

#include <linux/dma-direction.h>
#include <linux/scatterlist.h>

#define NVFS_CAN_MAP		BIT_ULL(1)
#define NVFS_KNOWS_PAGES	BIT_ULL(2)
#define NVFS_KNOWS_DISTANCES	BIT_ULL(3)

/* A priority has the PCI distance above this many bits. */
#define NVFS_DISTANCE_SHIFT	16
/* The index of a shadow page is at least this, and less than twice this. */
#define NVFS_FIRST_SHADOW_INDEX	BIT_ULL(56 - PAGE_SHIFT)

/*
 * The front of the provider's table. NFS is given shadow pages, which are in the host's memory and
 * only stand for the GPU's. All the operations but the last may sleep.
 */
struct nvfs_dma_rw_ops {
	u64 features;
	void *for_block_requests;
	/* This returns @count, and takes a reference for each entry. @device must be on PCI. */
	int (*map)(struct device *device, struct scatterlist *entries, int count,
		   enum dma_data_direction direction, unsigned long attributes);
	int (*unmap)(struct device *device, struct scatterlist *entries, int count,
		     enum dma_data_direction direction);
	bool (*is_gpu_page)(struct page *page);
	/* These two return UINT_MAX if they do not know. */
	unsigned int (*gpu_index)(struct page *page);
	unsigned int (*device_priority)(struct device *device, unsigned int gpu_index);
};

int rpcrdma_register_nvfs_dma_ops(struct nvfs_dma_rw_ops *table);
void rpcrdma_unregister_nvfs_dma_ops(void);

#endif /* XPRTRDMA_NVFS_H */
