// SPDX-License-Identifier: GPL-2.0
/* Takes the operator's rules from 'nfsrdma path'. See <uapi/nfsrdma/netlink.h>. */
#include <linux/module.h>
#include <net/genetlink.h>

#include "admin.h"
#include "pm/pm.h"

#define ADDRESS_POLICY	{ .type = NLA_BINARY, .len = sizeof(struct sockaddr_in6) }

static const struct nla_policy policy[NFSRDMA_RULE_A_MAX + 1] = {
	[NFSRDMA_RULE_A_ID] = { .type = NLA_U64 },
	[NFSRDMA_RULE_A_USE] = NLA_POLICY_MAX(NLA_U8, NFSRDMA_RULE_USE_COUNT - 1),
	[NFSRDMA_RULE_A_NAME] = { .type = NLA_NUL_STRING, .len = NFSRDMA_NAME_LENGTH },
	[NFSRDMA_RULE_A_SERVER] = ADDRESS_POLICY,
	[NFSRDMA_RULE_A_ADDRESS] = ADDRESS_POLICY,
	[NFSRDMA_RULE_A_SOURCE] = ADDRESS_POLICY,
	[NFSRDMA_RULE_A_INTERFACE] = { .type = NLA_NUL_STRING, .len = IFNAMSIZ - 1 },
	[NFSRDMA_RULE_A_CLASS] = { .type = NLA_U8 },
	[NFSRDMA_RULE_A_OF_MOUNT] = { .type = NLA_FLAG },
};

/*
 * Copies the address in @attribute, and leaves @address zero if there is none. Returns false if it
 * is malformed.
 */
static bool take_address(struct sockaddr_storage *address, const struct nlattr *attribute)
{
	struct in6_addr ip;

	if (!attribute)
		return true;
	nla_memcpy(address, attribute, sizeof(*address));
	ip = nfsrdma_ip_of(address);
	if (address->ss_family == AF_INET)
		return nla_len(attribute) == sizeof(struct sockaddr_in) && ip.s6_addr32[3];
	return address->ss_family == AF_INET6 &&
	       nla_len(attribute) == sizeof(struct sockaddr_in6) && !ipv6_addr_any(&ip);
}

/* Returns false if the name could not stand as one word in /proc. */
static bool take_name(char *name, size_t size, const struct nlattr *attribute)
{
	if (attribute)
		nla_strscpy(name, attribute, size);
	return !name[strspn(name, NFSRDMA_NAME_CHARACTERS)];
}

/* Fills @rule from a request's attributes. Returns NULL, or a message that says what is wrong. */
static const char *fill_rule(struct xprtrdma_rule *rule, struct nlattr *const *fields)
{
	bool is_class = fields[NFSRDMA_RULE_A_CLASS];

	rule->use = nla_get_u8(fields[NFSRDMA_RULE_A_USE]);
	rule->of_mount = nla_get_flag(fields[NFSRDMA_RULE_A_OF_MOUNT]);
	rule->traffic_class = is_class ? nla_get_u8(fields[NFSRDMA_RULE_A_CLASS]) : 0;
	if (!take_address(&rule->server, fields[NFSRDMA_RULE_A_SERVER]) ||
	    !take_address(&rule->peer, fields[NFSRDMA_RULE_A_ADDRESS]) ||
	    !take_address(&rule->source, fields[NFSRDMA_RULE_A_SOURCE]))
		return "an address is not that of an IPv4 or IPv6 host";
	if (!take_name(rule->name, sizeof(rule->name), fields[NFSRDMA_RULE_A_NAME]))
		return "the server's name is not a host name";
	if (!take_name(rule->interface, sizeof(rule->interface), fields[NFSRDMA_RULE_A_INTERFACE]))
		return "an interface's name may have letters, digits, '.', '-' and '_'";
	if (!rule->server.ss_family && !*rule->name)
		return "a rule needs a server";
	if (is_class != (rule->use == NFSRDMA_RULE_CLASS) || is_class == !!rule->peer.ss_family)
		return "a rule needs either an address or a class";
	if (*rule->interface && (rule->source.ss_family || is_class))
		return "an interface takes the place of a path's source";
	if (rule->source.ss_family && rule->source.ss_family != rule->peer.ss_family)
		return "a path's two addresses are of different families";
	return NULL;
}

static int add_rule(struct sk_buff *skb, struct genl_info *info)
{
	struct xprtrdma_rule rule = {};

	if (GENL_REQ_ATTR_CHECK(info, NFSRDMA_RULE_A_USE))
		return -EINVAL;
	info->extack->_msg = fill_rule(&rule, info->attrs);
	return info->extack->_msg ? -EINVAL : xprtrdma_rule_add(genl_info_net(info), &rule);
}

static int delete_rule(struct sk_buff *skb, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, NFSRDMA_RULE_A_ID))
		return -EINVAL;
	return xprtrdma_rule_delete(genl_info_net(info),
				    nla_get_u64(info->attrs[NFSRDMA_RULE_A_ID]));
}

static const struct genl_small_ops operations[] = {
	{ .cmd = NFSRDMA_CMD_ADD_RULE, .flags = GENL_ADMIN_PERM, .doit = add_rule },
	{ .cmd = NFSRDMA_CMD_DELETE_RULE, .flags = GENL_ADMIN_PERM, .doit = delete_rule },
};

struct genl_family xprtrdma_netlink_family __ro_after_init = {
	.name = NFSRDMA_GENL_NAME,
	.version = NFSRDMA_GENL_VERSION,
	.maxattr = NFSRDMA_RULE_A_MAX,
	.policy = policy,
	.netnsok = true,
	.module = THIS_MODULE,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
};

MODULE_ALIAS_GENL_FAMILY(NFSRDMA_GENL_NAME);
