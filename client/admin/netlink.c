// SPDX-License-Identifier: GPL-2.0
/* Takes the operator's rules from 'nfsrdma path'. See <nfsrdma/netlink.h>. */
#include <linux/module.h>
#include <net/genetlink.h>

#include <nfsrdma/netlink.h>

#include "xprtrdma.h"

#define ADDRESS_POLICY	{ .type = NLA_BINARY, .len = sizeof(struct sockaddr_in6) }

static const struct nla_policy rule_policy[NFSRDMA_RULE_A_MAX + 1] = {
	[NFSRDMA_RULE_A_AVOID] = { .type = NLA_FLAG },
	[NFSRDMA_RULE_A_NAME] = { .type = NLA_NUL_STRING, .len = NFSRDMA_NAME_LENGTH },
	[NFSRDMA_RULE_A_SERVER] = ADDRESS_POLICY,
	[NFSRDMA_RULE_A_ADDRESS] = ADDRESS_POLICY,
	[NFSRDMA_RULE_A_SOURCE] = ADDRESS_POLICY,
	[NFSRDMA_RULE_A_CLASS] = { .type = NLA_U8 },
	[NFSRDMA_RULE_A_OF_MOUNT] = { .type = NLA_FLAG },
};

static const struct nla_policy policy[NFSRDMA_A_MAX + 1] = {
	[NFSRDMA_A_RULE] = NLA_POLICY_NESTED(rule_policy),
};

/* Leaves @address zero if there is no @attribute. */
static bool take_address(struct sockaddr_storage *address, const struct nlattr *attribute)
{
	struct in6_addr ip;

	if (!attribute)
		return true;
	nla_memcpy(address, attribute, sizeof(*address));
	ip = nfsrdma_ip_of(address);
	if (address->ss_family == AF_INET)
		return nla_len(attribute) == sizeof(struct sockaddr_in) && ip.s6_addr32[3];
	return address->ss_family == AF_INET6 && nla_len(attribute) == sizeof(struct sockaddr_in6) &&
	       !ipv6_addr_any(&ip);
}

/* Returns NULL, or what is wrong. */
static const char *fill_rule(struct rule *rule, struct nlattr *const *fields)
{
	rule->use = nla_get_flag(fields[NFSRDMA_RULE_A_AVOID]) ? RULE_AVOID : RULE_ADD;
	rule->of_mount = nla_get_flag(fields[NFSRDMA_RULE_A_OF_MOUNT]);
	if (!take_address(&rule->server, fields[NFSRDMA_RULE_A_SERVER]) ||
	    !take_address(&rule->peer, fields[NFSRDMA_RULE_A_ADDRESS]) ||
	    !take_address(&rule->source, fields[NFSRDMA_RULE_A_SOURCE]))
		return "an address is not that of an IPv4 or IPv6 host";
	if (rule->name[strspn(rule->name, NFSRDMA_NAME_CHARACTERS)])
		return "the server's name is not a host name";
	if (!rule->server.ss_family && !*rule->name)
		return "a rule needs a server";
	if (fields[NFSRDMA_RULE_A_CLASS]) {
		if (rule->use == RULE_AVOID || rule->peer.ss_family || rule->source.ss_family)
			return "a class is for a whole server, not for a path";
		rule->use = RULE_CLASS;
		rule->traffic_class = nla_get_u8(fields[NFSRDMA_RULE_A_CLASS]);
	} else if (!rule->peer.ss_family) {
		return "a rule needs an address or a class";
	}
	if (rule->source.ss_family && rule->source.ss_family != rule->peer.ss_family)
		return "a path's two addresses are of different families";
	return NULL;
}

static int take_rule(struct list_head *rules, const struct nlattr *attribute,
		     struct netlink_ext_ack *extack)
{
	struct nlattr *fields[NFSRDMA_RULE_A_MAX + 1], *name;
	const char *wrong;
	struct rule *rule;
	int error;

	error = nla_parse_nested(fields, NFSRDMA_RULE_A_MAX, attribute, rule_policy, extack);
	if (error)
		return error;
	name = fields[NFSRDMA_RULE_A_NAME];
	rule = kzalloc(struct_size(rule, name, name ? nla_len(name) : 1), GFP_KERNEL);
	if (!rule)
		return -ENOMEM;
	list_add_tail(&rule->node, rules);
	if (name)
		nla_strscpy(rule->name, name, nla_len(name));

	wrong = fill_rule(rule, fields);
	if (!wrong)
		return 0;
	NL_SET_BAD_ATTR(extack, attribute);
	extack->_msg = wrong;
	return -EINVAL;
}

static int set_rules(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *attribute;
	unsigned int count = 0;
	int error = 0, left;
	LIST_HEAD(rules);

	nlmsg_for_each_attr(attribute, info->nlhdr, GENL_HDRLEN, left) {
		error = ++count > NFSRDMA_MAX_RULES ? -E2BIG :
						      take_rule(&rules, attribute, info->extack);
		if (error)
			break;
	}
	error = error ?: xprtrdma_rules_replace(genl_info_net(info), &rules);
	xprtrdma_rules_free(genl_info_net(info), &rules);
	return error;
}

static const struct genl_small_ops operations[] = {
	{ .cmd = NFSRDMA_CMD_SET_RULES, .flags = GENL_ADMIN_PERM, .doit = set_rules },
};

struct genl_family xprtrdma_netlink_family __ro_after_init = {
	.name = NFSRDMA_GENL_NAME,
	.version = NFSRDMA_GENL_VERSION,
	.maxattr = NFSRDMA_A_MAX,
	.policy = policy,
	.netnsok = true,
	.module = THIS_MODULE,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
};

MODULE_ALIAS_GENL_FAMILY(NFSRDMA_GENL_NAME);
