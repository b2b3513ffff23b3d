// SPDX-License-Identifier: GPL-2.0
/* The operator's rules: which paths to add for a server, which to avoid, and its traffic class. */
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "path.h"

struct listed_rule {
	struct list_head node;
	struct nfsrdma_record record;
	struct xprtrdma_rule rule;
};

/*
 * This mutex guards each namespace's list of rules. It nests inside a manager's mutex, so its
 * holders must not wait for reclaim.
 */
static DEFINE_MUTEX(rules_lock);
static unsigned int rules_id;

static struct list_head *rules_of(struct net *net)
{
	lockdep_assert_held(&rules_lock);
	return net_generic(net, rules_id);
}

static void show_rule(struct seq_file *file, struct nfsrdma_record *record)
{
	static const char *const uses[] = NFSRDMA_RULE_USE_WORDS;
	const struct xprtrdma_rule *rule = &container_of(record, struct listed_rule, record)->rule;

	nfsrdma_show(file, NFSRDMA_KEY_USE, "%s", uses[rule->use]);
	nfsrdma_show(file, NFSRDMA_KEY_ORIGIN, "%s", rule->of_mount ? "mount" : "operator");
	nfsrdma_show(file, NFSRDMA_KEY_NAME, "%s", *rule->name ? rule->name : "-");
	xprtrdma_show_address(file, NFSRDMA_KEY_SERVER, &rule->server);
	xprtrdma_show_address(file, NFSRDMA_KEY_PEER, &rule->peer);
	xprtrdma_show_address(file, NFSRDMA_KEY_LOCAL, &rule->source);
	if (*rule->interface)
		nfsrdma_show(file, NFSRDMA_KEY_INTERFACE, "%s", rule->interface);
	if (rule->use == NFSRDMA_RULE_CLASS)
		nfsrdma_show(file, NFSRDMA_KEY_TRAFFIC_CLASS, "%u", rule->traffic_class);
}

static void free_rule(struct net *net, struct listed_rule *listed)
{
	nfsrdma_status_remove(net, &listed->record);
	kfree(listed);
}

/* Adds a rule. Returns -E2BIG if the namespace has NFSRDMA_MAX_RULES already. */
int xprtrdma_rule_add(struct net *net, const struct xprtrdma_rule *rule)
{
	struct listed_rule *listed = kzalloc(sizeof(*listed), GFP_KERNEL), *each;
	unsigned int count = 0;

	if (!listed)
		return -ENOMEM;
	listed->rule = *rule;
	listed->record.type = NFSRDMA_RECORD_RULE;
	listed->record.show = show_rule;
	if (nfsrdma_status_add(net, &listed->record)) {
		kfree(listed);
		return -ENOMEM;
	}

	mutex_lock(&rules_lock);
	list_for_each_entry(each, rules_of(net), node)
		count++;
	if (count < NFSRDMA_MAX_RULES)
		list_add_tail(&listed->node, rules_of(net));
	mutex_unlock(&rules_lock);
	if (count == NFSRDMA_MAX_RULES) {
		free_rule(net, listed);
		return -E2BIG;
	}
	xprtrdma_pm_broadcast(net, EVENT_RULES);
	return 0;
}

/* Deletes the rule whose record in /proc has this @id. */
int xprtrdma_rule_delete(struct net *net, unsigned long id)
{
	struct listed_rule *each, *found = NULL;

	mutex_lock(&rules_lock);
	list_for_each_entry(each, rules_of(net), node)
		if (each->record.id == id)
			found = each;
	if (found)
		list_del(&found->node);
	mutex_unlock(&rules_lock);
	if (!found)
		return -ENOENT;
	free_rule(net, found);
	xprtrdma_pm_broadcast(net, EVENT_RULES);
	return 0;
}

static bool is_for(const struct xprtrdma_rule *rule, const struct xprtrdma_pm *pm)
{
	return same_address(&rule->server, &pm->server) ||
	       (*rule->name && !strcasecmp(rule->name, pm->name));
}

/*
 * This host's end of the paths that a rule names. If it has neither an address nor an interface, it
 * matches any source.
 */
struct source {
	struct sockaddr_storage address;
	/* This is the index of the rule's interface, or -1 if that interface does not exist. */
	int ifindex;
};

/*
 * Returns the source that a rule names. For an interface, that is its address in the server's
 * subnet, or else its first.
 */
static struct source source_of(const struct xprtrdma_rule *rule, struct net *net)
{
	struct in6_addr peer = nfsrdma_ip_of(&rule->peer);
	struct source source = { rule->source };
	struct nfsrdma_rail rail;

	if (!*rule->interface)
		return source;
	if (nfsrdma_rail_of_interface(&rail, net, rule->interface, &peer))
		rdma_gid2ip((struct sockaddr *)&source.address, (union ib_gid *)&rail.address);
	source.ifindex = rail.ifindex ?: -1;
	return source;
}

static bool names_path(const struct xprtrdma_rule *rule, const struct source *source,
		       const struct xprtrdma_path *path)
{
	if (!same_address(&rule->peer, &path->peer))
		return false;
	if (source->address.ss_family)
		return same_address(&source->address, &path->status.local);
	return !source->ifindex || source->ifindex == path->ifindex;
}

/*
 * Adds the path of a rule. A standby rule adds one only if no such path exists for another reason.
 */
static void add_path(struct xprtrdma_pm *pm, const struct xprtrdma_rule *rule)
{
	struct source source = source_of(rule, pm->net);
	struct xprtrdma_path *path;

	pm->has_added_paths = true;
	for_each_path(path, pm) {
		if (!names_path(rule, &source, path))
			continue;
		if (rule->use == NFSRDMA_RULE_ADD || !path->origins)
			path->origins |= ORIGIN_ADDED;
		return;
	}
	/* The interface has no address yet, which 'nfsrdma doctor' reports. */
	if (source.ifindex && !source.address.ss_family)
		return;
	path = xprtrdma_path_create(pm, &rule->peer, &source.address, source.ifindex);
	if (path)
		path->origins = ORIGIN_ADDED;
	else if (!pm->warned_of_limit)
		pr_warn("cannot add a path to %pISc: out of memory, or the mount has %u\n",
			&rule->peer, NFSRDMA_MAX_PATHS);
	pm->warned_of_limit |= !path;
}

static void mark_paths(struct xprtrdma_pm *pm, const struct xprtrdma_rule *rule)
{
	struct source source = source_of(rule, pm->net);
	struct xprtrdma_path *path;

	for_each_path(path, pm) {
		if (!names_path(rule, &source, path))
			continue;
		path->avoided |= rule->use == NFSRDMA_RULE_AVOID;
		path->policy.standby |= rule->use == NFSRDMA_RULE_STANDBY;
	}
}

/*
 * Applies the namespace's rules to the mount's paths. A path that is left with no origin drains,
 * and is then forgotten.
 */
void xprtrdma_rules_apply(struct xprtrdma_pm *pm)
{
	struct xprtrdma_path *path;
	struct listed_rule *each;

	lockdep_assert_held(&pm->lock);
	pm->has_added_paths = false;
	pm->has_class = false;
	for_each_path(path, pm) {
		path->origins &= ~ORIGIN_ADDED;
		path->avoided = false;
		path->policy.standby = false;
	}

	mutex_lock(&rules_lock);
	list_for_each_entry(each, rules_of(pm->net), node) {
		if (!is_for(&each->rule, pm) || each->rule.use == NFSRDMA_RULE_AVOID)
			continue;
		if (each->rule.use != NFSRDMA_RULE_CLASS) {
			add_path(pm, &each->rule);
			continue;
		}
		pm->has_class = true;
		pm->traffic_class = each->rule.traffic_class;
	}
	list_for_each_entry(each, rules_of(pm->net), node)
		if (is_for(&each->rule, pm) && (each->rule.use == NFSRDMA_RULE_AVOID ||
						each->rule.use == NFSRDMA_RULE_STANDBY))
			mark_paths(pm, &each->rule);
	mutex_unlock(&rules_lock);
}

static int __net_init rules_net_init(struct net *net)
{
	INIT_LIST_HEAD(net_generic(net, rules_id));
	return 0;
}

static void __net_exit rules_net_exit(struct net *net)
{
	struct list_head *rules = net_generic(net, rules_id);
	struct listed_rule *each, *next;

	list_for_each_entry_safe(each, next, rules, node)
		free_rule(net, each);
}

struct pernet_operations xprtrdma_rules_net_ops = {
	.init = rules_net_init,
	.exit = rules_net_exit,
	.id = &rules_id,
	.size = sizeof(struct list_head),
};
