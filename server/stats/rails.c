// SPDX-License-Identifier: GPL-2.0
/*
 * A record for each rail on which the server has taken a connection. A rail is a device and an
 * address of this host. Its counters are the sums of its connections, past and present, and the
 * record stays so that they never fall.
 */
#include <net/netns/generic.h>

#include "svcrdma.h"

/* A connection on any further rail is served, but no rail's record counts it. */
#define MAX_RAILS	256

static const enum nfsrdma_counter counters[] = {
	NFSRDMA_CALLS, NFSRDMA_SENT_BYTES, NFSRDMA_RECEIVED_BYTES, NFSRDMA_SEND_QUEUE_STALLS,
	NFSRDMA_BUDGET_STALLS, NFSRDMA_DEVICE_STALLS,
};

struct rail_list {
	spinlock_t lock;		/* It guards the list, and what changes in each rail. */
	struct list_head all;
	unsigned int count;
};

struct svcrdma_rail {
	struct nfsrdma_record record;
	struct rail_list *list;
	struct list_head node;
	struct sockaddr_storage local;
	char device[IB_DEVICE_NAME_MAX];
	struct list_head conns;
	u64 past[ARRAY_SIZE(counters)];
};

static unsigned int rail_list_id;

static void add_counters(u64 *sums, const struct svcrdma_conn *conn)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		sums[i] += atomic64_read(&conn->core.counters[counters[i]]);
}

static void show_rail(struct seq_file *file, struct nfsrdma_record *record)
{
	struct svcrdma_rail *rail = container_of(record, struct svcrdma_rail, record);
	u64 sums[ARRAY_SIZE(counters)];
	struct svcrdma_conn *conn;
	u32 established = 0;

	spin_lock(&rail->list->lock);
	memcpy(sums, rail->past, sizeof(sums));
	list_for_each_entry(conn, &rail->conns, stats.rail_node) {
		established += nfsrdma_conn_state(&conn->core) == NFSRDMA_STATE_ESTABLISHED;
		add_counters(sums, conn);
	}
	spin_unlock(&rail->list->lock);

	nfsrdma_show(file, NFSRDMA_KEY_LOCAL, "%pISc", &rail->local);
	nfsrdma_show_device(file, rail->device);
	nfsrdma_show(file, NFSRDMA_KEY_CONNECTIONS, "%u", established);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		nfsrdma_show(file, NFSRDMA_KEY_SENDS + counters[i], "%llu", sums[i]);
}

static struct svcrdma_rail *rail_create(struct rail_list *list, const struct nfsrdma_conn *core)
{
	struct svcrdma_rail *rail = kzalloc(sizeof(*rail), SVCRDMA_GFP);

	if (!rail)
		return NULL;
	rail->record.type = NFSRDMA_RECORD_RAIL;
	rail->record.show = show_rail;
	rail->list = list;
	rail->local = core->local;
	strscpy(rail->device, core->device, sizeof(rail->device));
	INIT_LIST_HEAD(&rail->conns);
	return rail;
}

/* Returns the rail of @core. If there is none yet, @fresh becomes it, unless the list is full. */
static struct svcrdma_rail *find_or_add(struct rail_list *list, const struct nfsrdma_conn *core,
					struct svcrdma_rail *fresh)
{
	struct in6_addr ip = nfsrdma_ip_of(&core->local);
	struct svcrdma_rail *rail;

	lockdep_assert_held(&list->lock);
	list_for_each_entry(rail, &list->all, node)
		if (nfsrdma_ip_is(&ip, &rail->local) && !strcmp(rail->device, core->device))
			return rail;
	if (!fresh || list->count == MAX_RAILS)
		return NULL;
	list->count++;
	list_add_tail(&fresh->node, &list->all);
	return fresh;
}

/* Counts a connection whose device is known. Without memory, a new rail is not shown. */
void svcrdma_stats_add_conn(struct svcrdma_conn *conn)
{
	struct rail_list *list = net_generic(conn->core.net, rail_list_id);
	struct svcrdma_rail *fresh = rail_create(list, &conn->core), *rail;

	spin_lock(&list->lock);
	rail = find_or_add(list, &conn->core, fresh);
	if (rail)
		list_add_tail(&conn->stats.rail_node, &rail->conns);
	spin_unlock(&list->lock);
	conn->stats.rail = rail;
	if (rail && rail == fresh)
		nfsrdma_status_add(conn->core.net, &rail->record);
	else
		kfree(fresh);
}

/* This comes at teardown, also for a connection that was never added. */
void svcrdma_stats_remove_conn(struct svcrdma_conn *conn)
{
	struct svcrdma_rail *rail = conn->stats.rail;

	if (!rail)
		return;
	spin_lock(&rail->list->lock);
	add_counters(rail->past, conn);
	list_del(&conn->stats.rail_node);
	spin_unlock(&rail->list->lock);
}

static int __net_init rail_list_init(struct net *net)
{
	struct rail_list *list = net_generic(net, rail_list_id);

	spin_lock_init(&list->lock);
	INIT_LIST_HEAD(&list->all);
	return 0;
}

/* Each connection holds the namespace and this module, so none is left by now. */
static void __net_exit rail_list_exit(struct net *net)
{
	struct rail_list *list = net_generic(net, rail_list_id);
	struct svcrdma_rail *rail, *next;

	list_for_each_entry_safe(rail, next, &list->all, node) {
		nfsrdma_status_remove(net, &rail->record);
		kfree(rail);
	}
}

struct pernet_operations svcrdma_rail_stats_ops = {
	.init = rail_list_init,
	.exit = rail_list_exit,
	.id = &rail_list_id,
	.size = sizeof(struct rail_list),
};
