// SPDX-License-Identifier: GPL-2.0
/*
 * The table of trunks. A trunk outlives its connections, and a restart of nfsd, so that a client
 * which lost them all can come back on any rail and still be known by its first address. Whoever
 * has the secret can use that address, so an idle trunk ends after svc_rdma.trunk_timeout.
 */
#include <linux/random.h>
#include <net/addrconf.h>

#include "internal.h"

/*
 * The host keeps this many idle trunks, and this many for one client address. Beyond that the
 * oldest is forgotten, and its client must reconnect over its first rail.
 */
#define MAX_IDLE		16384
#define MAX_IDLE_OF_ADDRESS	128

/*
 * Expired trunks are freed this often. svcrdma_trunk_find() checks a trunk's age itself, so none is
 * used late.
 */
#define SWEEP_PERIOD		(30 * HZ)

static DEFINE_HASHTABLE(trunks, 10);
static DEFINE_HASHTABLE(idle_by_address, 10);	/* Each bucket has the newest first. */
static LIST_HEAD(idle_trunks);			/* The oldest comes first. */
static unsigned int idle_count;

static void sweep(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(sweep_work, sweep);

static void end_idleness(struct svcrdma_trunk *trunk)
{
	if (list_empty(&trunk->idle_node))
		return;
	list_del_init(&trunk->idle_node);
	hash_del(&trunk->address_hash);
	idle_count--;
}

/*
 * Frees @trunk, so that no connection can join it any more. The connections that it has stay open.
 */
void svcrdma_trunk_forget(struct svcrdma_trunk *trunk)
{
	lockdep_assert_held(&svcrdma_accept_lock);
	if (trunk->transport)
		trunk->transport->accept.trunk = NULL;
	end_idleness(trunk);
	hash_del(&trunk->hash);
	svcrdma_kept_replies_forget(&trunk->orphans);
	kfree_sensitive(trunk);
}

static void begin_idleness(struct svcrdma_trunk *trunk)
{
	struct in6_addr address = nfsrdma_ip_of(&trunk->identity.client);
	u32 key = ipv6_addr_hash(&address), count = 0;
	struct hlist_node *next;
	struct svcrdma_trunk *other;

	trunk->idle_since = jiffies;
	list_add_tail(&trunk->idle_node, &idle_trunks);
	hash_add(idle_by_address, &trunk->address_hash, key);
	idle_count++;

	hash_for_each_possible_safe(idle_by_address, other, next, address_hash, key)
		if (nfsrdma_ip_is(&address, &other->identity.client) &&
		    ++count > MAX_IDLE_OF_ADDRESS)
			svcrdma_trunk_forget(other);
	if (idle_count > MAX_IDLE)
		svcrdma_trunk_forget(list_first_entry(&idle_trunks, typeof(*other), idle_node));
}

static bool has_expired(const struct svcrdma_trunk *trunk)
{
	unsigned long timeout = (unsigned long)READ_ONCE(svcrdma_settings.trunk_timeout) * HZ;

	return !trunk->transport && jiffies - trunk->idle_since >= timeout;
}

static void sweep(struct work_struct *work)
{
	struct svcrdma_trunk *trunk, *next;

	spin_lock(&svcrdma_accept_lock);
	list_for_each_entry_safe(trunk, next, &idle_trunks, idle_node) {
		if (!has_expired(trunk))
			break;
		svcrdma_trunk_forget(trunk);
	}
	svcrdma_kept_replies_expire();
	spin_unlock(&svcrdma_accept_lock);
	queue_delayed_work(system_long_wq, &sweep_work, SWEEP_PERIOD);
}

/* Returns NULL without memory. Until svcrdma_trunk_attach(), the caller may free it. */
struct svcrdma_trunk *svcrdma_trunk_alloc(const struct net *net,
					  const struct svcrdma_identity *identity)
{
	struct svcrdma_trunk *trunk = kzalloc(sizeof(*trunk), GFP_KERNEL);

	if (!trunk)
		return NULL;
	INIT_LIST_HEAD(&trunk->idle_node);
	INIT_LIST_HEAD(&trunk->orphans);
	trunk->net = net;
	trunk->identity = *identity;
	get_random_bytes(&trunk->key, sizeof(trunk->key));
	return trunk;
}

/* Returns the trunk that has this @id in @net, or NULL. */
struct svcrdma_trunk *svcrdma_trunk_find(const struct net *net, u64 id)
{
	struct svcrdma_trunk *trunk;

	lockdep_assert_held(&svcrdma_accept_lock);
	hash_for_each_possible(trunks, trunk, hash, id)
		if (trunk->key.id == id && trunk->net == net && !has_expired(trunk))
			return trunk;
	return NULL;
}

/* Gives @trunk, which is new or idle, a @transport. */
void svcrdma_trunk_attach(struct svcrdma_trunk *trunk, struct svcrdma_xprt *transport)
{
	lockdep_assert_held(&svcrdma_accept_lock);
	if (!hash_hashed(&trunk->hash))
		hash_add(trunks, &trunk->hash, trunk->key.id);
	end_idleness(trunk);
	trunk->transport = transport;
	transport->accept.trunk = trunk;
}

/*
 * Takes a transport that is closing from its trunk, if it has one. The trunk becomes idle, unless
 * none of its connections was ever established.
 */
void svcrdma_trunk_detach(struct svcrdma_xprt *transport)
{
	struct svcrdma_trunk *trunk = transport->accept.trunk;

	lockdep_assert_held(&svcrdma_accept_lock);
	if (!trunk)
		return;
	transport->accept.trunk = NULL;
	trunk->transport = NULL;
	if (trunk->established)
		begin_idleness(trunk);
	else
		svcrdma_trunk_forget(trunk);
}

/*
 * Hands the kept Replies of a failed connection to its trunk. This must happen before nfsd can see
 * a copy of one of the connection's Calls, and again after each Reply that nfsd finishes late.
 */
void svcrdma_trunk_take_replies(struct svcrdma_conn *conn)
{
	struct svcrdma_trunk *trunk = svcrdma_trunk_find(conn->core.net, conn->answer.key.id);

	svcrdma_kept_replies_orphan(conn, trunk ? &trunk->orphans : NULL);
}

/* nfsd has finished a Reply after its connection failed. The caller does not hold the lock. */
void svcrdma_trunk_take_late_replies(struct svcrdma_conn *conn)
{
	spin_lock(&svcrdma_accept_lock);
	svcrdma_trunk_take_replies(conn);
	spin_unlock(&svcrdma_accept_lock);
}

/*
 * Forgets the idle trunks that have connected from @client, and adds all their addresses to
 * @addresses.
 */
void svcrdma_trunks_forget_idle(const struct net *net, const struct in6_addr *client,
				struct svcrdma_address_set *addresses)
{
	struct svcrdma_trunk *trunk, *next;

	lockdep_assert_held(&svcrdma_accept_lock);
	list_for_each_entry_safe(trunk, next, &idle_trunks, idle_node) {
		struct in6_addr first = nfsrdma_ip_of(&trunk->identity.client);

		if (trunk->net != net || !(ipv6_addr_equal(client, &first) ||
					   svcrdma_address_set_has(&trunk->addresses, client)))
			continue;
		svcrdma_address_set_merge(addresses, &trunk->addresses);
		svcrdma_address_set_add(addresses, &first);
		svcrdma_trunk_forget(trunk);
	}
}

/*
 * A transport holds a reference to its namespace, so all the trunks of a namespace that ends are
 * idle.
 */
static void __net_exit trunks_net_exit(struct net *net)
{
	struct svcrdma_trunk *trunk, *next;

	spin_lock(&svcrdma_accept_lock);
	list_for_each_entry_safe(trunk, next, &idle_trunks, idle_node)
		if (trunk->net == net)
			svcrdma_trunk_forget(trunk);
	spin_unlock(&svcrdma_accept_lock);
}

static struct pernet_operations trunks_net_ops = {
	.exit = trunks_net_exit,
};

int svcrdma_trunks_init(void)
{
	int error = svcrdma_kept_replies_init();

	if (error)
		return error;
	error = register_pernet_subsys(&trunks_net_ops);
	if (error)
		svcrdma_kept_replies_exit();
	else
		queue_delayed_work(system_long_wq, &sweep_work, SWEEP_PERIOD);
	return error;
}

void svcrdma_trunks_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
	unregister_pernet_subsys(&trunks_net_ops);
	svcrdma_kept_replies_exit();
}
