// SPDX-License-Identifier: GPL-2.0
/*
 * Everything that touches the pages of an nfsd thread's svc_rqst.
 *
 * A Call's arguments stay in memory of the call's own, so the thread's pages serve only
 * for Replies. Left alone, nfsd would free them after each one, or as it splices the page
 * cache into their slots, and then allocate and zero new ones. So the call saves a
 * reference to each page that its Reply may use, and puts it back afterwards.
 */
#include <linux/highmem.h>

#include "server.h"

static void describe_arguments(struct call *call, struct xdr_buf *args, struct page **any_pages)
{
	const struct nfsrdma_layout *layout = &call->layout;
	u32 length = layout->kept + layout->sink_length;

	/* NFSv3 SYMLINK looks at the first page even when there are none. */
	*args = (struct xdr_buf){
		.head[0] = { call->body.data, layout->kept },
		.pages = any_pages,
		.buflen = length,
		.len = length,
	};
	if (!layout->sink_length)
		return;

	if (layout->form == NFSRDMA_FORM_PAYLOAD) {
		args->pages = call->sink->pages;
	} else {
		args->head[0].iov_base = page_address(call->sink->pages[0]);
		args->head[0].iov_len = length;
		if (length > PAGE_SIZE && (layout->form == NFSRDMA_FORM_LONG ||
					   is_null_procedure(args->head[0].iov_base))) {
			args->head[0].iov_len = PAGE_SIZE;
			args->pages = call->sink->pages + 1;
		}
	}
	args->page_len = length - args->head[0].iov_len;
}

static u32 reply_slots(const struct svc_rqst *rqstp)
{
	return min_t(u32, rqstp->rq_page_end - rqstp->rq_respages, MAX_REPLY_PAGES);
}

static void save_pages(struct call *call, struct svc_rqst *rqstp)
{
	const struct nfsrdma_header *header = &call->header;
	u64 room = header->has_reply ? header->reply.length : 0;

	for (u32 i = 0; i < header->write_count; i++)
		room += header->write[i].length;
	room = max_t(u64, room, call->connection->conn.terms.send_inline);

	call->saved_count = min_t(u64, PFN_UP(room) + 2, reply_slots(rqstp));
	for (u32 i = 0; i < call->saved_count; i++) {
		call->saved[i] = rqstp->rq_respages[i];
		get_page(call->saved[i]);
	}
}

/* Leaves the thread's slots to nfsd. */
void rqst_forget_pages(struct call *call)
{
	while (call->saved_count)
		put_page(call->saved[--call->saved_count]);
}

/* A client needs no privilege to pick its port, and Linux's own uses no reserved one. */
void rqst_set_secure(struct svc_rqst *rqstp)
{
	set_bit(RQ_SECURE, &rqstp->rq_flags);
}

int rqst_receive(struct svc_rqst *rqstp)
{
	struct svc_xprt *xprt = rqstp->rq_xprt;
	struct call *call = connection_next_call(xprt_connection(xprt));

	/* Both are stale, and nfsd frees the pages between them even if there is no call. */
	if (!NFSRDMA_REPLY_PAGES_APART)
		rqstp->rq_respages = rqstp->rq_pages;
	rqstp->rq_next_page = rqstp->rq_respages;
	rqstp->rq_xprt_ctxt = call;
	svc_xprt_received(xprt);
	if (!call)
		return 0;

	describe_arguments(call, &rqstp->rq_arg, rqstp->rq_pages);
	save_pages(call, rqstp);
	svc_xprt_copy_addrs(rqstp, xprt);
	/* Only the reply cache looks at this, and it needs a value that TCP does not use. */
	rqstp->rq_prot = IPPROTO_MAX;
	clear_bit(RQ_LOCAL, &rqstp->rq_flags);
	rqst_set_secure(rqstp);
	return rqstp->rq_arg.len;
}

/*
 * The nfsd of Linux 6.12 puts an NFSv4 READ that starts inside a page, as one does after
 * another, a whole page too far. The Reply would then show what its pages held before.
 */
void rqst_mend_read(struct svc_rqst *rqstp, u32 offset, u32 length)
{
	const struct xdr_buf *res = &rqstp->rq_res;
	u32 start, part;
	struct page **page;

	if (offset <= res->head[0].iov_len ||
	    rqstp->rq_next_page != rqstp->rq_res_stream.page_ptr + 2)
		return;
	offset -= res->head[0].iov_len;
	page = res->pages + (offset >> PAGE_SHIFT);
	start = offset_in_page(offset);
	if (nfsrdma_read_destination(rqstp) != page_address(page[1]) + start)
		return;

	for (; length; length -= part, start = 0, page++) {
		part = min_t(u32, length, PAGE_SIZE - start);
		memcpy_page(page[0], start, page[1], start, part);
	}
}

/* The slots that the Reply's bytes may lie in. */
static u32 used_slots(const struct svc_rqst *rqstp)
{
	const struct xdr_buf *res = &rqstp->rq_res;
	struct page **end = rqstp->rq_next_page;

	if (res->page_len)
		end = max(end, res->pages + PFN_UP(res->page_base + res->page_len));
	return end - rqstp->rq_respages;
}

/*
 * Settles one slot, which held @saved before nfsd ran, if that is known. With a @transfer,
 * the slot's page is still needed. A page that we did not save may be the page cache's, so
 * it never stays in a slot or goes to the store: the next request would overwrite the file.
 */
static void settle_slot(struct page **slot, struct page *saved, struct transfer *transfer)
{
	struct page *page = *slot;

	if (page == saved) {
		if (!page)
			return;
		page_ref_dec(page);
		if (transfer) {
			transfer->pages[transfer->own_count++] = page;
			*slot = NULL;
		}
		return;
	}

	*slot = saved;
	if (page && transfer)
		transfer->pages[MAX_REPLY_PAGES - ++transfer->foreign_count] = page;
	else if (page)
		put_page(page);
}

/* The Reply is composed. Gives its pages to @transfer, if any, and the thread pages to keep. */
void rqst_settle_pages(struct svc_rqst *rqstp, struct transfer *transfer)
{
	struct call *call = rqstp->rq_xprt_ctxt;
	u32 used = used_slots(rqstp), count, holes;
	struct page **slots = rqstp->rq_respages;

	/* A deferred call saved the pages of the thread that first had it. */
	if (rqstp->rq_deferred)
		rqst_forget_pages(call);

	count = max(used, call->saved_count);
	for (u32 i = 0; i < count; i++)
		settle_slot(&slots[i], i < call->saved_count ? call->saved[i] : NULL,
			    i < min(used, MAX_REPLY_PAGES) ? transfer : NULL);
	call->saved_count = 0;

	/* nfsd fills what the store cannot, but newer kernels look only within the range. */
	holes = page_store_fill(&call->connection->page_store, slots, count);
	rqstp->rq_next_page = slots + (NFSRDMA_REPLY_PAGES_APART && holes ? count : 0);
}
