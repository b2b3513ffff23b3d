// SPDX-License-Identifier: GPL-2.0
/*
 * All DMA mapping and syncing. Software devices need none and so forgive every mistake,
 * which is why the debug build checks balance, direction and ownership here.
 */
#include <linux/dma-mapping.h>

#include "core.h"

#define check(condition)	WARN_ON_ONCE(IS_ENABLED(CONFIG_NFSRDMA_DEBUG) && !(condition))

static void count_mapping(struct nfsrdma_conn *conn, int change)
{
	if (IS_ENABLED(CONFIG_NFSRDMA_DEBUG))
		atomic_add(change, &conn->mappings);
}

void nfsrdma_dma_check_balance(struct nfsrdma_conn *conn)
{
	check(!atomic_read(&conn->mappings));
}

/* Buffers, which change hands many times under one mapping */

int nfsrdma_dma_map_buffer(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer)
{
	check(buffer->direction == DMA_TO_DEVICE || buffer->direction == DMA_FROM_DEVICE);
	buffer->dma = ib_dma_map_page(conn->ib, virt_to_page(buffer->data), 0, buffer->size,
				      buffer->direction);
	if (ib_dma_mapping_error(conn->ib, buffer->dma))
		return -ENOMEM;
	count_mapping(conn, 1);
	return 0;
}

/* Without a sync: a bounce buffer must not overwrite a Call that nfsd has decrypted. */
void nfsrdma_dma_unmap_buffer(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer)
{
	check(!buffer->at_device);
	if (!ib_uses_virt_dma(conn->ib))
		dma_unmap_page_attrs(conn->ib->dma_device, buffer->dma, buffer->size,
				     buffer->direction, DMA_ATTR_SKIP_CPU_SYNC);
	count_mapping(conn, -1);
}

void nfsrdma_dma_to_device(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 length)
{
	check(!buffer->at_device && length <= buffer->size);
	ib_dma_sync_single_for_device(conn->ib, buffer->dma, length, buffer->direction);
	buffer->at_device = true;
}

/* @length is how much the device wrote. */
void nfsrdma_dma_to_cpu(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 length)
{
	check(buffer->at_device && length <= buffer->size);
	check(!length || buffer->direction == DMA_FROM_DEVICE);
	if (length)
		ib_dma_sync_single_for_cpu(conn->ib, buffer->dma, length, buffer->direction);
	buffer->at_device = false;
}

/* Maps, whose bytes are the device's from mapping to unmapping */

int nfsrdma_dma_map(struct nfsrdma_conn *conn, struct nfsrdma_map *map,
		    enum dma_data_direction direction)
{
	check(!map->dma_count && map->count && direction != DMA_BIDIRECTIONAL);
	sg_mark_end(&map->entries[map->count - 1]);
	map->direction = direction;
	map->dma_count = ib_dma_map_sg(conn->ib, map->entries, map->count, direction);
	if (!map->dma_count)
		return -ENOMEM;
	count_mapping(conn, 1);
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_dma_map);

/*
 * Gives the memory back to its owner, and does nothing if that has happened. Every key
 * to it must be invalid and every transfer done, or the queue pair gone.
 */
void nfsrdma_dma_unmap(struct nfsrdma_conn *conn, struct nfsrdma_map *map)
{
	if (map->dma_count) {
		ib_dma_unmap_sg(conn->ib, map->entries, map->count, map->direction);
		map->dma_count = 0;
		count_mapping(conn, -1);
	}
	for (; map->held; map->held--)
		put_page(sg_page(&map->entries[map->count - map->held]));
}
EXPORT_SYMBOL_GPL(nfsrdma_dma_unmap);
