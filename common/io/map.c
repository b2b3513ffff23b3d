// SPDX-License-Identifier: GPL-2.0
/*
 * Builds the scatterlist of a transfer. An entry is at most a page, which any DMA layer maps.
 * Before merging entries, give soft-iWARP a quirk: it cannot split one.
 */
#include "io.h"

static int create_map(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_map *map = object;

	INIT_LIST_HEAD(&map->mrs);
	sg_init_table(map->entries, ARRAY_SIZE(map->entries));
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
	if (map->count == ARRAY_SIZE(map->entries))
		return -EMSGSIZE;
	sg_set_page(&map->entries[map->count++], page, length, offset);
	map->length += length;
	return 0;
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
	int error = 0;

	pages += offset >> PAGE_SHIFT;
	offset = offset_in_page(offset);
	while (length && !error) {
		u32 part = min_t(u32, length, PAGE_SIZE - offset);

		error = add_entry(map, *pages++, offset, part);
		length -= part;
		offset = 0;
	}
	return error;
}
EXPORT_SYMBOL_GPL(nfsrdma_map_add_pages);

static int add_kvec(struct nfsrdma_map *map, const struct kvec *vec)
{
	void *next = vec->iov_base, *end = next + vec->iov_len;
	int error = 0;

	while (next < end && !error) {
		u32 part = min_t(size_t, end - next, PAGE_SIZE - offset_in_page(next));

		error = add_entry(map, virt_to_page(next), offset_in_page(next), part);
		next += part;
	}
	return error;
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
	struct nfsrdma_mr *mr, *next;

	if (!map)
		return;

	nfsrdma_dma_unmap(conn, map);
	list_for_each_entry_safe(mr, next, &map->mrs, node)
		nfsrdma_pool_put(&conn->io->mrs, mr);
	INIT_LIST_HEAD(&map->mrs);

	if (map->count)
		sg_unmark_end(&map->entries[map->count - 1]);
	map->count = 0;
	map->length = 0;
	nfsrdma_pool_put(&conn->io->maps, map);
}
EXPORT_SYMBOL_GPL(nfsrdma_map_put);
