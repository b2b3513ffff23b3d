// SPDX-License-Identifier: GPL-2.0
/*
 * Everything that touches the pages of an nfsd thread's svc_rqst.
 *
 * A Call's arguments stay in memory of the call's own, so the thread's pages serve only
 * for Replies. Left alone, nfsd would free them after each one, or as it splices the page
 * cache into their slots, and then allocate and zero new ones. So the call saves a
 * reference to each page that its Reply may use, and puts it back afterwards.
 *
 * The thread's next request may be another client's, over any transport, and nfsd has had
 * faults that send what a page held before. So a page that we leave in a slot is clean.
 */
#include <linux/highmem.h>

#include "svcrdma.h"

static u32 reply_slots(const struct svc_rqst *rqstp)
{
	return min_t(u32, rqstp->rq_page_end - rqstp->rq_respages, SVCRDMA_MAX_REPLY_PAGES);
}

/* nfsd frees the pages from rq_respages to rq_next_page after each pass, and leaves both stale. */
void svcrdma_pages_reset(struct svc_rqst *rqstp)
{
	if (!nfsrdma_reply_pages_apart(rqstp))
		rqstp->rq_respages = rqstp->rq_pages;
	rqstp->rq_next_page = rqstp->rq_respages;
	nfsrdma_forget_read(rqstp);
}

/* Takes a reference to each of the thread's pages that the call's Reply may use. */
void svcrdma_pages_save(struct svcrdma_call *call, struct svc_rqst *rqstp)
{
	u64 room = max_t(u64, call_reply_room(call), call->conn->core.params.send_inline);
	u32 count = min_t(u64, PFN_UP(room) + 2, reply_slots(rqstp));
	struct page **slots = rqstp->rq_respages;

	/* They are plain pages: nfsd's own, or the store's. */
	for (u32 i = 0; i < count; i++) {
		call->saved[i] = slots[i];
		page_ref_inc(call->saved[i]);
	}
	call->saved_count = count;
}

/* Drops the saved references, and so leaves the thread's slots for nfsd to refill. */
void svcrdma_pages_forget(struct svcrdma_call *call)
{
	while (call->saved_count)
		put_page(call->saved[--call->saved_count]);
}

/*
 * The nfsd of Linux 6.12 and 7.3 puts an NFSv4 READ that starts inside a page, as one does after
 * another, a whole page too far. The Reply would then show what its pages held before.
 */
void svcrdma_pages_mend_read(struct svc_rqst *rqstp, u32 offset, u32 length)
{
	const struct xdr_buf *res = &rqstp->rq_res;
	u32 start, part;
	struct page **page;

	if (offset <= res->head[0].iov_len)
		return;
	offset -= res->head[0].iov_len;
	page = res->pages + (offset >> PAGE_SHIFT);
	start = offset_in_page(offset);
	if (!nfsrdma_read_went_to(rqstp, page[1], start))
		return;

	for (; length; length -= part, start = 0, page++) {
		part = min_t(u32, length, PAGE_SIZE - start);
		memcpy_page(page[0], start, page[1], start, part);
		/* The last of these pages may lie past the Reply's end, where nothing cleans it. */
		memzero_page(page[1], start, part);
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

/* Whether a transfer can hold each page that the Reply's bytes lie in. */
bool svcrdma_pages_fit_transfer(const struct svc_rqst *rqstp)
{
	const struct xdr_buf *res = &rqstp->rq_res;

	return !res->page_len || res->pages + PFN_UP(res->page_base + res->page_len) <=
				 rqstp->rq_respages + SVCRDMA_MAX_REPLY_PAGES;
}

static void clean(struct page *page)
{
	memset64(page_address(page), 0, PAGE_SIZE / sizeof(u64));
}

/*
 * Settles one slot, which held @saved before nfsd ran, if that is known. With a @transfer,
 * the slot's page is still needed. A page that we did not save may be the page cache's, so
 * it never stays in a slot or goes to the store: the next request would overwrite the file.
 */
static void settle_slot(struct page **slot, struct page *saved, struct svcrdma_transfer *transfer)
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
		transfer->pages[SVCRDMA_MAX_REPLY_PAGES - ++transfer->foreign_count] = page;
	else if (page)
		put_page(page);
}

/*
 * settle_slot() for the slots of a large READ, which all hold the page cache's. Returns the next.
 */
static u32 settle_spliced(struct page **slots, struct page **saved, u32 from, u32 end,
			  struct svcrdma_transfer *transfer)
{
	struct page **place = transfer->pages + SVCRDMA_MAX_REPLY_PAGES - transfer->foreign_count;
	u32 i;

	for (i = from; i < end && slots[i] && slots[i] != saved[i]; i++) {
		*--place = slots[i];
		slots[i] = saved[i];
	}
	transfer->foreign_count += i - from;
	return i;
}

/*
 * Has nfsd free and refill the first @count slots. A kernel with reply pages apart may refill no
 * others, and may crash on an empty one, so those get a page that can be put but never freed.
 */
static void hand_back(struct svc_rqst *rqstp, u32 count)
{
	struct page **slots = rqstp->rq_respages;

	for (u32 i = 0; i < count; i++) {
		if (slots[i])
			continue;
		slots[i] = ZERO_PAGE(0);
		get_page(slots[i]);
	}
	rqstp->rq_next_page = slots + count;
}

/* The Reply is composed. Gives its pages to @transfer, if any, and the thread pages to keep. */
void svcrdma_pages_settle(struct svc_rqst *rqstp, struct svcrdma_transfer *transfer)
{
	struct svcrdma_call *call = rqstp->rq_xprt_ctxt;
	u32 used = used_slots(rqstp), count;
	struct page **slots = rqstp->rq_respages;
	bool holes = false;

	/* A deferred call saved the pages of the thread that first had it. */
	if (rqstp->rq_deferred)
		svcrdma_pages_forget(call);

	count = max(used, call->saved_count);
	for (u32 i = 0; i < count; i++) {
		struct page *saved;
		bool written;

		if (transfer)
			i = settle_spliced(slots, call->saved, i, min(used, call->saved_count),
					   transfer);
		if (i == count)
			break;
		saved = i < call->saved_count ? call->saved[i] : NULL;
		written = i < used && slots[i] == saved;
		settle_slot(&slots[i], saved,
			    i < min(used, SVCRDMA_MAX_REPLY_PAGES) ? transfer : NULL);
		if (!slots[i]) {
			slots[i] = svcrdma_page_store_take(&call->conn->page_store, 0);
			written = true;
		}
		if (!slots[i])
			holes = true;
		else if (written)
			clean(slots[i]);
	}
	call->saved_count = 0;

	/* nfsd fills what the store cannot. */
	rqstp->rq_next_page = slots;
	if (holes && nfsrdma_reply_pages_apart(rqstp))
		hand_back(rqstp, count);
}
