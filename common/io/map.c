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

/* @last is the entry that the bytes may extend, or NULL. Returns their entry, or NULL if full. */
static struct scatterlist *add_bytes(struct nfsrdma_map *map, struct scatterlist *last,
				     struct page *page, u32 offset, u32 length)
{
	phys_addr_t start = page_to_phys(page) + offset;

	if (last && start == sg_phys(last) + last->length && !IS_ALIGNED(start, map->entry_size)) {
		last->length += length;
	} else if (map->count < ARRAY_SIZE(map->entries)) {
		last = &map->entries[map->count++];
		/* An IOMMU driver leaves marks in an entry, and would trust them at its next use. */
		*last = (struct scatterlist){};
		sg_set_page(last, page, length, offset);
	} else {
		return NULL;
	}
	map->length += length;
	return last;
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
	struct scatterlist *last = NULL;

	pages += offset >> PAGE_SHIFT;
	offset = offset_in_page(offset);
	while (length) {
		u32 part = min_t(u32, length, PAGE_SIZE - offset);

		last = add_bytes(map, last, *pages++, offset, part);
		if (!last)
			return -EMSGSIZE;
		length -= part;
		offset = 0;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_map_add_pages);

static int add_kvec(struct nfsrdma_map *map, const struct kvec *vec)
{
	void *next = vec->iov_base, *end = next + vec->iov_len;
	struct scatterlist *last = NULL;

	while (next < end) {
		u32 part = min_t(size_t, end - next, PAGE_SIZE - offset_in_page(next));

		last = add_bytes(map, last, virt_to_page(next), offset_in_page(next), part);
		if (!last)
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
