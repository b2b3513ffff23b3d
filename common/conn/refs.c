// SPDX-License-Identifier: GPL-2.0
/* A connection's two counts: references keep its memory, and users keep its device resources. */
#include <linux/module.h>

#include "cm.h"

/**
 * nfsrdma_conn_get - take another reference
 * @conn: the connection
 *
 * Context: Any.
 */
void nfsrdma_conn_get(struct nfsrdma_conn *conn)
{
	kref_get(&conn->cm->ref);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_get);

static void free_conn(struct kref *ref)
{
	struct nfsrdma_cm *cm = container_of(ref, struct nfsrdma_cm, ref);
	const struct nfsrdma_conn_ops *ops = cm->conn->ops;

	nfsrdma_host_put(cm->conn->host);
	nfsrdma_shared_forget(cm->conn);
	ops->free(cm->conn);
	kfree(cm);
	module_put(ops->owner);
}

/**
 * nfsrdma_conn_put - drop a reference
 * @conn: the connection, which the role's ->free gets after the last
 *
 * Context: Process. Does not sleep.
 */
void nfsrdma_conn_put(struct nfsrdma_conn *conn)
{
	kref_put(&conn->cm->ref, free_conn);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_put);

/**
 * nfsrdma_conn_enter - keep the device's resources alive until nfsrdma_conn_leave()
 * @conn: the connection, to which the caller has a reference
 *
 * Teardown waits in between, so never wait there for the peer. The completion handler, and
 * the nfsrdma_conn_ops up to ->failed, need not enter.
 *
 * Context: Any.
 * Return: false, with nothing to undo, if the connection has failed.
 */
bool nfsrdma_conn_enter(struct nfsrdma_conn *conn)
{
	return !nfsrdma_conn_failed(conn) && refcount_inc_not_zero(&conn->cm->users);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_enter);

/**
 * nfsrdma_conn_leave - undo nfsrdma_conn_enter()
 * @conn: the connection
 *
 * Context: Any.
 */
void nfsrdma_conn_leave(struct nfsrdma_conn *conn)
{
	if (refcount_dec_and_test(&conn->cm->users))
		complete(&conn->cm->unused);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_leave);
