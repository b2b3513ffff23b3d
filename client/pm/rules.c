// SPDX-License-Identifier: GPL-2.0
/* The operator's rules: which paths to add for a server, which to avoid, and its traffic class. */
#include <net/netns/generic.h>

#include "xprtrdma.h"

/* Guards both lists. It nests inside a transport's lock, so nothing under it waits for reclaim. */
static DEFINE_MUTEX(rules_lock);
static LIST_HEAD(transports);
static unsigned int rules_id;

static struct list_head *rules_of(struct net *net)
{
	return net_generic(net, rules_id);
}

/* From then on, @transport hears of new rules and new devices. */
void xprtrdma_rules_subscribe(struct xprtrdma_xprt *transport)
{
	const char *name = transport->xprt.servername;

	spin_lock(&transport->xprt.queue_lock);
	if (!name[strspn(name, NFSRDMA_NAME_CHARACTERS)])
		strscpy(transport->name, name, sizeof(transport->name));
	spin_unlock(&transport->xprt.queue_lock);

	mutex_lock(&rules_lock);
	list_add(&transport->node, &transports);
	set_bit(EVENT_RULES, &transport->events);
	mutex_unlock(&rules_lock);
}

void xprtrdma_rules_unsubscribe(struct xprtrdma_xprt *transport)
{
	mutex_lock(&rules_lock);
	list_del(&transport->node);
	mutex_unlock(&rules_lock);
}

/* To the transports of @net that have mounted @server. NULL for either stands for any. */
void xprtrdma_rules_broadcast(const struct net *net, const struct sockaddr_storage *server,
			      enum transport_event event)
{
	struct xprtrdma_xprt *transport;

	mutex_lock(&rules_lock);
	list_for_each_entry(transport, &transports, node) {
		if ((!net || net_eq(net, transport->xprt.xprt_net)) &&
		    (!server || same_address(server, &transport->mounted->peer))) {
			set_bit(event, &transport->events);
			upkeep_now(transport);
		}
	}
	mutex_unlock(&rules_lock);
}

static void show_rule(struct seq_file *file, struct nfsrdma_record *record)
{
	static const char *const uses[] = {
		[RULE_ADD] = "add", [RULE_AVOID] = "avoid", [RULE_CLASS] = "class",
	};
	struct rule *rule = container_of(record, struct rule, record);

	nfsrdma_show(file, NFSRDMA_KEY_USE, "%s", uses[rule->use]);
	nfsrdma_show(file, NFSRDMA_KEY_ORIGIN, "%s", rule->of_mount ? "mount" : "operator");
	nfsrdma_show(file, NFSRDMA_KEY_NAME, "%s", *rule->name ? rule->name : "-");
	xprtrdma_path_show_address(file, NFSRDMA_KEY_SERVER, &rule->server);
	xprtrdma_path_show_address(file, NFSRDMA_KEY_PEER, &rule->peer);
	xprtrdma_path_show_address(file, NFSRDMA_KEY_LOCAL, &rule->source);
	if (rule->use == RULE_CLASS)
		nfsrdma_show(file, NFSRDMA_KEY_TRAFFIC_CLASS, "%u", rule->traffic_class);
}

void xprtrdma_rules_free(struct net *net, struct list_head *rules)
{
	struct rule *rule, *next;

	list_for_each_entry_safe(rule, next, rules, node) {
		nfsrdma_status_remove(net, &rule->record);
		kfree(rule);
	}
}

/* Leaves in @rules those for the caller to free: the old ones or, after an error, the new. */
int xprtrdma_rules_replace(struct net *net, struct list_head *rules)
{
	struct rule *rule;
	LIST_HEAD(old);

	list_for_each_entry(rule, rules, node) {
		rule->record.type = NFSRDMA_RECORD_RULE;
		rule->record.show = show_rule;
		if (nfsrdma_status_add(net, &rule->record))
			return -ENOMEM;
	}
	mutex_lock(&rules_lock);
	list_splice_init(rules_of(net), &old);
	list_splice_init(rules, rules_of(net));
	mutex_unlock(&rules_lock);
	list_splice(&old, rules);
	xprtrdma_rules_broadcast(net, NULL, EVENT_RULES);
	return 0;
}

static bool is_for(const struct rule *rule, const struct xprtrdma_xprt *transport)
{
	return same_address(&rule->server, &transport->mounted->peer) ||
	       (*rule->name && !strcasecmp(rule->name, transport->name));
}

static bool names_path(const struct rule *rule, const struct xprtrdma_path *path)
{
	return same_address(&rule->peer, &path->peer) &&
	       (!rule->source.ss_family || same_address(&rule->source, &path->local));
}

static void add_path(struct xprtrdma_xprt *transport, const struct rule *rule)
{
	struct xprtrdma_path *path;

	transport->has_added_paths = true;
	list_for_each_entry(path, &transport->paths, node) {
		if (names_path(rule, path)) {
			path->origins |= ORIGIN_ADDED;
			return;
		}
	}
	path = xprtrdma_path_create(transport, &rule->peer, &rule->source);
	if (!path) {
		pr_warn_ratelimited("cannot add a path to %pISc: out of memory, or the mount has %u\n",
				    &rule->peer, NFSRDMA_MAX_PATHS);
		return;
	}
	path->origins = ORIGIN_ADDED;
	/* Whoever adds a path to a mount wants to see whether it works. */
	path->untried = transport->state == TRANSPORT_UP;
}

/* With transport->lock. A path that is left with no origin drains, and then goes. */
void xprtrdma_rules_apply(struct xprtrdma_xprt *transport)
{
	struct list_head *rules = rules_of(transport->xprt.xprt_net);
	struct xprtrdma_path *path;
	struct rule *rule;

	transport->has_added_paths = false;
	transport->has_class = false;
	list_for_each_entry(path, &transport->paths, node)
		path->origins &= ~ORIGIN_ADDED;

	mutex_lock(&rules_lock);
	list_for_each_entry(rule, rules, node) {
		if (!is_for(rule, transport))
			continue;
		if (rule->use == RULE_ADD) {
			add_path(transport, rule);
		} else if (rule->use == RULE_CLASS) {
			transport->has_class = true;
			transport->traffic_class = rule->traffic_class;
		}
	}
	list_for_each_entry(path, &transport->paths, node) {
		bool avoided = false;

		list_for_each_entry(rule, rules, node)
			avoided |= rule->use == RULE_AVOID && is_for(rule, transport) &&
				   names_path(rule, path);
		path->avoided = avoided;
	}
	mutex_unlock(&rules_lock);
}

static int __net_init rules_net_init(struct net *net)
{
	INIT_LIST_HEAD(rules_of(net));
	return 0;
}

static void __net_exit rules_net_exit(struct net *net)
{
	xprtrdma_rules_free(net, rules_of(net));
}

struct pernet_operations xprtrdma_rules_net_ops = {
	.init = rules_net_init,
	.exit = rules_net_exit,
	.id = &rules_id,
	.size = sizeof(struct list_head),
};
