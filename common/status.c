// SPDX-License-Identifier: GPL-2.0
/* /proc/net/nfsrdma: each network namespace's listeners, connections and latest endings. */
#include <linux/proc_fs.h>
#include <linux/seq_file_net.h>
#include <linux/sunrpc/addr.h>
#include <linux/xarray.h>
#include <net/netns/generic.h>

#include "core.h"

#define MAX_ENDINGS	128

struct status {
	struct mutex lock;		/* guards the rest, and is held while a record shows */
	struct xarray records;		/* by id, so that a reader resumes in one step */
	struct list_head endings;	/* oldest first */
	unsigned int ending_count;
};

static unsigned int status_id;
static atomic_long_t last_id;

static struct status *status_of(struct net *net)
{
	return net_generic(net, status_id);
}

int nfsrdma_status_add(struct net *net, struct nfsrdma_record *record)
{
	record->id = atomic_long_inc_return(&last_id);
	return xa_insert(&status_of(net)->records, record->id, record, GFP_NOIO);
}
EXPORT_SYMBOL_GPL(nfsrdma_status_add);

void nfsrdma_status_remove(struct net *net, struct nfsrdma_record *record)
{
	struct status *status = status_of(net);

	mutex_lock(&status->lock);
	xa_erase(&status->records, record->id);
	mutex_unlock(&status->lock);
}
EXPORT_SYMBOL_GPL(nfsrdma_status_remove);

static void forget(struct status *status, struct nfsrdma_ending *ending)
{
	xa_erase(&status->records, ending->record.id);
	list_del(&ending->node);
	status->ending_count--;
	kfree(ending);
}

/* A server sees a new port each time. */
static bool is_repeat(const struct nfsrdma_ending *old, const struct nfsrdma_ending *new)
{
	const struct sockaddr *a = (const void *)&old->peer, *b = (const void *)&new->peer;

	return old->role == new->role && old->cause.reason == new->cause.reason &&
	       old->established == new->established &&
	       (new->role == NFSRDMA_SERVER ? rpc_cmp_addr(a, b) : rpc_cmp_addr_port(a, b));
}

/* Repeats share a record, so that retries do not push out the ending that began them. */
static void remember(struct status *status, struct nfsrdma_ending *ending)
{
	struct nfsrdma_ending *old;

	list_for_each_entry(old, &status->endings, node) {
		if (is_repeat(old, ending)) {
			ending->repeats += old->repeats;
			forget(status, old);
			break;
		}
	}
	if (status->ending_count == MAX_ENDINGS)
		forget(status, list_first_entry(&status->endings, struct nfsrdma_ending, node));
	list_add_tail(&ending->node, &status->endings);
	status->ending_count++;
}

/* Replaces a connection's record with that of its ending. */
void nfsrdma_status_closed(struct nfsrdma_conn *conn, const struct nfsrdma_cause *cause)
{
	struct status *status = status_of(conn->net);
	struct nfsrdma_ending *ending = NULL;
	unsigned long id = conn->record.id;

	/* An attempt that we dropped ourselves says nothing about the peer. */
	if (conn->announced || cause->reason != NFSRDMA_CLOSED)
		ending = kmalloc(sizeof(*ending), GFP_NOIO | __GFP_NOWARN);
	if (!ending) {
		nfsrdma_status_remove(conn->net, &conn->record);
		return;
	}

	*ending = (struct nfsrdma_ending){
		.record = { .id = id, .show = nfsrdma_show_ending },
		.role = conn->ops->role,
		.peer = conn->peer,
		.established = conn->announced,
		.cause = *cause,
		.time = ktime_get_real_seconds(),
		.repeats = 1,
	};
	strscpy(ending->device_name, conn->device_name, sizeof(ending->device_name));

	/* Replacing an entry needs no memory. If there was none, the ending does not show. */
	mutex_lock(&status->lock);
	xa_store(&status->records, id, &ending->record, GFP_NOWAIT | __GFP_NOWARN);
	remember(status, ending);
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

	record->show(file, record);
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
	struct nfsrdma_ending *ending, *next;

	remove_proc_entry("nfsrdma", net->proc_net);
	list_for_each_entry_safe(ending, next, &status->endings, node)
		forget(status, ending);
	xa_destroy(&status->records);
}

static struct pernet_operations status_net_ops = {
	.init = status_net_init,
	.exit = status_net_exit,
	.id = &status_id,
	.size = sizeof(struct status),
};

int nfsrdma_status_init(void)
{
	return register_pernet_subsys(&status_net_ops);
}

void nfsrdma_status_exit(void)
{
	unregister_pernet_subsys(&status_net_ops);
}
