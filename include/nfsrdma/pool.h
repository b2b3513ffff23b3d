/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's free objects of one type. It grows with demand and shrinks when unused. */
#ifndef NFSRDMA_POOL_H
#define NFSRDMA_POOL_H

#include <linux/list.h>
#include <linux/spinlock.h>

struct nfsrdma_conn;

/* An object is zeroed once, and starts with a list_head that its holder may use. */
struct nfsrdma_pool_type {
	size_t size;
	/* Made with the connection and never trimmed, so that I/O goes on without memory. */
	unsigned int reserve;
	/* Its owner trims it, and not the connection's tick. */
	bool trimmed_apart;
	/* Optional, and may sleep. */
	int (*create)(struct nfsrdma_conn *conn, void *object);
	void (*destroy)(struct nfsrdma_conn *conn, void *object);
};

struct nfsrdma_pool {
	spinlock_t lock;	/* guards the four below */
	struct list_head *free;	/* a stack, through ->next */
	unsigned int count;
	unsigned int unused;	/* the lowest count since the last trim */
	bool closed;

	const struct nfsrdma_pool_type *type;
	struct nfsrdma_conn *conn;
	struct list_head sibling;
};

void nfsrdma_pool_init(struct nfsrdma_pool *pool, struct nfsrdma_conn *conn,
		       const struct nfsrdma_pool_type *type);
gfp_t nfsrdma_pool_gfp(const struct nfsrdma_conn *conn);
void *nfsrdma_pool_get(struct nfsrdma_pool *pool);
void nfsrdma_pool_put(struct nfsrdma_pool *pool, void *object);

#endif /* NFSRDMA_POOL_H */
