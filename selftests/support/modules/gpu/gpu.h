/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of gpu_standin share. */
#ifndef GPU_STANDIN_H
#define GPU_STANDIN_H

#include <linux/dma-direction.h>
#include <linux/fs.h>
#include <linux/scatterlist.h>
#include <linux/seq_file.h>

#define GPUS	2
#define RAILS	4

/* This is nvidia-fs's table. It is not taken from the client, so that a mistake there shows. */
struct gpu_table {
	u64 features;
	void *for_block_requests;
	int (*map)(struct device *device, struct scatterlist *entries, int count,
		   enum dma_data_direction direction, unsigned long attributes);
	int (*unmap)(struct device *device, struct scatterlist *entries, int count,
		     enum dma_data_direction direction);
	bool (*is_gpu_page)(struct page *page);
	unsigned int (*gpu_index)(struct page *page);
	unsigned int (*device_priority)(struct device *device, unsigned int gpu);
};

/* One direct I/O. Its bytes come from a local file, or go to one. */
struct transfer {
	bool writes;
	unsigned int gpu;
	struct file *remote, *local;
	loff_t position;
	size_t length;
	size_t skew;		/* The I/O starts this far into the buffer's first page. */
};

/* main.c */
__printf(1, 2) void gpu_fault(const char *format, ...);
void gpu_note_last_unmap(void);

/* buffers.c */
extern struct gpu_table gpu_ops;
int gpu_transfer(const struct transfer *transfer);
void gpu_show_buffers(struct seq_file *file);
void gpu_wait_for_buffers(void);

/* peer_pages.c */
int gpu_transfer_peer_pages(const struct transfer *transfer, bool mixed);
void gpu_peer_pages_exit(void);

ssize_t gpu_direct_io(const struct transfer *transfer, struct page **pages, size_t count);

#endif
