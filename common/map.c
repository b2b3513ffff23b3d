// SPDX-License-Identifier: GPL-2.0
/* Collects the pages of a transfer, one entry for each, as soft-iWARP cannot split one. */
#include "core.h"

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

/* Returns an empty map, or NULL. */
struct nfsrdma_map *nfsrdma_map_get(struct nfsrdma_conn *conn)
{
	return nfsrdma_pool_get(&conn->maps);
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

/* @offset may be more than a page. */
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

/* For a full map: keeps the pages from entry @first on, which their owner may free early. */
void nfsrdma_map_hold(struct nfsrdma_map *map, u32 first)
{
	map->held = map->count - first;
	for (u32 i = first; i < map->count; i++)
		get_page(sg_page(&map->entries[i]));
}
EXPORT_SYMBOL_GPL(nfsrdma_map_hold);

/* Unmaps it too, so the terms of nfsrdma_dma_unmap() apply. @map may be NULL. */
void nfsrdma_map_put(struct nfsrdma_conn *conn, struct nfsrdma_map *map)
{
	struct nfsrdma_mr *mr, *next;

	if (!map)
		return;

	nfsrdma_dma_unmap(conn, map);
	list_for_each_entry_safe(mr, next, &map->mrs, node)
		nfsrdma_pool_put(&conn->mrs, mr);
	INIT_LIST_HEAD(&map->mrs);

	if (map->count)
		sg_unmark_end(&map->entries[map->count - 1]);
	map->count = 0;
	map->length = 0;
	nfsrdma_pool_put(&conn->maps, map);
}
EXPORT_SYMBOL_GPL(nfsrdma_map_put);
