// SPDX-License-Identifier: GPL-2.0
/*
 * All DMA mapping and syncing. Software devices need none and so forgive every mistake,
 * which is why the debug build checks balance, direction and ownership here.
 */
#include "io.h"

#define check(condition)	WARN_ON_ONCE(IS_ENABLED(CONFIG_NFSRDMA_DEBUG) && !(condition))

static void count_mapping(struct nfsrdma_io *io, int change)
{
	if (IS_ENABLED(CONFIG_NFSRDMA_DEBUG))
		atomic_add(change, &io->mappings);
}

/*
 * The functions below are for Send and Receive buffers, which stay mapped and are only synced for
 * each use.
 */

/* Maps a buffer. A failure is not logged, as the caller can wait for room. */
int nfsrdma_dma_map_one(struct ib_device *ib, struct nfsrdma_buffer *buffer)
{
	check(buffer->direction == DMA_TO_DEVICE || buffer->direction == DMA_FROM_DEVICE);
	if (ib_uses_virt_dma(ib))
		buffer->dma = ib_dma_map_single(ib, buffer->data, buffer->size, buffer->direction);
	else
		buffer->dma = dma_map_single_attrs(ib->dma_device, buffer->data, buffer->size,
						   buffer->direction, DMA_ATTR_NO_WARN);
	return ib_dma_mapping_error(ib, buffer->dma) ? -ENOBUFS : 0;
}

/*
 * Unmaps a buffer without a sync, as a bounce buffer must not overwrite a Call that nfsd has
 * decrypted in place.
 */
void nfsrdma_dma_unmap_one(struct ib_device *ib, struct nfsrdma_buffer *buffer)
{
	if (!ib_uses_virt_dma(ib))
		dma_unmap_single_attrs(ib->dma_device, buffer->dma, buffer->size,
				       buffer->direction, DMA_ATTR_SKIP_CPU_SYNC);
}

/*
 * This function and the next are for a connection's own buffers, which count against its part of a
 * bounce pool.
 */
int nfsrdma_dma_map_buffer(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer)
{
	if (nfsrdma_dma_map_one(io->ib, buffer))
		return -ENOBUFS;
	nfsrdma_swiotlb_count_buffer(io, buffer->size);
	count_mapping(io, 1);
	return 0;
}

void nfsrdma_dma_unmap_buffer(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer)
{
	check(!buffer->at_device);
	nfsrdma_dma_unmap_one(io->ib, buffer);
	nfsrdma_swiotlb_count_buffer(io, -(long)buffer->size);
	count_mapping(io, -1);
}

void nfsrdma_dma_to_device(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer, u32 length)
{
	check(!buffer->at_device && length <= buffer->size);
	ib_dma_sync_single_for_device(io->ib, buffer->dma, length, buffer->direction);
	buffer->at_device = true;
}

/* Gives a buffer back to the CPU, after the device has written @length bytes to it. */
void nfsrdma_dma_to_cpu(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer, u32 length)
{
	check(buffer->at_device && length <= buffer->size);
	check(!length || buffer->direction == DMA_FROM_DEVICE);
	if (length)
		ib_dma_sync_single_for_cpu(io->ib, buffer->dma, length, buffer->direction);
	buffer->at_device = false;
}

/*
 * The functions below are for scatterlists, which belong to the device from their mapping until
 * their unmapping.
 */

/*
 * Returns how many entries, from the one at @first on, make up the next piece. An IOMMU gives each
 * entry whole pages, so it is those that count.
 */
static u32 piece_at(const struct nfsrdma_io *io, const struct nfsrdma_sgl *sgl, u32 first)
{
	u32 end = first, pages = 0;

	do
		pages += PFN_UP(sgl->entries[end].offset + sgl->entries[end].length);
	while (pages <= PFN_DOWN(io->dma.piece_size) && ++end < sgl->count);
	return max(end - first, 1U);
}

/* Unmaps the pieces that come before the entry at @end. */
static void unmap_pieces(struct nfsrdma_io *io, struct nfsrdma_sgl *sgl, u32 end)
{
	for (u32 first = 0, count; first < end; first += count) {
		count = piece_at(io, sgl, first);
		ib_dma_unmap_sg(io->ib, sgl->entries + first, count, sgl->direction);
	}
}

/*
 * Maps a scatterlist in pieces that an IOMMU has addresses for in its per-CPU caches. A larger one
 * would take the lock of its allocator, which all users of the device share. The pieces meet where
 * the entries do, so they take no more MRs than the whole would. Returns as dma_map_sg() does.
 */
static u32 map_pieces(struct nfsrdma_io *io, struct nfsrdma_sgl *sgl)
{
	u32 total = 0;

	for (u32 first = 0, count; first < sgl->count; first += count) {
		struct scatterlist *piece = sgl->entries + first;
		u32 mapped;

		count = piece_at(io, sgl, first);
		mapped = ib_dma_map_sg_attrs(io->ib, piece, count, sgl->direction, DMA_ATTR_NO_WARN);
		if (!mapped) {
			unmap_pieces(io, sgl, first);
			return 0;
		}
		memcpy(sgl->mapped + total, piece, mapped * sizeof(*piece));
		total += mapped;
	}
	return total;
}

/* This function and the next return the count of DMA entries, or an error. */
static int map_host_memory(struct nfsrdma_io *io, struct nfsrdma_sgl *sgl)
{
	u32 count = 0;

	if (nfsrdma_swiotlb_admits(io, sgl->length))
		count = io->dma.piece_size ? map_pieces(io, sgl) :
			ib_dma_map_sg_attrs(io->ib, sgl->entries, sgl->count, sgl->direction,
					    DMA_ATTR_NO_WARN);
	if (io->dma.bounce_pool)
		WRITE_ONCE(io->swiotlb.refused, !count);
	if (!count)
		return -ENOBUFS;
	nfsrdma_swiotlb_count_sgl(io, sgl->length);
	return count;
}

/* A device's memory is never bounced. */
static int map_device_memory(struct nfsrdma_io *io, struct nfsrdma_sgl *sgl)
{
	int count = sgl->mapper->map(io->ib, sgl);

	if (count > 0 && sgl->mapped != sgl->entries)
		memcpy(sgl->mapped, sgl->entries, count * sizeof(*sgl->entries));
	return count;
}

static void unmap_host_memory(struct nfsrdma_io *io, struct nfsrdma_sgl *sgl)
{
	if (io->dma.piece_size)
		unmap_pieces(io, sgl, sgl->count);
	else
		ib_dma_unmap_sg(io->ib, sgl->entries, sgl->count, sgl->direction);
	nfsrdma_swiotlb_count_sgl(io, -(long)sgl->length);
}

/**
 * nfsrdma_dma_map - hand the bytes of a scatterlist to the device
 * @conn: the connection
 * @sgl: not empty. The CPU must leave its bytes alone until it is unmapped.
 * @direction: DMA_TO_DEVICE or DMA_FROM_DEVICE
 *
 * Context: Process. The caller has entered the connection. May sleep if @sgl has a mapper.
 * Return: 0, or -ENOBUFS if there is no room now: see nfsrdma_retry_later(). A mapper returns
 *	-EREMOTEIO if the connection's device cannot reach its memory.
 */
int nfsrdma_dma_map(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl,
		    enum dma_data_direction direction)
{
	struct nfsrdma_io *io = conn->io;
	int count;

	check(!sgl->dma_count && sgl->count && direction != DMA_BIDIRECTIONAL);
	sg_mark_end(&sgl->entries[sgl->count - 1]);
	sgl->direction = direction;
	sgl->lkey = io->pd->local_dma_lkey;
	count = unlikely(sgl->mapper) ? map_device_memory(io, sgl) : map_host_memory(io, sgl);
	if (count < 0)
		return count;
	sgl->dma_count = count;
	count_mapping(io, 1);
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_dma_map);

/**
 * nfsrdma_dma_unmap - hand the bytes of a scatterlist back to their owner
 * @conn: the connection
 * @sgl: may be NULL, or not mapped
 *
 * Every rkey to it must be invalid and every transfer done, or the queue pair gone.
 *
 * Context: Process, before the role's ->release has returned.
 */
void nfsrdma_dma_unmap(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl)
{
	if (!sgl || !sgl->dma_count)
		return;
	if (unlikely(sgl->mapper))
		sgl->mapper->unmap(conn->io->ib, sgl);
	else
		unmap_host_memory(conn->io, sgl);
	sgl->dma_count = 0;
	count_mapping(conn->io, -1);
}
EXPORT_SYMBOL_GPL(nfsrdma_dma_unmap);

/**
 * nfsrdma_conn_device - get the device that does a connection's DMA
 * @conn: an established connection, whose role's ->release has not returned
 *
 * Context: Any.
 * Return: the device.
 */
struct ib_device *nfsrdma_conn_device(const struct nfsrdma_conn *conn)
{
	return conn->io->ib;
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_device);
