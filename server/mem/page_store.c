// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's spare pages, whose old contents are always overwritten before use. The
 * store is bounded, gives up what lies unused, and is emptied when memory runs short.
 */
#include "svcrdma.h"

/* Only opening, closing and the shrinker take this. It nests outside a store's lock. */
static DEFINE_SPINLOCK(stores_lock);
static LIST_HEAD(stores);
static struct shrinker *shrinker;

void svcrdma_page_store_open(struct svcrdma_page_store *store, struct nfsrdma_conn *core,
			     unsigned int limit)
{
	spin_lock_init(&store->lock);
	for (int order = 0; order <= SVCRDMA_MAX_STORE_ORDER; order++)
		INIT_LIST_HEAD(&store->shelves[order].folios);
	store->limit = limit;
	store->core = core;

	spin_lock(&stores_lock);
	list_add(&store->node, &stores);
	spin_unlock(&stores_lock);
}

static void recount(struct svcrdma_page_store *store, unsigned int order, int change)
{
	struct page_shelf *shelf = &store->shelves[order];

	lockdep_assert_held(&store->lock);
	shelf->count += change;
	shelf->unused = min(shelf->unused, shelf->count);
	change *= 1 << order;
	WRITE_ONCE(store->count, store->count + change);
	nfsrdma_count(store->core, NFSRDMA_MEMORY, (s64)change * (s64)PAGE_SIZE);
}

/* Returns the first page of a folio of that order, with its one reference, or NULL. */
struct page *svcrdma_page_store_take(struct svcrdma_page_store *store, unsigned int order)
{
	struct folio *folio;

	spin_lock(&store->lock);
	folio = list_first_entry_or_null(&store->shelves[order].folios, struct folio, lru);
	if (folio) {
		list_del(&folio->lru);
		recount(store, order, -1);
	}
	spin_unlock(&store->lock);
	return folio ? &folio->page : NULL;
}

/* Takes over a reference to each folio of @pages. One that somebody else holds is only let go. */
void svcrdma_page_store_give(struct svcrdma_page_store *store, struct page **pages,
			     unsigned int count)
{
	if (!count)
		return;

	spin_lock(&store->lock);
	for (unsigned int i = 0, order; i < count; i += 1U << order) {
		struct folio *folio = page_folio(pages[i]);

		order = folio_order(folio);
		if (store->count + (1U << order) <= store->limit && folio_ref_count(folio) == 1) {
			list_add(&folio->lru, &store->shelves[order].folios);
			recount(store, order, 1);
		} else {
			folio_put(folio);
		}
	}
	spin_unlock(&store->lock);
}

/* Frees the coldest folios, until they make @most pages. Returns how many they did make. */
static unsigned long drain(struct svcrdma_page_store *store, unsigned long most, bool only_unused)
{
	struct folio *folio, *next;
	unsigned long freed = 0;
	LIST_HEAD(coldest);

	spin_lock(&store->lock);
	for (int order = 0; order <= SVCRDMA_MAX_STORE_ORDER; order++) {
		struct page_shelf *shelf = &store->shelves[order];

		for (u32 left = only_unused ? shelf->unused : shelf->count; left && freed < most;
		     left--) {
			list_move(shelf->folios.prev, &coldest);
			recount(store, order, -1);
			freed += 1U << order;
		}
		shelf->unused = shelf->count;
	}
	spin_unlock(&store->lock);

	list_for_each_entry_safe(folio, next, &coldest, lru) {
		list_del(&folio->lru);
		folio_put(folio);
	}
	return freed;
}

/* Frees what nobody has needed since the last call. */
void svcrdma_page_store_trim(struct svcrdma_page_store *store)
{
	if (READ_ONCE(store->count))
		drain(store, ULONG_MAX, true);
}

/* Pages may still be given to it, and are then freed. */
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
