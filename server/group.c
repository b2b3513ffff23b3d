// SPDX-License-Identifier: GPL-2.0
/*
 * The table of groups. A group outlives its connections, so that a client which lost them all, or
 * has been idle, can come back on any rail and still be known by its first address. No message
 * says that a client has unmounted, so idle groups are limited in number.
 */
#include <linux/random.h>
#include <net/addrconf.h>

#include "server.h"

/* Beyond either, the oldest is forgotten. Its client then needs its first rail once more. */
#define MAX_IDLE		16384
#define MAX_IDLE_OF_ADDRESS	128

static DEFINE_HASHTABLE(groups, 10);
static DEFINE_HASHTABLE(idle_by_address, 10);	/* newest first */
static LIST_HEAD(idle_groups);			/* oldest first */
static unsigned int idle_count;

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
	kfree_sensitive(group);
}

static void begin_idleness(struct group *group)
{
	struct in6_addr address = nfsrdma_ip_of(&group->origin.client);
	u32 key = ipv6_addr_hash(&address), count = 0;
	struct hlist_node *next;
	struct group *other;

	list_add_tail(&group->idle_node, &idle_groups);
	hash_add(idle_by_address, &group->address_hash, key);
	idle_count++;

	hash_for_each_possible_safe(idle_by_address, other, next, address_hash, key)
		if (nfsrdma_ip_is(&address, &other->origin.client) && ++count > MAX_IDLE_OF_ADDRESS)
			group_forget(other);
	if (idle_count > MAX_IDLE)
		group_forget(list_first_entry(&idle_groups, struct group, idle_node));
}

/* Returns NULL without memory. Until group_attach(), the caller may free it. */
struct group *group_alloc(struct listener *listener, const struct origin *origin)
{
	struct group *group = kzalloc(sizeof(*group), GFP_KERNEL);

	if (!group)
		return NULL;
	INIT_LIST_HEAD(&group->idle_node);
	group->listener = listener;
	group->origin = *origin;
	get_random_bytes(&group->key, sizeof(group->key));
	return group;
}

/* The group that @id names, if @listener's nfsd has it. */
struct group *group_find(const struct listener *listener, u64 id)
{
	struct group *group;

	lockdep_assert_held(&transports_lock);
	hash_for_each_possible(groups, group, hash, id)
		if (group->key.id == id && listeners_are_siblings(group->listener, listener))
			return group;
	return NULL;
}

/* @group is new, or has no transport. */
void group_attach(struct group *group, struct transport *transport)
{
	lockdep_assert_held(&transports_lock);
	if (!hash_hashed(&group->hash))
		hash_add(groups, &group->hash, group->key.id);
	end_idleness(group);
	group->transport = transport;
	transport->group = group;
}

/* @transport takes no more connections. Its group, if it has one, waits for another. */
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

/* The listener closes, as when nfsd stops. Nobody can join the groups that it founded. */
void group_forget_all(const struct listener *listener)
{
	struct hlist_node *next;
	struct group *group;
	int bucket;

	lockdep_assert_held(&transports_lock);
	hash_for_each_safe(groups, bucket, next, group, hash)
		if (group->listener == listener)
			group_forget(group);
}
