/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A pool holds a connection's free objects of one type. It grows with demand, and shrinks when they
 * lie unused.
 */
#ifndef NFSRDMA_POOL_H
#define NFSRDMA_POOL_H

#include <linux/list.h>

struct nfsrdma_conn;
struct nfsrdma_shelf;

/* Describes a pool's objects. Each is zeroed only when it is allocated. */
struct nfsrdma_pool_type {
	size_t size;
	/*
	 * This many objects are made with the connection and never trimmed, so that I/O goes on
	 * when memory runs out.
	 */
	unsigned int reserve;
	/* The pool's owner trims it, and the connection's tick does not. */
	bool trimmed_apart;
	/* These two are optional, and may sleep. */
	int (*create)(struct nfsrdma_conn *conn, void *object);
	void (*destroy)(struct nfsrdma_conn *conn, void *object);
};

struct nfsrdma_pool {
	struct nfsrdma_shelf *shelves;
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
