// SPDX-License-Identifier: GPL-2.0
/*
 * Pools of a connection's objects. They allocate nothing in the steady state, and keep no memory
 * for a burst that is over.
 */
#include <linux/sched/mm.h>

#include "io.h"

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
	spin_lock_init(&pool->lock);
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

static void *create(struct nfsrdma_pool *pool)
{
	const struct nfsrdma_pool_type *type = pool->type;
	struct nfsrdma_conn *conn = pool->conn;
	void *object;

	object = kzalloc_node(type->size, nfsrdma_pool_gfp(conn), conn->numa_node);
	if (!object)
		return NULL;
	if (type->create && type->create(conn, object)) {
		kfree(object);
		return NULL;
	}
	nfsrdma_count(conn, NFSRDMA_MEMORY, kmalloc_size_roundup(type->size));
	return object;
}

/* Frees an object that the caller took, instead of putting it back. */
void nfsrdma_pool_discard(struct nfsrdma_pool *pool, void *object)
{
	if (pool->type->destroy)
		pool->type->destroy(pool->conn, object);
	kfree(object);
	nfsrdma_count(pool->conn, NFSRDMA_MEMORY, -(s64)kmalloc_size_roundup(pool->type->size));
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
	struct list_head *object = NULL;

	spin_lock(&pool->lock);
	if (pool->count) {
		object = pool->free;
		pool->free = object->next;
		pool->count--;
		pool->unused = min(pool->unused, pool->count);
	}
	spin_unlock(&pool->lock);
	return object ?: create(pool);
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
	bool closed;

	spin_lock(&pool->lock);
	closed = pool->closed;
	if (!closed) {
		((struct list_head *)object)->next = pool->free;
		pool->free = object;
		pool->count++;
	}
	spin_unlock(&pool->lock);
	if (closed)
		nfsrdma_pool_discard(pool, object);
}
EXPORT_SYMBOL_GPL(nfsrdma_pool_put);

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

static void shrink(struct nfsrdma_pool *pool, bool close)
{
	unsigned int noio = memalloc_noio_save();
	struct list_head **cut = &pool->free, *coldest, *next;

	spin_lock(&pool->lock);
	pool->count -= close ? pool->count : nfsrdma_excess(pool->unused, reserve(pool));
	pool->unused = pool->count;
	pool->closed = close;
	for (unsigned int i = 0; i < pool->count; i++)
		cut = &(*cut)->next;
	coldest = *cut;
	*cut = NULL;
	spin_unlock(&pool->lock);

	for (; coldest; coldest = next) {
		next = coldest->next;
		nfsrdma_pool_discard(pool, coldest);
	}
	memalloc_noio_restore(noio);
}

/* Frees the objects that have lain unused since the last trim, but keeps the reserve. */
void nfsrdma_pool_trim(struct nfsrdma_pool *pool)
{
	shrink(pool, false);
}

/* Trims the connection's pools. With @close, it frees everything in them, for good. */
void nfsrdma_pools_shrink(struct nfsrdma_conn *conn, bool close)
{
	struct nfsrdma_pool *pool;

	list_for_each_entry(pool, &conn->io->pools, sibling)
		if (close || !pool->type->trimmed_apart)
			shrink(pool, close);
}
