// SPDX-License-Identifier: GPL-2.0
/*
 * The clients that 'nfsrdma disconnect' keeps out for a while. A ban ends the client's trunks, and
 * then holds for each address that those have connected from.
 */
#include <uapi/nfsrdma/netlink.h>

#include "internal.h"

struct ban {
	struct list_head node;
	struct nfsrdma_record record;
	struct net *net;		/* The ban is lifted when this namespace ends. */
	struct sockaddr_storage client;
	struct svcrdma_address_set rails;
	unsigned long until;
	u32 refusals;
};

/* Changing the list of bans takes both bans_lock and svcrdma_accept_lock. */
static DEFINE_MUTEX(bans_lock);
static LIST_HEAD(bans);
static unsigned int ban_count;

static void expire(struct work_struct *work);
static DECLARE_DELAYED_WORK(expiry, expire);

static struct ban *find(const struct net *net, const struct sockaddr_storage *client)
{
	struct in6_addr ip = nfsrdma_ip_of(client);
	struct ban *ban;

	list_for_each_entry(ban, &bans, node)
		if (ban->net == net && nfsrdma_ip_is(&ip, &ban->client))
			return ban;
	return NULL;
}

static void show_ban(struct seq_file *file, struct nfsrdma_record *record)
{
	struct ban *ban = container_of(record, struct ban, record);
	unsigned long left = max_t(long, READ_ONCE(ban->until) - jiffies, 0);

	nfsrdma_show(file, NFSRDMA_KEY_CLIENT, "%pISc", &ban->client);
	nfsrdma_show(file, NFSRDMA_KEY_SECONDS_LEFT, "%lu", DIV_ROUND_UP(left, HZ));
	nfsrdma_show(file, NFSRDMA_KEY_REFUSALS, "%u", READ_ONCE(ban->refusals));
}

/*
 * Lifts the bans that are over, and all those of the namespace @dying unless that is NULL. The
 * caller holds bans_lock.
 */
static void sweep(const struct net *dying)
{
	unsigned long soonest = MAX_JIFFY_OFFSET;
	struct ban *ban, *next;

	list_for_each_entry_safe(ban, next, &bans, node) {
		long left = ban->until - jiffies;

		if (left > 0 && ban->net != dying) {
			soonest = min_t(unsigned long, soonest, left);
			continue;
		}
		spin_lock(&svcrdma_accept_lock);
		list_del(&ban->node);
		spin_unlock(&svcrdma_accept_lock);
		nfsrdma_status_remove(ban->net, &ban->record);
		ban_count--;
		kfree(ban);
	}
	if (ban_count)
		mod_delayed_work(system_long_wq, &expiry, soonest);
}

static void expire(struct work_struct *work)
{
	mutex_lock(&bans_lock);
	sweep(NULL);
	mutex_unlock(&bans_lock);
}

/* Adds a ban that has no duration yet, for impose() to set. Returns it, or an error. */
static struct ban *add(struct net *net, const struct sockaddr_storage *client)
{
	struct ban *ban;

	if (ban_count == NFSRDMA_MAX_BANS)
		return ERR_PTR(-E2BIG);
	ban = kzalloc(sizeof(*ban), GFP_KERNEL);
	if (!ban)
		return ERR_PTR(-ENOMEM);
	ban->net = net;
	ban->client = *client;
	ban->until = jiffies;
	ban->record.type = NFSRDMA_RECORD_BAN;
	ban->record.show = show_ban;
	if (nfsrdma_status_add(net, &ban->record)) {
		kfree(ban);
		return ERR_PTR(-ENOMEM);
	}
	ban_count++;
	spin_lock(&svcrdma_accept_lock);
	list_add_tail(&ban->node, &bans);
	spin_unlock(&svcrdma_accept_lock);
	return ban;
}

static void impose(struct ban *ban, u32 seconds)
{
	struct in6_addr ip = nfsrdma_ip_of(&ban->client);

	spin_lock(&svcrdma_accept_lock);
	WRITE_ONCE(ban->until, jiffies + seconds * (unsigned long)HZ);
	if (seconds)
		svcrdma_members_close_client(ban->net, &ip, &ban->rails);
	spin_unlock(&svcrdma_accept_lock);
}

/* Ends the connections and trunks of @client, on all its rails. It may connect again at once. */
void svcrdma_disconnect_client(struct net *net, const struct sockaddr_storage *client)
{
	struct in6_addr ip = nfsrdma_ip_of(client);
	struct svcrdma_address_set rails = {};

	spin_lock(&svcrdma_accept_lock);
	svcrdma_members_close_client(net, &ip, &rails);
	spin_unlock(&svcrdma_accept_lock);
}

/*
 * Keeps @client out for @seconds from now, in place of any earlier ban. Zero seconds lift the ban.
 */
int svcrdma_ban_set(struct net *net, const struct sockaddr_storage *client, u32 seconds)
{
	struct ban *ban;

	mutex_lock(&bans_lock);
	ban = find(net, client);
	if (!ban && seconds)
		ban = add(net, client);
	if (!IS_ERR_OR_NULL(ban))
		impose(ban, seconds);
	sweep(NULL);
	mutex_unlock(&bans_lock);
	return PTR_ERR_OR_ZERO(ban);
}

/* Returns whether a ban refuses a connection that comes from @client, and counts the refusal. */
bool svcrdma_ban_refuses(const struct net *net, const struct sockaddr_storage *client)
{
	struct in6_addr ip = nfsrdma_ip_of(client);
	struct ban *ban;

	lockdep_assert_held(&svcrdma_accept_lock);
	list_for_each_entry(ban, &bans, node) {
		/* A ban that is over may still be listed, as a long timer can be minutes late. */
		if (ban->net == net && time_before(jiffies, ban->until) &&
		    (nfsrdma_ip_is(&ip, &ban->client) ||
		     svcrdma_address_set_has(&ban->rails, &ip))) {
			WRITE_ONCE(ban->refusals, ban->refusals + 1);
			return true;
		}
	}
	return false;
}

static void __net_exit bans_net_exit(struct net *net)
{
	mutex_lock(&bans_lock);
	sweep(net);
	mutex_unlock(&bans_lock);
}

static struct pernet_operations bans_net_ops = {
	.exit = bans_net_exit,
};

int svcrdma_bans_init(void)
{
	return register_pernet_subsys(&bans_net_ops);
}

void svcrdma_bans_exit(void)
{
	unregister_pernet_subsys(&bans_net_ops);
	cancel_delayed_work_sync(&expiry);
}
