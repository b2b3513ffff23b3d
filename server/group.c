// SPDX-License-Identifier: GPL-2.0
/*
 * The table of groups. A trunk outlives its connections, and a restart of nfsd, so that a client
 * which lost them all can come back on any rail and still be known by its first address. Whoever
 * has the secret can use that address, so an idle trunk ends after svc_rdma.trunk_timeout.
 */
#include <linux/random.h>
#include <net/addrconf.h>

#include "server.h"

/* Beyond either, the oldest is forgotten. Its client then needs its first rail once more. */
#define MAX_IDLE		16384
#define MAX_IDLE_OF_ADDRESS	128

/* Between two sweeps, which only free memory: group_find() checks a trunk's age itself. */
#define SWEEP_PERIOD		(30 * HZ)

static DEFINE_HASHTABLE(groups, 10);
static DEFINE_HASHTABLE(idle_by_address, 10);	/* newest first */
static LIST_HEAD(idle_groups);			/* oldest first */
static unsigned int idle_count;

static void sweep(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(sweep_work, sweep);

static void end_idleness(struct group *group)
{
	if (list_empty(&group->idle_node))
		return;
	list_del_init(&group->idle_node);
	hash_del(&group->address_hash);
	idle_count--;
}

/* Nobody can join it any more. Its connections stay. */
void group_forget(struct group *group)
{
	lockdep_assert_held(&transports_lock);
	if (group->transport)
		group->transport->group = NULL;
	end_idleness(group);
	hash_del(&group->hash);
	kept_replies_forget(&group->orphans);
	kfree_sensitive(group);
}

static void begin_idleness(struct group *group)
{
	struct in6_addr address = nfsrdma_ip_of(&group->origin.client);
	u32 key = ipv6_addr_hash(&address), count = 0;
	struct hlist_node *next;
	struct group *other;

	group->idle_since = jiffies;
	list_add_tail(&group->idle_node, &idle_groups);
	hash_add(idle_by_address, &group->address_hash, key);
	idle_count++;

	hash_for_each_possible_safe(idle_by_address, other, next, address_hash, key)
		if (nfsrdma_ip_is(&address, &other->origin.client) && ++count > MAX_IDLE_OF_ADDRESS)
			group_forget(other);
	if (idle_count > MAX_IDLE)
		group_forget(list_first_entry(&idle_groups, struct group, idle_node));
}

static bool has_expired(const struct group *group)
{
	return !group->transport &&
	       jiffies - group->idle_since >= (unsigned long)READ_ONCE(server_trunk_timeout) * HZ;
}

static void sweep(struct work_struct *work)
{
	struct group *group, *next;

	spin_lock(&transports_lock);
	list_for_each_entry_safe(group, next, &idle_groups, idle_node) {
		if (!has_expired(group))
			break;
		group_forget(group);
	}
	kept_replies_expire();
	spin_unlock(&transports_lock);
	queue_delayed_work(system_long_wq, &sweep_work, SWEEP_PERIOD);
}

/* Returns NULL without memory. Until group_attach(), the caller may free it. */
struct group *group_alloc(const struct net *net, const struct origin *origin)
{
	struct group *group = kzalloc(sizeof(*group), GFP_KERNEL);

	if (!group)
		return NULL;
	INIT_LIST_HEAD(&group->idle_node);
	INIT_LIST_HEAD(&group->orphans);
	group->net = net;
	group->origin = *origin;
	get_random_bytes(&group->key, sizeof(group->key));
	return group;
}

/* The trunk that @id names in @net, or NULL. */
struct group *group_find(const struct net *net, u64 id)
{
	struct group *group;

	lockdep_assert_held(&transports_lock);
	hash_for_each_possible(groups, group, hash, id)
		if (group->key.id == id && group->net == net && !has_expired(group))
			return group;
	return NULL;
}

/* @trunk is new, or has no transport. */
void group_attach(struct group *group, struct transport *transport)
{
	lockdep_assert_held(&transports_lock);
	if (!hash_hashed(&group->hash))
		hash_add(groups, &group->hash, group->key.id);
	end_idleness(group);
	group->transport = transport;
	transport->group = group;
}

/* @transport takes no more connections. Its trunk, if it has one, waits for another. */
void group_detach(struct transport *transport)
{
	struct group *group = transport->group;

	lockdep_assert_held(&transports_lock);
	if (!group)
		return;
	transport->group = NULL;
	group->transport = NULL;
	if (group->established)
		begin_idleness(group);
	else
		group_forget(group);
}

/*
 * With transports_lock, for a connection that has failed. This must come before nfsd can see a
 * copy of one of its Calls, and again after each Reply that nfsd finishes late.
 */
void group_take_replies(struct connection *connection)
{
	struct group *group = group_find(connection->conn.net, connection->answer.key.id);

	kept_replies_orphan(connection, group ? &group->orphans : NULL);
}

/* Forgets the idle trunks that have connected from @client, and adds their @addresses. */
void group_forget_idle(const struct net *net, const struct in6_addr *client,
		       struct address_set *addresses)
{
	struct group *group, *next;

	lockdep_assert_held(&transports_lock);
	list_for_each_entry_safe(group, next, &idle_groups, idle_node) {
		struct in6_addr first = nfsrdma_ip_of(&group->origin.client);

		if (group->net != net || !(ipv6_addr_equal(client, &first) ||
					   address_set_has(&group->addresses, client)))
			continue;
		address_set_merge(addresses, &group->addresses);
		address_set_add(addresses, &first);
		group_forget(group);
	}
}

/* Each transport holds its namespace, so all of the namespace's trunks are idle. */
static void __net_exit groups_net_exit(struct net *net)
{
	struct group *group, *next;

	spin_lock(&transports_lock);
	list_for_each_entry_safe(group, next, &idle_groups, idle_node)
		if (group->net == net)
			group_forget(group);
	spin_unlock(&transports_lock);
}

static struct pernet_operations groups_net_ops = {
	.exit = groups_net_exit,
};

int groups_init(void)
{
	int error = kept_replies_init();

	if (error)
		return error;
	error = register_pernet_subsys(&groups_net_ops);
	if (error)
		kept_replies_exit();
	else
		queue_delayed_work(system_long_wq, &sweep_work, SWEEP_PERIOD);
	return error;
}

void groups_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
	unregister_pernet_subsys(&groups_net_ops);
	kept_replies_exit();
}
