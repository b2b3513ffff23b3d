// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's spare pages, whose old contents are always overwritten before use. The
 * store is bounded, gives up what lies unused, and is emptied when memory runs short.
 */
#include "mem.h"

/* A large folio only saves some work, so it is not worth any reclaim. */
#define LARGE_GFP	((SVCRDMA_GFP & ~(__GFP_RECLAIM | __GFP_RETRY_MAYFAIL)) | __GFP_COMP)

/* This lock guards the list of all stores, for the shrinker. It nests outside a store's lock. */
static DEFINE_SPINLOCK(stores_lock);
static LIST_HEAD(stores);
static struct shrinker *shrinker;

void svcrdma_page_store_open(struct svcrdma_page_store *store, struct nfsrdma_conn *core,
			     unsigned int limit)
{
	spin_lock_init(&store->lock);
	for (int order = 0; order <= SVCRDMA_MAX_STORE_ORDER; order++)
		INIT_LIST_HEAD(&store->orders[order].folios);
	store->limit = limit;
	store->core = core;

	spin_lock(&stores_lock);
	list_add(&store->node, &stores);
	spin_unlock(&stores_lock);
}

static void recount(struct svcrdma_page_store *store, unsigned int order, int change)
{
	struct svcrdma_free_list *list = &store->orders[order];

	lockdep_assert_held(&store->lock);
	list->count += change;
	list->unused = min(list->unused, list->count);
	change *= 1 << order;
	WRITE_ONCE(store->count, store->count + change);
	nfsrdma_count(store->core, NFSRDMA_MEMORY, (s64)change * (s64)PAGE_SIZE);
}

/* Returns the first page of a folio of that order, with its one reference, or NULL. */
struct page *svcrdma_page_store_take(struct svcrdma_page_store *store, unsigned int order)
{
	struct folio *folio;

	spin_lock(&store->lock);
	folio = list_first_entry_or_null(&store->orders[order].folios, struct folio, lru);
	if (folio) {
		list_del(&folio->lru);
		recount(store, order, -1);
	}
	spin_unlock(&store->lock);
	return folio ? &folio->page : NULL;
}

/*
 * Takes over a reference to each folio of @pages. A folio that somebody else refers to as well is
 * put, and not stored.
 */
static void give(struct svcrdma_page_store *store, struct page **pages,
		 unsigned int count)
{
	if (!count)
		return;

	spin_lock(&store->lock);
	for (unsigned int i = 0, order; i < count; i += 1U << order) {
		struct folio *folio = page_folio(pages[i]);

		order = folio_order(folio);
		if (store->count + (1U << order) <= store->limit && folio_ref_count(folio) == 1) {
			list_add(&folio->lru, &store->orders[order].folios);
			recount(store, order, 1);
		} else {
			folio_put(folio);
		}
	}
	spin_unlock(&store->lock);
}

static struct page *get_folio(struct svcrdma_page_store *store, unsigned int order)
{
	return svcrdma_page_store_take(store, order) ?:
	       alloc_pages_node(store->core->numa_node, order ? LARGE_GFP : SVCRDMA_GFP, order);
}

/* Gives an empty @set @count pages, in the largest folios that fit and can be had. */
int svcrdma_page_set_fill(struct svcrdma_page_set *set, struct svcrdma_page_store *store, u32 count)
{
	u32 order = SVCRDMA_MAX_STORE_ORDER;

	while (set->own_count < count) {
		struct page *page, **slot = set->pages + set->own_count, **end;

		order = min_t(u32, order, ilog2(count - set->own_count));
		page = get_folio(store, order);
		if (!page && !order--)
			return -ENOMEM;
		if (!page)
			continue;
		set->own_count += 1U << order;
		for (end = slot + (1U << order); slot < end; slot++)
			*slot = page++;
	}
	return 0;
}

/*
 * Drops a reference to each page from @pages up to @end. The pages of one large folio share an
 * atomic operation.
 */
static void put_foreign(struct page **pages, struct page **end)
{
	while (pages < end) {
		struct folio *folio = page_folio(*pages++);
		int refs = 1;

		if (folio_test_large(folio))
			for (; pages < end && page_folio(*pages) == folio; pages++)
				refs++;
		folio_put_refs(folio, refs);
	}
}

/* Drops all the references of @set. Its own folios go to @store, as far as that has room. */
void svcrdma_page_set_release(struct svcrdma_page_set *set, struct svcrdma_page_store *store)
{
	struct page **end = set->pages + SVCRDMA_MAX_REPLY_PAGES;

	give(store, set->pages, set->own_count);
	put_foreign(end - set->foreign_count, end);
}

/*
 * Frees the least recently used folios, until they add up to @most pages. Returns the number of
 * pages freed.
 */
static unsigned long drain(struct svcrdma_page_store *store, unsigned long most, bool only_unused)
{
	struct folio *folio, *next;
	unsigned long freed = 0;
	LIST_HEAD(coldest);

	spin_lock(&store->lock);
	for (int order = 0; order <= SVCRDMA_MAX_STORE_ORDER; order++) {
		struct svcrdma_free_list *list = &store->orders[order];

		for (u32 left = only_unused ? list->unused : list->count; left && freed < most;
		     left--) {
			list_move(list->folios.prev, &coldest);
			recount(store, order, -1);
			freed += 1U << order;
		}
		list->unused = list->count;
	}
	spin_unlock(&store->lock);

	list_for_each_entry_safe(folio, next, &coldest, lru) {
		list_del(&folio->lru);
		folio_put(folio);
	}
	return freed;
}

/* Frees the folios that have lain unused since the last trim. */
void svcrdma_page_store_trim(struct svcrdma_page_store *store)
{
	if (READ_ONCE(store->count))
		drain(store, ULONG_MAX, true);
}

/* Empties the store for good. Pages that are given to it afterwards are freed at once. */
void svcrdma_page_store_close(struct svcrdma_page_store *store)
{
	spin_lock(&stores_lock);
	list_del(&store->node);
	spin_unlock(&stores_lock);

	spin_lock(&store->lock);
	store->limit = 0;
	spin_unlock(&store->lock);
	drain(store, ULONG_MAX, false);
}

static unsigned long count_pages(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long count = 0;
	struct svcrdma_page_store *store;

	spin_lock(&stores_lock);
	list_for_each_entry(store, &stores, node)
		count += READ_ONCE(store->count);
	spin_unlock(&stores_lock);
	return count ?: SHRINK_EMPTY;
}

static unsigned long scan_pages(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long freed = 0;
	struct svcrdma_page_store *store;

	spin_lock(&stores_lock);
	list_for_each_entry(store, &stores, node) {
		freed += drain(store, control->nr_to_scan - freed, false);
		if (freed >= control->nr_to_scan) {
			/* The next scan starts with the next store. */
			list_move(&stores, &store->node);
			break;
		}
	}
	spin_unlock(&stores_lock);
	return freed ?: SHRINK_STOP;
}

int svcrdma_page_stores_init(void)
{
	shrinker = nfsrdma_shrinker_start("nfsrdma-pages", count_pages, scan_pages);
	return shrinker ? 0 : -ENOMEM;
}

void svcrdma_page_stores_exit(void)
{
	nfsrdma_shrinker_stop(shrinker);
}
