// SPDX-License-Identifier: GPL-2.0
/*
 * Makes one run of pages, and so one segment, of the memory that a Reply is written to.
 *
 * A registration ends wherever two pieces do not meet at a page boundary. Yet a Reply chunk is
 * a head, pages and a tail, and NFS-Ganesha may fill only its first segment. And illumos wants
 * room for a Write chunk's pad, which is not ours to expose if it lies in the caller's page.
 * So the bytes outside the whole pages arrive in bounce pages, and are copied afterwards.
 */
#include <linux/highmem.h>

#include "request.h"

/*
 * A chunk's edges are its bytes before the first whole page, and those after the last. Each takes
 * at most this many pages: one for a partial page of data, and one for the xdr_buf's head or tail.
 */
#define EDGE_PAGES	2
#define EDGE_ROOM	(EDGE_PAGES * (u32)PAGE_SIZE)

/*
 * The bytes before a chunk's whole pages arrive at the end of the first half of these pages. The
 * bytes after them arrive at the start of the second half. So both meet a page boundary.
 */
struct bounce {
	struct page *pages[2 * EDGE_PAGES];
};

static void destroy_bounce(struct nfsrdma_conn *core, void *object)
{
	struct bounce *bounce = object;

	for (size_t i = 0; i < ARRAY_SIZE(bounce->pages) && bounce->pages[i]; i++) {
		__free_page(bounce->pages[i]);
		nfsrdma_count(core, NFSRDMA_MEMORY, -(s64)PAGE_SIZE);
	}
}

/* The pages start out zeroed, as a server can report bytes that it never wrote. */
static int create_bounce(struct nfsrdma_conn *core, void *object)
{
	struct bounce *bounce = object;

	for (size_t i = 0; i < ARRAY_SIZE(bounce->pages); i++) {
		bounce->pages[i] = alloc_page(nfsrdma_pool_gfp(core) | __GFP_ZERO);
		if (!bounce->pages[i]) {
			destroy_bounce(core, bounce);
			return -ENOMEM;
		}
		nfsrdma_count(core, NFSRDMA_MEMORY, PAGE_SIZE);
	}
	return 0;
}

const struct nfsrdma_pool_type xprtrdma_bounce_type = {
	.size = sizeof(struct bounce),
	.reserve = 1,
	.create = create_bounce,
	.destroy = destroy_bounce,
};

/* Returns the offset in the receive buffer at which the Write or Reply chunk starts. */
static u32 chunk_start(const struct xprtrdma_request *request, const struct xdr_buf *buf)
{
	return request->plan.reply == NFSRDMA_PAYLOAD_CHUNK ? buf->head[0].iov_len : 0;
}

/* Fills the request's empty scatterlist for the Reply, to cover the @room that @buf has. */
int xprtrdma_bounce_collect(struct xprtrdma_request *request, const struct xdr_buf *buf,
			    const struct nfsrdma_shape *room)
{
	bool whole = request->plan.reply == NFSRDMA_WHOLE_CHUNK;
	u32 head = whole ? room->head : 0, tail = whole ? room->tail : nfsrdma_pad(room->pages);
	u32 start = chunk_start(request, buf), length = head + room->pages + tail;
	u32 first_part = head ? min_t(u32, offset_in_page(-buf->page_base), room->pages) : 0;
	u32 last_part = tail ? min_t(u32, offset_in_page(buf->page_base + room->pages),
				     room->pages - first_part) : 0;
	u32 front = head + first_part, back = last_part + tail;
	struct nfsrdma_sgl *sgl = request->reply_sgl;
	struct edges *edges = &request->edges;

	if (!room->pages || !(front + back) || max(front, back) > EDGE_ROOM)
		return nfsrdma_sgl_add_xdr(sgl, buf, start, length);

	edges->bounce = nfsrdma_pool_get(&request->conn->rpc.bounce_pool);
	if (!edges->bounce)
		return -ENOMEM;
	edges->front = front;
	edges->middle = length - front - back;
	return nfsrdma_sgl_add_pages(sgl, edges->bounce->pages, EDGE_ROOM - front, front) ?:
	       nfsrdma_sgl_add_pages(sgl, buf->pages, buf->page_base + first_part, edges->middle) ?:
	       nfsrdma_sgl_add_pages(sgl, edges->bounce->pages, EDGE_ROOM, back);
}

static void copy_edge(struct xdr_buf *buf, u32 to, const struct bounce *bounce, u32 from,
		      u32 length)
{
	while (length) {
		u32 part = min_t(u32, length, PAGE_SIZE - offset_in_page(from));

		write_bytes_to_xdr_buf(buf, to, page_address(bounce->pages[from >> PAGE_SHIFT]) +
				       offset_in_page(from), part);
		to += part;
		from += part;
		length -= part;
	}
}

/*
 * Once the memory is fenced, this copies to @buf the bounced bytes among the @placed bytes that the
 * server wrote.
 */
void xprtrdma_bounce_copy(const struct xprtrdma_request *request, struct xdr_buf *buf, u32 placed)
{
	const struct edges *edges = &request->edges;
	u32 start = chunk_start(request, buf), back_start = edges->front + edges->middle;

	if (!edges->bounce)
		return;
	/* A Write chunk's pad is not copied, as the caller's page may end with the data. */
	if (request->plan.reply == NFSRDMA_PAYLOAD_CHUNK)
		placed = min(placed, buf->page_len);
	copy_edge(buf, start, edges->bounce, EDGE_ROOM - edges->front, min(placed, edges->front));
	copy_edge(buf, start + back_start, edges->bounce, EDGE_ROOM,
		  nfsrdma_excess(placed, back_start));
}
