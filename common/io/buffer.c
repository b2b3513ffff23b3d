// SPDX-License-Identifier: GPL-2.0
/* The memory of one Send or Receive: contiguous, and near the device. */
#include "io.h"

/* This cache packs buffers of the default inline size, which is no power of two. */
struct kmem_cache *nfsrdma_buffer_cache;

/* alloc_pages_exact() with a node, which the kernel does not export. */
static void *alloc_exact(struct nfsrdma_conn *conn, u32 size)
{
	unsigned int order = get_order(size);
	struct page *page = alloc_pages_node(conn->numa_node, nfsrdma_pool_gfp(conn), order);

	if (!page)
		return NULL;
	split_page(page, order);
	for (unsigned int i = PFN_UP(size); i < 1U << order; i++)
		__free_page(page + i);
	return page_address(page);
}

/*
 * Whether a buffer takes whole pages, and not slab memory. Over soft-iWARP it must, as only a
 * page's reference count can show whether TCP still holds the buffer.
 */
static bool has_own_pages(const struct nfsrdma_conn *conn, u32 size)
{
	return conn->quirks & NFSRDMA_QUIRK_COMPLETES_WHEN_QUEUED ||
	       (size > PAGE_SIZE && size != NFSRDMA_INLINE_DEFAULT);
}

void *nfsrdma_buffer_alloc(struct nfsrdma_conn *conn, u32 size)
{
	gfp_t gfp = nfsrdma_pool_gfp(conn);

	if (has_own_pages(conn, size))
		return alloc_exact(conn, size);
	if (size == NFSRDMA_INLINE_DEFAULT)
		return kmem_cache_alloc_node(nfsrdma_buffer_cache, gfp, conn->numa_node);
	return kmalloc_node(size, gfp, conn->numa_node);
}

/*
 * Frees the buffer's data, if it has any. @conn or another connection of the same device allocated
 * it.
 */
void nfsrdma_buffer_free(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer)
{
	if (!buffer->data)
		return;
	if (has_own_pages(conn, buffer->size))
		free_pages_exact(buffer->data, buffer->size);
	else if (buffer->size == NFSRDMA_INLINE_DEFAULT)
		kmem_cache_free(nfsrdma_buffer_cache, buffer->data);
	else
		kfree(buffer->data);
	buffer->data = NULL;
}

static s64 footprint(const struct nfsrdma_conn *conn, const struct nfsrdma_buffer *buffer)
{
	if (has_own_pages(conn, buffer->size))
		return PAGE_ALIGN(buffer->size);
	return buffer->size == NFSRDMA_INLINE_DEFAULT ? buffer->size :
							kmalloc_size_roundup(buffer->size);
}

/* Allocates a buffer's data, but does not yet map it for DMA. */
int nfsrdma_buffer_create(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 size,
			  enum dma_data_direction direction)
{
	*buffer = (struct nfsrdma_buffer){
		.node = LIST_HEAD_INIT(buffer->node),
		.data = nfsrdma_buffer_alloc(conn, size),
		.size = size,
		.direction = direction,
	};
	if (!buffer->data)
		return -ENOMEM;
	nfsrdma_count(conn, NFSRDMA_MEMORY, footprint(conn, buffer));
	return 0;
}

/* Maps a buffer for DMA, unless it is mapped already. Returns 0 or -ENOBUFS. */
int nfsrdma_buffer_map(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer)
{
	/*
	 * This test needs no lock. The buffer's neighbours in the list may change its node, but
	 * never make it empty.
	 */
	if (!list_empty(&buffer->node))
		return 0;
	if (nfsrdma_dma_map_buffer(conn->io, buffer))
		return -ENOBUFS;

	spin_lock(&conn->io->lock);
	list_add(&buffer->node, &conn->io->buffers);
	conn->io->recv_buffers += buffer->direction == DMA_FROM_DEVICE;
	spin_unlock(&conn->io->lock);
	return 0;
}

static void unmap(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer)
{
	lockdep_assert_held(&conn->io->lock);
	list_del_init(&buffer->node);
	conn->io->recv_buffers -= buffer->direction == DMA_FROM_DEVICE;
	nfsrdma_dma_unmap_buffer(conn->io, buffer);
}

/* Unmaps a buffer, unless it is unmapped already. */
void nfsrdma_buffer_unmap(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer)
{
	spin_lock(&conn->io->lock);
	if (!list_empty(&buffer->node))
		unmap(conn, buffer);
	spin_unlock(&conn->io->lock);
}

void nfsrdma_buffer_destroy(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_buffer *buffer = object;

	if (!buffer->data)
		return;

	nfsrdma_buffer_unmap(conn, buffer);
	nfsrdma_buffer_free(conn, buffer);
	nfsrdma_count(conn, NFSRDMA_MEMORY, -footprint(conn, buffer));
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
		/*
		 * All Sends are done by now, so a buffer that the device still has is a Receive.
		 * Its pool is still open.
		 */
		if (buffer->at_device) {
			nfsrdma_dma_to_cpu(conn->io, buffer, 0);
			nfsrdma_pool_put(&conn->io->recvs, buffer);
		}
		unmap(conn, buffer);
	}
	spin_unlock(&conn->io->lock);
}
