// SPDX-License-Identifier: GPL-2.0
/* /proc/net/nfsrdma: each network namespace's listeners, connections and latest endings. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/sunrpc/addr.h>
#include <linux/xarray.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "diag.h"

#define MAX_ENDINGS	128

/* The record of a connection that has ended. */
struct closed {
	struct nfsrdma_record record;
	struct list_head node;
	enum nfsrdma_role role;
	struct sockaddr_storage peer;
	char device[IB_DEVICE_NAME_MAX];
	struct nfsrdma_ending ending;
	time64_t time;
	unsigned int repeats;
};

struct status {
	/* It guards the members below, and is held while a record is shown. */
	struct mutex lock;
	/* The records are indexed by id, so that a reader resumes in one step. */
	struct xarray records;
	/* The records of ended connections are listed here, oldest first. */
	struct list_head endings;
	unsigned int ending_count;
};

static unsigned int status_id;
static atomic_long_t last_id;

static struct status *status_of(struct net *net)
{
	return net_generic(net, status_id);
}

/**
 * nfsrdma_status_add - list a record in /proc/net/nfsrdma, and give it its id
 * @net: whose file
 * @record: with its type and ->show set. The caller keeps it until it removes it.
 *
 * Context: Process. May sleep.
 * Return: 0, or -ENOMEM.
 */
int nfsrdma_status_add(struct net *net, struct nfsrdma_record *record)
{
	record->id = atomic_long_inc_return(&last_id);
	return xa_insert(&status_of(net)->records, record->id, record, GFP_NOIO);
}
EXPORT_SYMBOL_GPL(nfsrdma_status_add);

/**
 * nfsrdma_status_remove - take a record out of /proc/net/nfsrdma
 * @net: whose file
 * @record: which nfsrdma_status_add() may have failed to add. It can be freed afterwards.
 *
 * Context: Process. Waits for a reader.
 */
void nfsrdma_status_remove(struct net *net, struct nfsrdma_record *record)
{
	struct status *status = status_of(net);

	mutex_lock(&status->lock);
	xa_erase(&status->records, record->id);
	mutex_unlock(&status->lock);
}
EXPORT_SYMBOL_GPL(nfsrdma_status_remove);

static void forget(struct status *status, struct closed *closed)
{
	xa_erase(&status->records, closed->record.id);
	list_del(&closed->node);
	status->ending_count--;
	kfree(closed);
}

/*
 * Whether two connections ended alike. A client comes from a new port each time, so a server
 * ignores the port.
 */
static bool is_repeat(const struct closed *old, const struct closed *new)
{
	const struct sockaddr *a = (const void *)&old->peer, *b = (const void *)&new->peer;

	return old->role == new->role && old->ending.cause.reason == new->ending.cause.reason &&
	       old->ending.established == new->ending.established &&
	       (new->role == NFSRDMA_SERVER ? rpc_cmp_addr(a, b) : rpc_cmp_addr_port(a, b));
}

/*
 * Adds the record of how a connection ended. Connections that end alike share a record, so that
 * failed retries do not push out the record of the first failure.
 */
static void remember(struct status *status, struct closed *closed)
{
	struct closed *old;

	list_for_each_entry(old, &status->endings, node) {
		if (is_repeat(old, closed)) {
			closed->repeats += old->repeats;
			forget(status, old);
			break;
		}
	}
	if (status->ending_count == MAX_ENDINGS)
		forget(status, list_first_entry(&status->endings, struct closed, node));
	list_add_tail(&closed->node, &status->endings);
	status->ending_count++;
}

static void show_closed(struct seq_file *file, struct nfsrdma_record *record)
{
	struct closed *closed = container_of(record, struct closed, record);

	nfsrdma_show(file, NFSRDMA_KEY_ROLE, "%s", nfsrdma_role_word(closed->role));
	nfsrdma_show(file, NFSRDMA_KEY_PEER, "%pISpc", &closed->peer);
	nfsrdma_show_device(file, closed->device);
	nfsrdma_show(file, NFSRDMA_KEY_TIME, "%lld", closed->time);
	nfsrdma_show(file, NFSRDMA_KEY_REPEATS, "%u", closed->repeats);
	nfsrdma_show(file, NFSRDMA_KEY_ESTABLISHED, "%u", closed->ending.established);
	nfsrdma_show_cause(file, closed->ending.cause);
}

/* Replaces a connection's record with that of its ending. */
void nfsrdma_status_closed(struct net *net, struct nfsrdma_conn *conn,
			   const struct nfsrdma_ending *ending)
{
	struct status *status = status_of(net);
	struct closed *closed = NULL;

	/* An attempt that we dropped ourselves says nothing about the peer. */
	if (ending->established || ending->cause.reason != NFSRDMA_CLOSED)
		closed = kmalloc(sizeof(*closed), GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN);
	if (!closed) {
		nfsrdma_status_remove(net, &conn->record);
		return;
	}

	*closed = (struct closed){
		.record = { conn->record.id, NFSRDMA_RECORD_CLOSED, show_closed },
		.role = conn->ops->role,
		.peer = conn->peer,
		.ending = *ending,
		.time = ktime_get_real_seconds(),
		.repeats = 1,
	};
	strscpy(closed->device, conn->device, sizeof(closed->device));

	/*
	 * Replacing an entry needs no memory. If the connection had no entry and there is no
	 * memory, the ending is not shown.
	 */
	mutex_lock(&status->lock);
	xa_store(&status->records, conn->record.id, &closed->record, GFP_NOWAIT | __GFP_NOWARN);
	remember(status, closed);
	mutex_unlock(&status->lock);
}

static void *find_from(struct seq_file *file, loff_t *position)
{
	unsigned long id = *position;
	void *record;

	record = xa_find(&status_of(seq_file_net(file))->records, &id, ULONG_MAX, XA_PRESENT);
	if (record)
		*position = id;
	return record;
}

static void *status_start(struct seq_file *file, loff_t *position)
{
	mutex_lock(&status_of(seq_file_net(file))->lock);
	return find_from(file, position);
}

static void *status_next(struct seq_file *file, void *record, loff_t *position)
{
	++*position;
	return find_from(file, position);
}

static void status_stop(struct seq_file *file, void *record)
{
	mutex_unlock(&status_of(seq_file_net(file))->lock);
}

static int status_show(struct seq_file *file, void *item)
{
	struct nfsrdma_record *record = item;

	seq_puts(file, record->type);
	nfsrdma_show(file, NFSRDMA_KEY_ID, "%lu", record->id);
	record->show(file, record);
	seq_putc(file, '\n');
	return 0;
}

static const struct seq_operations status_ops = {
	.start = status_start,
	.next = status_next,
	.stop = status_stop,
	.show = status_show,
};

static int __net_init status_net_init(struct net *net)
{
	struct status *status = status_of(net);

	mutex_init(&status->lock);
	xa_init(&status->records);
	INIT_LIST_HEAD(&status->endings);
	if (!proc_create_net("nfsrdma", 0444, net->proc_net, &status_ops,
			     sizeof(struct seq_net_private)))
		return -ENOMEM;
	return 0;
}

static void __net_exit status_net_exit(struct net *net)
{
	struct status *status = status_of(net);
	struct closed *closed, *next;

	remove_proc_entry("nfsrdma", net->proc_net);
	list_for_each_entry_safe(closed, next, &status->endings, node)
		forget(status, closed);
	xa_destroy(&status->records);
}

struct pernet_operations nfsrdma_status_net_ops = {
	.init = status_net_init,
	.exit = status_net_exit,
	.id = &status_id,
	.size = sizeof(struct status),
};
