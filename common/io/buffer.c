// SPDX-License-Identifier: GPL-2.0
/* The memory of one Send or Receive: contiguous, near the device, and mapped for its life. */
#include "io.h"

/* alloc_pages_exact() with a node, which the kernel does not export. */
static void *alloc_exact(struct nfsrdma_conn *conn, u32 size)
{
	unsigned int order = get_order(size);
	struct page *page = alloc_pages_node(conn->numa_node, conn->ops->gfp, order);

	if (!page)
		return NULL;
	split_page(page, order);
	for (unsigned int i = PFN_UP(size); i < 1U << order; i++)
		__free_page(page + i);
	return page_address(page);
}

int nfsrdma_buffer_create(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 size,
			  enum dma_data_direction direction)
{
	*buffer = (struct nfsrdma_buffer){
		.data = alloc_exact(conn, size),
		.size = size,
		.direction = direction,
	};
	if (!buffer->data)
		return -ENOMEM;
	if (nfsrdma_dma_map_buffer(conn->io, buffer)) {
		free_pages_exact(buffer->data, size);
		buffer->data = NULL;
		return -ENOMEM;
	}

	spin_lock(&conn->io->lock);
	list_add(&buffer->node, &conn->io->buffers);
	spin_unlock(&conn->io->lock);
	nfsrdma_count(conn, NFSRDMA_MEMORY, PAGE_ALIGN(size));
	return 0;
}

static void unmap(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer)
{
	lockdep_assert_held(&conn->io->lock);
	list_del_init(&buffer->node);
	nfsrdma_dma_unmap_buffer(conn->io, buffer);
}

void nfsrdma_buffer_destroy(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_buffer *buffer = object;

	if (!buffer->data)
		return;

	spin_lock(&conn->io->lock);
	if (!list_empty(&buffer->node))
		unmap(conn, buffer);
	spin_unlock(&conn->io->lock);

	free_pages_exact(buffer->data, buffer->size);
	buffer->data = NULL;
	nfsrdma_count(conn, NFSRDMA_MEMORY, -(s64)PAGE_ALIGN(buffer->size));
}

/* Whether somebody else, such as TCP, still holds one of its pages. */
bool nfsrdma_buffer_is_shared(const struct nfsrdma_buffer *buffer)
{
	struct page *page = virt_to_page(buffer->data);

	for (unsigned int i = 0; i < PFN_UP(buffer->size); i++)
		if (page_ref_count(page + i) != 1)
			return true;
	return false;
}

/*
 * At teardown. Takes back the Receives that the device did not flush, and unmaps every
 * buffer, so that one which nfsd still holds does not hold up the device's removal.
 */
void nfsrdma_buffers_release(struct nfsrdma_conn *conn)
{
	struct nfsrdma_buffer *buffer, *next;

	spin_lock(&conn->io->lock);
	list_for_each_entry_safe(buffer, next, &conn->io->buffers, node) {
		/* All Sends are done by now, and the pools are still open. */
		if (buffer->at_device) {
			nfsrdma_dma_to_cpu(conn->io, buffer, 0);
			nfsrdma_pool_put(&conn->io->recvs, buffer);
		}
		unmap(conn, buffer);
	}
	spin_unlock(&conn->io->lock);
}
