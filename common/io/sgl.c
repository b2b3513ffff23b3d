// SPDX-License-Identifier: GPL-2.0
/* Builds the scatterlist of a transfer. Pages that are adjacent in memory share an entry. */
#include "io.h"

static int create_sgl(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_sgl *sgl = object;

	INIT_LIST_HEAD(&sgl->mrs);
	sgl->entry_size = conn->io->dma.entry_size;
	sgl->mapped = sgl->entries;
	if (!conn->io->dma.piece_size)
		return 0;
	sgl->mapped = kzalloc_node(sizeof(sgl->entries), nfsrdma_pool_gfp(conn), conn->numa_node);
	if (!sgl->mapped)
		return -ENOMEM;
	nfsrdma_count(conn, NFSRDMA_MEMORY, kmalloc_size_roundup(sizeof(sgl->entries)));
	return 0;
}

static void destroy_sgl(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_sgl *sgl = object;

	if (sgl->mapped == sgl->entries)
		return;
	kfree(sgl->mapped);
	nfsrdma_count(conn, NFSRDMA_MEMORY, -(s64)kmalloc_size_roundup(sizeof(sgl->entries)));
}

const struct nfsrdma_pool_type nfsrdma_sgl_type = {
	.size = sizeof(struct nfsrdma_sgl),
	.reserve = 2,
	.create = create_sgl,
	.destroy = destroy_sgl,
};

/**
 * nfsrdma_sgl_get - take an empty scatterlist
 * @conn: the connection
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: the scatterlist, which the caller puts before its ->release returns, or NULL.
 */
struct nfsrdma_sgl *nfsrdma_sgl_get(struct nfsrdma_conn *conn)
{
	return nfsrdma_pool_get(&conn->io->sgls);
}
EXPORT_SYMBOL_GPL(nfsrdma_sgl_get);

static int add_entry(struct nfsrdma_sgl *sgl, struct page *page, u32 offset, u32 length)
{
	struct scatterlist *entry = &sgl->entries[sgl->count];

	if (sgl->count == ARRAY_SIZE(sgl->entries))
		return -EMSGSIZE;
	/* An IOMMU driver leaves marks in an entry, and would trust them at its next use. */
	*entry = (struct scatterlist){};
	sg_set_page(entry, page, length, offset);
	sgl->count++;
	sgl->length += length;
	return 0;
}

/*
 * Returns how many of the first @most of @pages are adjacent in memory, and so can share an entry.
 */
static u32 adjacent(const struct nfsrdma_sgl *sgl, struct page **pages, u32 most)
{
	u32 block = sgl->entry_size >> PAGE_SHIFT;
	struct page **next = pages + 1, **end;
	struct page *expected = *pages + 1;

	end = pages + min_t(u32, most, block - (page_to_pfn(*pages) & (block - 1)));
	while (next < end && *next == expected++)
		next++;
	return next - pages;
}

/**
 * nfsrdma_sgl_add_pages - append a range of a page array
 * @sgl: not yet mapped
 * @pages: borrowed, so the caller keeps them until @sgl is unmapped
 * @offset: into @pages; may be more than a page
 * @length: in bytes
 *
 * Context: Any.
 * Return: 0, or -EMSGSIZE if @sgl is full.
 */
int nfsrdma_sgl_add_pages(struct nfsrdma_sgl *sgl, struct page **pages, u32 offset, u32 length)
{
	pages += offset >> PAGE_SHIFT;
	offset = offset_in_page(offset);
	while (length) {
		u32 count = adjacent(sgl, pages, PFN_UP(offset + length));
		u32 part = min_t(u32, length, count * PAGE_SIZE - offset);

		if (add_entry(sgl, *pages, offset, part))
			return -EMSGSIZE;
		pages += count;
		length -= part;
		offset = 0;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_sgl_add_pages);

static int add_kvec(struct nfsrdma_sgl *sgl, const struct kvec *vec)
{
	void *next = vec->iov_base, *end = next + vec->iov_len;

	while (next < end) {
		u32 part = min_t(size_t, end - next,
				 sgl->entry_size - (virt_to_phys(next) & (sgl->entry_size - 1)));

		if (add_entry(sgl, virt_to_page(next), offset_in_page(next), part))
			return -EMSGSIZE;
		next += part;
	}
	return 0;
}

/**
 * nfsrdma_sgl_add_xdr - append a range of an xdr_buf
 * @sgl: not yet mapped
 * @buf: its memory is borrowed, and its head and tail must lie in the linear map
 * @offset: into @buf
 * @length: in bytes
 *
 * Context: Any.
 * Return: 0, or -EMSGSIZE if @sgl is full or the range is not in @buf.
 */
int nfsrdma_sgl_add_xdr(struct nfsrdma_sgl *sgl, const struct xdr_buf *buf, u32 offset, u32 length)
{
	struct xdr_buf part;

	if (xdr_buf_subsegment(buf, &part, offset, length))
		return -EMSGSIZE;
	return add_kvec(sgl, part.head) ?:
	       nfsrdma_sgl_add_pages(sgl, part.pages, part.page_base, part.page_len) ?:
	       add_kvec(sgl, part.tail);
}
EXPORT_SYMBOL_GPL(nfsrdma_sgl_add_xdr);

/**
 * nfsrdma_sgl_put - unmap a scatterlist, and give it and its MRs back
 * @conn: the connection
 * @sgl: may be NULL
 *
 * Context: As for nfsrdma_dma_unmap(), whose conditions apply.
 */
void nfsrdma_sgl_put(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl)
{
	if (!sgl)
		return;

	nfsrdma_dma_unmap(conn, sgl);
	nfsrdma_mrs_put(conn, &sgl->mrs);
	sgl->mapper = NULL;
	sgl->entry_size = conn->io->dma.entry_size;
	sgl->count = 0;
	sgl->length = 0;
	nfsrdma_pool_put(&conn->io->sgls, sgl);
}
EXPORT_SYMBOL_GPL(nfsrdma_sgl_put);
