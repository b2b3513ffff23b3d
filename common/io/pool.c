// SPDX-License-Identifier: GPL-2.0
/*
 * Pools of a connection's objects. They take no lock, allocate nothing in the steady state, and
 * keep no memory for a burst that is over.
 *
 * Each object has a place on a shelf for all its life, and one bit says whether it is free. The
 * first free place is always taken, so the same few objects stay in the caches, and the others
 * fall out of use. Shelves are only added, and are freed with the connection.
 */
#include <linux/sched/mm.h>

#include "io.h"

/* A shelf's size is a power of two. */
#define PLACES	(BITS_PER_LONG - 4)

/* Each of the three words has a bit for each place. */
struct nfsrdma_shelf {
	unsigned long occupied;		/* The place belongs to an object. */
	unsigned long free;		/* Nobody holds that object. */
	unsigned long used;		/* It has been given back since the last trim. */
	struct nfsrdma_shelf *next;
	void *objects[PLACES];
};

/* This follows each object in its memory. */
struct place {
	struct nfsrdma_shelf *shelf;
	unsigned int index;
};

static struct nfsrdma_shelf *shelf_at(struct nfsrdma_shelf *const *link)
{
	/* Pairs with the cmpxchg() in add_shelf(). */
	return smp_load_acquire(link);
}

#define for_each_shelf(shelf, pool) \
	for ((shelf) = shelf_at(&(pool)->shelves); (shelf); (shelf) = shelf_at(&(shelf)->next))

static struct place *place_of(const struct nfsrdma_pool *pool, void *object)
{
	return PTR_ALIGN(object + pool->type->size, __alignof__(struct place));
}

static size_t object_size(const struct nfsrdma_pool *pool)
{
	return kmalloc_size_roundup(ALIGN(pool->type->size, __alignof__(struct place)) +
				    sizeof(struct place));
}

/**
 * nfsrdma_pool_init - give a connection a pool, which the core then fills, trims and closes
 * @pool: part of the role's object for @conn
 * @conn: the connection
 * @type: its objects
 *
 * Context: Process, between nfsrdma_conn_init() and the connect or accept.
 */
void nfsrdma_pool_init(struct nfsrdma_pool *pool, struct nfsrdma_conn *conn,
		       const struct nfsrdma_pool_type *type)
{
	pool->type = type;
	pool->conn = conn;
	list_add(&pool->sibling, &conn->io->pools);
}
EXPORT_SYMBOL_GPL(nfsrdma_pool_init);

/**
 * nfsrdma_pool_gfp - choose the flags with which a pool's ->create allocates
 * @conn: the connection
 *
 * What a connection has once it is established lets it make progress. So its pools then grow only
 * from free memory, and leave the host's reserves to the driver, and to the next connection.
 *
 * Context: Any.
 * Return: the flags.
 */
gfp_t nfsrdma_pool_gfp(const struct nfsrdma_conn *conn)
{
	bool optional = nfsrdma_conn_state(conn) >= NFSRDMA_STATE_ESTABLISHED;

	return conn->ops->gfp | (optional ? __GFP_NOMEMALLOC : 0);
}
EXPORT_SYMBOL_GPL(nfsrdma_pool_gfp);

/* Appends a shelf whose first place is occupied. Returns NULL without memory. */
static struct nfsrdma_shelf *add_shelf(struct nfsrdma_pool *pool)
{
	struct nfsrdma_shelf *shelf, *last, **end = &pool->shelves;

	shelf = kzalloc_node(sizeof(*shelf), nfsrdma_pool_gfp(pool->conn), pool->conn->numa_node);
	if (!shelf)
		return NULL;
	shelf->occupied = BIT(0);
	while ((last = cmpxchg(end, NULL, shelf)))
		end = &last->next;
	nfsrdma_count(pool->conn, NFSRDMA_MEMORY, sizeof(*shelf));
	return shelf;
}

/* The result has no shelf if there is no memory for one. */
static struct place find_place(struct nfsrdma_pool *pool)
{
	struct nfsrdma_shelf *shelf;
	unsigned int index;

	for_each_shelf(shelf, pool)
		for_each_clear_bit(index, &shelf->occupied, PLACES)
			if (!test_and_set_bit(index, &shelf->occupied))
				return (struct place){ shelf, index };
	return (struct place){ add_shelf(pool), 0 };
}

static void *create(struct nfsrdma_pool *pool)
{
	struct nfsrdma_conn *conn = pool->conn;
	struct place place = find_place(pool);
	void *object;

	if (!place.shelf)
		return NULL;
	object = kzalloc_node(object_size(pool), nfsrdma_pool_gfp(conn), conn->numa_node);
	if (!object || (pool->type->create && pool->type->create(conn, object))) {
		kfree(object);
		clear_bit(place.index, &place.shelf->occupied);
		return NULL;
	}
	*place_of(pool, object) = place;
	place.shelf->objects[place.index] = object;
	nfsrdma_count(conn, NFSRDMA_MEMORY, object_size(pool));
	return object;
}

/* Frees an object that the caller took, instead of putting it back. */
void nfsrdma_pool_discard(struct nfsrdma_pool *pool, void *object)
{
	struct place place = *place_of(pool, object);

	if (pool->type->destroy)
		pool->type->destroy(pool->conn, object);
	kfree(object);
	clear_bit_unlock(place.index, &place.shelf->occupied);
	nfsrdma_count(pool->conn, NFSRDMA_MEMORY, -(s64)object_size(pool));
}

/**
 * nfsrdma_pool_get - take an object
 * @pool: the pool
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: the object, as it was last put or else zeroed, or NULL. The caller puts it back.
 */
void *nfsrdma_pool_get(struct nfsrdma_pool *pool)
{
	struct nfsrdma_shelf *shelf;
	unsigned long free;

	/* The inner loop goes round again only if another thread has taken that object. */
	for_each_shelf(shelf, pool)
		while ((free = READ_ONCE(shelf->free)))
			if (test_and_clear_bit(__ffs(free), &shelf->free))
				return shelf->objects[__ffs(free)];
	return create(pool);
}
EXPORT_SYMBOL_GPL(nfsrdma_pool_get);

/**
 * nfsrdma_pool_put - give an object back
 * @pool: the pool, to whose connection the caller has a reference
 * @object: freed if teardown is over, when it must need nothing of the device
 *
 * Context: Process.
 */
void nfsrdma_pool_put(struct nfsrdma_pool *pool, void *object)
{
	struct place place = *place_of(pool, object);

	if (!test_bit(place.index, &place.shelf->used))
		set_bit(place.index, &place.shelf->used);
	/* This is a full barrier, so either we see the pool closed, or its closer sees the bit. */
	WARN_ON_ONCE(test_and_set_bit(place.index, &place.shelf->free));
	if (unlikely(READ_ONCE(pool->closed)) &&
	    test_and_clear_bit(place.index, &place.shelf->free))
		nfsrdma_pool_discard(pool, place.shelf->objects[place.index]);
}
EXPORT_SYMBOL_GPL(nfsrdma_pool_put);

/* Whether the pool has at least @count free objects. That may change at any moment. */
bool nfsrdma_pool_has(const struct nfsrdma_pool *pool, unsigned int count)
{
	struct nfsrdma_shelf *shelf;
	unsigned int found = 0;

	for_each_shelf(shelf, pool) {
		found += hweight_long(READ_ONCE(shelf->free));
		if (found >= count)
			return true;
	}
	return false;
}

/*
 * Returns how many free objects the pool always keeps. Only the client, which allocates with
 * GFP_NOIO, keeps any, as writeback depends on it.
 */
static unsigned int reserve(const struct nfsrdma_pool *pool)
{
	return pool->conn->ops->gfp & __GFP_IO ? 0 : pool->type->reserve;
}

/* Adds one object. Returns false if it cannot be made. */
bool nfsrdma_pool_grow(struct nfsrdma_pool *pool)
{
	void *object = create(pool);

	if (object)
		nfsrdma_pool_put(pool, object);
	return object;
}

int nfsrdma_pools_fill(struct nfsrdma_conn *conn)
{
	struct nfsrdma_pool *pool;

	list_for_each_entry(pool, &conn->io->pools, sibling)
		for (unsigned int i = 0; i < reserve(pool); i++)
			if (!nfsrdma_pool_grow(pool))
				return -ENOMEM;
	return 0;
}

/* Frees the shelf's objects that have lain unused, apart from the first *@keep of them. */
static void trim_shelf(struct nfsrdma_pool *pool, struct nfsrdma_shelf *shelf, unsigned int *keep)
{
	unsigned long unused = ~xchg(&shelf->used, 0) & READ_ONCE(shelf->free);
	unsigned int index;

	for_each_set_bit(index, &unused, PLACES) {
		if (*keep) {
			--*keep;
		} else if (test_and_clear_bit(index, &shelf->free)) {
			/* Another thread may have taken it and put it back meanwhile. */
			if (test_bit(index, &shelf->used))
				nfsrdma_pool_put(pool, shelf->objects[index]);
			else
				nfsrdma_pool_discard(pool, shelf->objects[index]);
		}
	}
}

/* Frees the objects that have lain unused since the last trim, but keeps the reserve. */
void nfsrdma_pool_trim(struct nfsrdma_pool *pool)
{
	unsigned int noio = memalloc_noio_save(), keep = reserve(pool);
	struct nfsrdma_shelf *shelf;

	for_each_shelf(shelf, pool)
		trim_shelf(pool, shelf, &keep);
	memalloc_noio_restore(noio);
}

void nfsrdma_pools_trim(struct nfsrdma_conn *conn)
{
	struct nfsrdma_pool *pool;

	list_for_each_entry(pool, &conn->io->pools, sibling)
		if (!pool->type->trimmed_apart)
			nfsrdma_pool_trim(pool);
}

/* At teardown, this frees all free objects. Those that are put later are freed then. */
void nfsrdma_pools_close(struct nfsrdma_conn *conn)
{
	struct nfsrdma_shelf *shelf;
	struct nfsrdma_pool *pool;
	unsigned int index;

	list_for_each_entry(pool, &conn->io->pools, sibling) {
		WRITE_ONCE(pool->closed, true);
		for_each_shelf(shelf, pool) {
			unsigned long free = xchg(&shelf->free, 0);

			for_each_set_bit(index, &free, PLACES)
				nfsrdma_pool_discard(pool, shelf->objects[index]);
		}
	}
}

/* Frees the shelves of a connection that has lost its last reference. */
void nfsrdma_pools_free(struct nfsrdma_conn *conn)
{
	struct nfsrdma_shelf *shelf;
	struct nfsrdma_pool *pool;

	list_for_each_entry(pool, &conn->io->pools, sibling) {
		while ((shelf = pool->shelves)) {
			WARN_ON_ONCE(shelf->occupied);
			pool->shelves = shelf->next;
			kfree(shelf);
		}
	}
}
