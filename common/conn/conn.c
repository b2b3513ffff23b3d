// SPDX-License-Identifier: GPL-2.0
/*
 * The creation of a connection, and its two counts. References keep its memory, and users keep its
 * device resources.
 */
#include <linux/module.h>

#include <nfsrdma/name.h>

#include "cm.h"

/**
 * nfsrdma_conn_init - set up a connection that is not yet tied to a device
 * @conn: zeroed, in the role's object
 * @ops: the role's
 * @attr: copied
 *
 * Context: Process. May sleep.
 * Return: 0, after which the caller has one reference, and must go on to nfsrdma_connect() or
 *	nfsrdma_accept(); or -ENOMEM, after which it frees its object itself.
 */
int nfsrdma_conn_init(struct nfsrdma_conn *conn, const struct nfsrdma_conn_ops *ops,
		      const struct nfsrdma_conn_attr *attr)
{
	struct nfsrdma_cm *cm = kzalloc(sizeof(*cm), nfsrdma_setup_gfp(attr));

	if (!cm)
		return -ENOMEM;
	__module_get(ops->owner);
	cm->rpcrdma = nfsrdma_name_get();
	conn->ops = ops;
	conn->for_swap = attr->for_swap;
	conn->record.type = NFSRDMA_RECORD_CONN;
	conn->record.show = nfsrdma_show_conn;
	conn->transfer_seen = jiffies - MAX_JIFFY_OFFSET / 2;
	conn->cm = cm;
	conn->io = &cm->io;
	conn->io->error = nfsrdma_conn_fail_with;
	nfsrdma_io_init(conn);

	cm->conn = conn;
	cm->attr = *attr;
	conn->net = get_net(attr->net);
	cm->born = jiffies;
	spin_lock_init(&cm->lock);
	refcount_set(&cm->users, 1);
	init_completion(&cm->unused);
	INIT_DELAYED_WORK(&cm->notify_work, nfsrdma_notify_work);
	INIT_WORK(&cm->close_work, nfsrdma_close_work);
	INIT_DELAYED_WORK(&cm->dispose_work, nfsrdma_dispose_work);

	/* The caller gets one reference, and teardown holds the other. */
	kref_init(&cm->ref);
	kref_get(&cm->ref);
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_init);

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
	struct module *rpcrdma = cm->rpcrdma;

	nfsrdma_host_put(cm->conn->host);
	nfsrdma_srq_forget(cm->conn);
	nfsrdma_pools_free(cm->conn);
	ops->free(cm->conn);
	kfree(cm);
	module_put(ops->owner);
	module_put(rpcrdma);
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
