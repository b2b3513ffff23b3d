/* SPDX-License-Identifier: GPL-2.0 */
/* The server's pages: those of nfsd's threads, those that hold chunk data, and the spare ones. */
#ifndef SVCRDMA_MEM_H
#define SVCRDMA_MEM_H

#include <nfsrdma/compat.h>
#include <nfsrdma/conn.h>

/* A failed allocation costs the connection, and the server can afford to wait for reclaim. */
#define SVCRDMA_GFP		(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * The longest Reply that can be sent takes this many pages: its chunks, its inline part, a page for
 * its head, and one that splicing wastes. With a large max_block_size, nfsd can encode a longer
 * one.
 */
#define SVCRDMA_MAX_REPLY_PAGES	(NFSRDMA_MAX_PAGES + (u32)PFN_UP(NFSRDMA_INLINE_MAX) + 2)

/* A folio of this order holds a whole payload, which then needs one SGE and no registration. */
#define SVCRDMA_MAX_STORE_ORDER	(const_ilog2(NFSRDMA_MAX_PAYLOAD) - PAGE_SHIFT)

/* The spare folios of one order. */
struct svcrdma_free_list {
	struct list_head folios;
	unsigned int count;
	unsigned int unused;		/* @count has not been lower since the last trim. */
};

/*
 * A connection keeps folios that nobody else refers to, which spares the allocator their zeroing.
 */
struct svcrdma_page_store {
	spinlock_t lock;	/* It guards @orders, @count and @limit. */
	struct svcrdma_free_list orders[SVCRDMA_MAX_STORE_ORDER + 1];
	unsigned int count;	/* The folios of all orders make this many pages. */
	unsigned int limit;	/* It bounds @count, and is zero once the store is closed. */
	struct list_head node;
	struct nfsrdma_conn *core;
};

/* The pages that hold one transfer's data. The set owns a reference to each of their folios. */
struct svcrdma_page_set {
	/* This many pages at the front of @pages make up whole folios that may go to the store. */
	u32 own_count;
	/* This many at the back may belong to the page cache. Each has a reference of its own. */
	u32 foreign_count;
	struct page *pages[SVCRDMA_MAX_REPLY_PAGES];
};

/* A Call's references to the pages that an nfsd thread had in its Reply slots before it ran. */
struct svcrdma_saved_pages {
	u32 count;
	struct page *pages[SVCRDMA_MAX_REPLY_PAGES];
};

/* pages.c */
void svcrdma_pages_reset(struct svc_rqst *rqstp);
void svcrdma_pages_save(struct svcrdma_saved_pages *saved, struct svc_rqst *rqstp, u64 reply_size);
void svcrdma_pages_forget(struct svcrdma_saved_pages *saved);
void svcrdma_pages_mend_read(struct svc_rqst *rqstp, u32 offset, u32 length);
bool svcrdma_pages_fit_set(const struct svc_rqst *rqstp);
void svcrdma_pages_settle(struct svc_rqst *rqstp, struct svcrdma_saved_pages *saved,
			  struct svcrdma_page_set *set, bool with_head,
			  struct svcrdma_page_store *store);

/* page_store.c */
int svcrdma_page_stores_init(void);
void svcrdma_page_stores_exit(void);
void svcrdma_page_store_open(struct svcrdma_page_store *store, struct nfsrdma_conn *core,
			     unsigned int limit);
struct page *svcrdma_page_store_take(struct svcrdma_page_store *store, unsigned int order);
void svcrdma_page_store_trim(struct svcrdma_page_store *store);
void svcrdma_page_store_close(struct svcrdma_page_store *store);
int svcrdma_page_set_fill(struct svcrdma_page_set *set, struct svcrdma_page_store *store,
			  u32 count);
void svcrdma_page_set_release(struct svcrdma_page_set *set, struct svcrdma_page_store *store);

#endif /* SVCRDMA_MEM_H */
