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
 * faults that send what a page held before. So a page that we leave in a slot is as clean as
 * a new one would be. The head's page, which every Reply uses, is always zeroed. The others are
 * zeroed unless the kernel runs with init_on_alloc off, and so gives nfsd used pages anyway.
 */
#include <linux/highmem.h>

#include "mem.h"

static u32 reply_slots(const struct svc_rqst *rqstp)
{
	return min_t(u32, rqstp->rq_page_end - rqstp->rq_respages, SVCRDMA_MAX_REPLY_PAGES);
}

/*
 * Prepares a thread for a new request. After each pass nfsd frees the pages from rq_respages to
 * rq_next_page, and it leaves both pointers stale.
 */
void svcrdma_pages_reset(struct svc_rqst *rqstp)
{
	if (!nfsrdma_reply_pages_apart(rqstp))
		rqstp->rq_respages = rqstp->rq_pages;
	rqstp->rq_next_page = rqstp->rq_respages;
	nfsrdma_forget_read(rqstp);
}

/* Takes a reference to each of the thread's pages that the call's Reply may use. */
void svcrdma_pages_save(struct svcrdma_saved_pages *saved, struct svc_rqst *rqstp, u64 reply_size)
{
	u32 count = min_t(u64, PFN_UP(reply_size) + 2, reply_slots(rqstp));
	struct page **slots = rqstp->rq_respages;

	/* The slots hold order-0 pages from nfsd or from the store, so page_ref_inc() is enough. */
	for (u32 i = 0; i < count; i++) {
		saved->pages[i] = slots[i];
		page_ref_inc(saved->pages[i]);
	}
	saved->count = count;
}

/* Drops the saved references, and so leaves the thread's slots for nfsd to refill. */
void svcrdma_pages_forget(struct svcrdma_saved_pages *saved)
{
	while (saved->count)
		put_page(saved->pages[--saved->count]);
}

/*
 * Corrects a fault in the nfsd of Linux 6.12 and 7.3. When an NFSv4 READ's data starts inside a
 * page, as it does after another READ in the same COMPOUND, nfsd stores it a whole page too far.
 * The Reply would then show what its pages held before.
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

/* Returns how many of the thread's Reply slots may hold bytes of this Reply. */
static u32 used_slots(const struct svc_rqst *rqstp)
{
	const struct xdr_buf *res = &rqstp->rq_res;
	struct page **end = rqstp->rq_next_page;

	if (res->page_len)
		end = max(end, res->pages + PFN_UP(res->page_base + res->page_len));
	return end - rqstp->rq_respages;
}

/* Whether a page set is large enough for all the pages that the Reply's bytes lie in. */
bool svcrdma_pages_fit_set(const struct svc_rqst *rqstp)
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
 * Decides what becomes of the page in one Reply slot, which held @saved before nfsd ran, if that is
 * known. If there is a @set, the transfer still needs the page. A page that we did not save may
 * belong to the page cache. It never stays in a slot or goes to the store, as the next request
 * would then overwrite the file.
 */
static void settle_slot(struct page **slot, struct page *saved, struct svcrdma_page_set *set)
{
	struct page *page = *slot;

	if (page == saved) {
		if (!page)
			return;
		page_ref_dec(page);
		if (set) {
			set->pages[set->own_count++] = page;
			*slot = NULL;
		}
		return;
	}

	*slot = saved;
	if (page && set)
		set->pages[SVCRDMA_MAX_REPLY_PAGES - ++set->foreign_count] = page;
	else if (page)
		put_page(page);
}

/*
 * Does what settle_slot() does, but faster, for a run of slots into which a large READ has spliced
 * the page cache. Returns the index of the first slot after that run.
 */
static u32 settle_spliced(struct page **slots, struct page **saved, u32 from, u32 end,
			  struct svcrdma_page_set *set)
{
	struct page **place = set->pages + SVCRDMA_MAX_REPLY_PAGES - set->foreign_count;
	u32 i;

	for (i = from; i < end && slots[i] && slots[i] != saved[i]; i++) {
		*--place = slots[i];
		slots[i] = saved[i];
	}
	set->foreign_count += i - from;
	return i;
}

/*
 * Has nfsd free and refill the first @count slots. A kernel that keeps Reply pages in an array of
 * their own refills only the slots that it frees, and may crash on an empty one. So each empty slot
 * gets the zero page, which can be put but is never freed.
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

/*
 * Once the Reply is composed, this moves the pages that hold its data to @set, if there is one. It
 * leaves clean pages in the thread's slots for the next request. The page of the Reply's head and
 * tail goes to @set only @with_head.
 */
void svcrdma_pages_settle(struct svc_rqst *rqstp, struct svcrdma_saved_pages *saved,
			  struct svcrdma_page_set *set, bool with_head,
			  struct svcrdma_page_store *store)
{
	u32 used = used_slots(rqstp), count;
	struct page **slots = rqstp->rq_respages;
	bool holes = false;

	/*
	 * A deferred Call is replayed in another thread, so the pages that it saved are not this
	 * thread's.
	 */
	if (rqstp->rq_deferred)
		svcrdma_pages_forget(saved);

	count = max(used, saved->count);
	for (u32 i = 0; i < count; i++) {
		struct page *before;
		bool written, in_transfer;

		if (set)
			i = settle_spliced(slots, saved->pages, i, min(used, saved->count),
					   set);
		if (i == count)
			break;
		before = i < saved->count ? saved->pages[i] : NULL;
		written = i < used && slots[i] == before;
		in_transfer = i ? i < min(used, SVCRDMA_MAX_REPLY_PAGES) : with_head;
		settle_slot(&slots[i], before, in_transfer ? set : NULL);
		if (!slots[i]) {
			slots[i] = svcrdma_page_store_take(store, 0);
			written = true;
		}
		if (!slots[i])
			holes = true;
		else if (written && (!i || want_init_on_alloc(GFP_KERNEL)))
			clean(slots[i]);
	}
	saved->count = 0;

	/* nfsd refills the slots for which the store had no page. */
	rqstp->rq_next_page = slots;
	if (holes && nfsrdma_reply_pages_apart(rqstp))
		hand_back(rqstp, count);
}
