// SPDX-License-Identifier: GPL-2.0
/* Builds the scatterlist of a transfer. Pages that are adjacent in memory share an entry. */
#include "io.h"

static int create_map(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_map *map = object;

	INIT_LIST_HEAD(&map->mrs);
	map->entry_size = conn->io->dma.entry_size;
	return 0;
}

const struct nfsrdma_pool_type nfsrdma_map_type = {
	.size = sizeof(struct nfsrdma_map),
	.reserve = 2,
	.create = create_map,
};

/**
 * nfsrdma_map_get - take an empty map
 * @conn: the connection
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: the map, which the caller puts before its ->release returns, or NULL.
 */
struct nfsrdma_map *nfsrdma_map_get(struct nfsrdma_conn *conn)
{
	return nfsrdma_pool_get(&conn->io->maps);
}
EXPORT_SYMBOL_GPL(nfsrdma_map_get);

static int add_entry(struct nfsrdma_map *map, struct page *page, u32 offset, u32 length)
{
	struct scatterlist *entry = &map->entries[map->count];

	if (map->count == ARRAY_SIZE(map->entries))
		return -EMSGSIZE;
	/* An IOMMU driver leaves marks in an entry, and would trust them at its next use. */
	*entry = (struct scatterlist){};
	sg_set_page(entry, page, length, offset);
	map->count++;
	map->length += length;
	return 0;
}

/* How many of the first @most of @pages can share an entry. */
static u32 adjacent(const struct nfsrdma_map *map, struct page **pages, u32 most)
{
	u32 block = map->entry_size >> PAGE_SHIFT;
	struct page **next = pages + 1, **end;
	struct page *expected = *pages + 1;

	end = pages + min_t(u32, most, block - (page_to_pfn(*pages) & (block - 1)));
	while (next < end && *next == expected++)
		next++;
	return next - pages;
}

/**
 * nfsrdma_map_add_pages - append a range of a page array
 * @map: not yet mapped
 * @pages: borrowed, so the caller keeps them until the map is unmapped
 * @offset: into @pages; may be more than a page
 * @length: in bytes
 *
 * Context: Any.
 * Return: 0, or -EMSGSIZE if the map is full.
 */
int nfsrdma_map_add_pages(struct nfsrdma_map *map, struct page **pages, u32 offset, u32 length)
{
	pages += offset >> PAGE_SHIFT;
	offset = offset_in_page(offset);
	while (length) {
		u32 count = adjacent(map, pages, PFN_UP(offset + length));
		u32 part = min_t(u32, length, count * PAGE_SIZE - offset);

		if (add_entry(map, *pages, offset, part))
			return -EMSGSIZE;
		pages += count;
		length -= part;
		offset = 0;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_map_add_pages);

static int add_kvec(struct nfsrdma_map *map, const struct kvec *vec)
{
	void *next = vec->iov_base, *end = next + vec->iov_len;

	while (next < end) {
		u32 part = min_t(size_t, end - next,
				 map->entry_size - (virt_to_phys(next) & (map->entry_size - 1)));

		if (add_entry(map, virt_to_page(next), offset_in_page(next), part))
			return -EMSGSIZE;
		next += part;
	}
	return 0;
}

/**
 * nfsrdma_map_add_xdr - append a range of an xdr_buf
 * @map: not yet mapped
 * @buf: its memory is borrowed, and its head and tail must lie in the linear map
 * @offset: into @buf
 * @length: in bytes
 *
 * Context: Any.
 * Return: 0, or -EMSGSIZE if the map is full or the range is not in @buf.
 */
int nfsrdma_map_add_xdr(struct nfsrdma_map *map, const struct xdr_buf *buf, u32 offset, u32 length)
{
	struct xdr_buf part;

	if (xdr_buf_subsegment(buf, &part, offset, length))
		return -EMSGSIZE;
	return add_kvec(map, part.head) ?:
	       nfsrdma_map_add_pages(map, part.pages, part.page_base, part.page_len) ?:
	       add_kvec(map, part.tail);
}
EXPORT_SYMBOL_GPL(nfsrdma_map_add_xdr);

/**
 * nfsrdma_map_put - unmap a map, and give it and its MRs back
 * @conn: the connection
 * @map: may be NULL
 *
 * Context: As for nfsrdma_dma_unmap(), whose conditions apply.
 */
void nfsrdma_map_put(struct nfsrdma_conn *conn, struct nfsrdma_map *map)
{
	if (!map)
		return;

	nfsrdma_dma_unmap(conn, map);
	nfsrdma_mrs_put(conn, &map->mrs);
	map->count = 0;
	map->length = 0;
	nfsrdma_pool_put(&conn->io->maps, map);
}
EXPORT_SYMBOL_GPL(nfsrdma_map_put);
