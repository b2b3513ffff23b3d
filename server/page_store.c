// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's spare pages, whose old contents are always overwritten before use. The
 * store is bounded, gives up what lies unused, and is emptied when memory runs short.
 */
#include "server.h"

/* Only opening, closing and the shrinker take this. It nests outside a store's lock. */
static DEFINE_SPINLOCK(stores_lock);
static LIST_HEAD(stores);
static struct shrinker *shrinker;

void page_store_open(struct page_store *store, struct nfsrdma_conn *conn, unsigned int limit)
{
	spin_lock_init(&store->lock);
	INIT_LIST_HEAD(&store->pages);
	store->limit = limit;
	store->conn = conn;

	spin_lock(&stores_lock);
	list_add(&store->node, &stores);
	spin_unlock(&stores_lock);
}

static void recount(struct page_store *store, int change)
{
	lockdep_assert_held(&store->lock);
	WRITE_ONCE(store->count, store->count + change);
	store->unused = min(store->unused, store->count);
	nfsrdma_count(store->conn, NFSRDMA_MEMORY, (s64)change * (s64)PAGE_SIZE);
}

/* Puts up to @count pages in @pages, each with its one reference, and returns how many. */
unsigned int page_store_take(struct page_store *store, struct page **pages, unsigned int count)
{
	spin_lock(&store->lock);
	count = min(count, store->count);
	for (unsigned int i = 0; i < count; i++) {
		pages[i] = list_first_entry(&store->pages, struct page, lru);
		list_del(&pages[i]->lru);
	}
	recount(store, -count);
	spin_unlock(&store->lock);
	return count;
}

/* Takes over a reference to each page. One that somebody else still holds is only let go. */
void page_store_give(struct page_store *store, struct page **pages, unsigned int count)
{
	unsigned int kept = 0;

	spin_lock(&store->lock);
	while (count--) {
		if (store->count + kept < store->limit && page_ref_count(pages[count]) == 1) {
			list_add(&pages[count]->lru, &store->pages);
			kept++;
		} else {
			put_page(pages[count]);
		}
	}
	recount(store, kept);
	spin_unlock(&store->lock);
}

/* Frees up to @most of the coldest pages. */
static unsigned int drain(struct page_store *store, unsigned int most)
{
	struct page *page, *next;
	LIST_HEAD(coldest);

	spin_lock(&store->lock);
	most = min(most, store->count);
	for (unsigned int i = 0; i < most; i++)
		list_move(store->pages.prev, &coldest);
	recount(store, -most);
	store->unused = store->count;
	spin_unlock(&store->lock);

	list_for_each_entry_safe(page, next, &coldest, lru) {
		list_del(&page->lru);
		put_page(page);
	}
	return most;
}

/* Frees what nobody has needed since the last call. */
void page_store_trim(struct page_store *store)
{
	drain(store, READ_ONCE(store->unused));
}

/* Pages may still be given to it, and are then freed. */
void page_store_close(struct page_store *store)
{
	spin_lock(&stores_lock);
	list_del(&store->node);
	spin_unlock(&stores_lock);

	spin_lock(&store->lock);
	store->limit = 0;
	spin_unlock(&store->lock);
	drain(store, UINT_MAX);
}

static unsigned long count_pages(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long count = 0;
	struct page_store *store;

	spin_lock(&stores_lock);
	list_for_each_entry(store, &stores, node)
		count += READ_ONCE(store->count);
	spin_unlock(&stores_lock);
	return count ?: SHRINK_EMPTY;
}

static unsigned long scan_pages(struct shrinker *unused, struct shrink_control *control)
{
	unsigned long freed = 0;
	struct page_store *store;

	spin_lock(&stores_lock);
	list_for_each_entry(store, &stores, node) {
		freed += drain(store, control->nr_to_scan - freed);
		if (freed == control->nr_to_scan) {
			/* The next scan starts with the next store. */
			list_move(&stores, &store->node);
			break;
		}
	}
	spin_unlock(&stores_lock);
	return freed ?: SHRINK_STOP;
}

int page_stores_init(void)
{
	shrinker = nfsrdma_shrinker_start("nfsrdma-pages", count_pages, scan_pages);
	return shrinker ? 0 : -ENOMEM;
}

void page_stores_exit(void)
{
	nfsrdma_shrinker_stop(shrinker);
}
