// SPDX-License-Identifier: GPL-2.0
/* Pools: no allocation in the steady state, and no memory kept for a burst that is over. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/ib_verbs.h>

#include "core.h"

/* Before the connection starts. The core then fills, trims and closes the pool. */
void nfsrdma_pool_init(struct nfsrdma_pool *pool, struct nfsrdma_conn *conn,
		       const struct nfsrdma_pool_type *type)
{
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->free);
	pool->type = type;
	pool->conn = conn;
	list_add(&pool->sibling, &conn->pools);
}
EXPORT_SYMBOL_GPL(nfsrdma_pool_init);

static void *create(struct nfsrdma_pool *pool)
{
	const struct nfsrdma_pool_type *type = pool->type;
	struct nfsrdma_conn *conn = pool->conn;
	void *object;

	object = kzalloc_node(type->size, nfsrdma_gfp(conn), ibdev_to_node(conn->ib));
	if (!object)
		return NULL;
	if (type->create && type->create(conn, object)) {
		kfree(object);
		return NULL;
	}
	nfsrdma_count(conn, NFSRDMA_MEMORY, kmalloc_size_roundup(type->size));
	return object;
}

static void destroy(struct nfsrdma_pool *pool, void *object)
{
	if (pool->type->destroy)
		pool->type->destroy(pool->conn, object);
	kfree(object);
	nfsrdma_count(pool->conn, NFSRDMA_MEMORY, -(s64)kmalloc_size_roundup(pool->type->size));
}

/* May sleep, and returns NULL if there is no memory. The object is as it was last put. */
void *nfsrdma_pool_get(struct nfsrdma_pool *pool)
{
	struct list_head *object = NULL;

	spin_lock(&pool->lock);
	if (pool->count) {
		object = pool->free.next;
		__list_del_entry(object);
		pool->count--;
		pool->unused = min(pool->unused, pool->count);
	}
	spin_unlock(&pool->lock);
	return object ?: create(pool);
}
EXPORT_SYMBOL_GPL(nfsrdma_pool_get);

/* After teardown, this frees the object, which must then need nothing of the device. */
void nfsrdma_pool_put(struct nfsrdma_pool *pool, void *object)
{
	bool closed;

	spin_lock(&pool->lock);
	closed = pool->closed;
	if (!closed) {
		list_add(object, &pool->free);
		pool->count++;
	}
	spin_unlock(&pool->lock);
	if (closed)
		destroy(pool, object);
}
EXPORT_SYMBOL_GPL(nfsrdma_pool_put);

/* Only a client is on the path that frees memory. */
static unsigned int reserve(const struct nfsrdma_pool *pool)
{
	return pool->conn->ops->role == NFSRDMA_CLIENT ? pool->type->reserve : 0;
}

int nfsrdma_pools_fill(struct nfsrdma_conn *conn)
{
	struct nfsrdma_pool *pool;

	list_for_each_entry(pool, &conn->pools, sibling) {
		for (unsigned int i = 0; i < reserve(pool); i++) {
			void *object = create(pool);

			if (!object)
				return -ENOMEM;
			nfsrdma_pool_put(pool, object);
		}
	}
	return 0;
}

static void shrink(struct nfsrdma_pool *pool, bool close)
{
	struct list_head *object, *next;
	unsigned int surplus;
	LIST_HEAD(coldest);

	spin_lock(&pool->lock);
	surplus = close ? pool->count : nfsrdma_excess(pool->unused, reserve(pool));
	pool->count -= surplus;
	pool->unused = pool->count;
	pool->closed = close;
	while (surplus--)
		list_move(pool->free.prev, &coldest);
	spin_unlock(&pool->lock);

	list_for_each_safe(object, next, &coldest)
		destroy(pool, object);
}

/* Frees what nobody has needed since the last call. */
void nfsrdma_pools_trim(struct nfsrdma_conn *conn)
{
	unsigned int noio = memalloc_noio_save();
	struct nfsrdma_pool *pool;

	list_for_each_entry(pool, &conn->pools, sibling)
		shrink(pool, false);
	memalloc_noio_restore(noio);
}

void nfsrdma_pools_close(struct nfsrdma_conn *conn)
{
	struct nfsrdma_pool *pool;

	list_for_each_entry(pool, &conn->pools, sibling)
		shrink(pool, true);
}
