// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the requests of 'nfsrdma disconnect' over generic netlink. <uapi/nfsrdma/netlink.h> defines
 * them.
 */
#include <linux/module.h>

#include <uapi/nfsrdma/netlink.h>

#include "admin.h"
#include "svcrdma.h"

static const struct nla_policy policy[NFSRDMA_SERVER_A_MAX + 1] = {
	[NFSRDMA_SERVER_A_CLIENT] = NLA_POLICY_EXACT_LEN(sizeof(struct in6_addr)),
	[NFSRDMA_SERVER_A_SECONDS] = { .type = NLA_U32 },
};

static int take_client(struct sockaddr_storage *client, struct genl_info *info)
{
	struct in6_addr ip;

	if (GENL_REQ_ATTR_CHECK(info, NFSRDMA_SERVER_A_CLIENT))
		return -EINVAL;
	ip = nla_get_in6_addr(info->attrs[NFSRDMA_SERVER_A_CLIENT]);
	rdma_gid2ip((struct sockaddr *)client, (union ib_gid *)&ip);
	return 0;
}

static int disconnect(struct sk_buff *skb, struct genl_info *info)
{
	struct sockaddr_storage client = {};

	if (take_client(&client, info))
		return -EINVAL;
	svcrdma_disconnect_client(genl_info_net(info), &client);
	return 0;
}

static int ban(struct sk_buff *skb, struct genl_info *info)
{
	struct sockaddr_storage client = {};
	u32 seconds;
	int error;

	if (take_client(&client, info) || GENL_REQ_ATTR_CHECK(info, NFSRDMA_SERVER_A_SECONDS))
		return -EINVAL;
	seconds = nla_get_u32(info->attrs[NFSRDMA_SERVER_A_SECONDS]);
	if (seconds > NFSRDMA_MAX_BAN_SECONDS)
		return -ERANGE;
	error = svcrdma_ban_set(genl_info_net(info), &client, seconds);
	if (!error && seconds)
		pr_notice("an administrator keeps %pISc out for %u s\n", &client, seconds);
	return error;
}

static const struct genl_small_ops operations[] = {
	{ .cmd = NFSRDMA_SERVER_CMD_DISCONNECT, .flags = GENL_ADMIN_PERM, .doit = disconnect },
	{ .cmd = NFSRDMA_SERVER_CMD_BAN, .flags = GENL_ADMIN_PERM, .doit = ban },
};

struct genl_family svcrdma_genl_family __ro_after_init = {
	.name = NFSRDMA_SERVER_GENL_NAME,
	.version = NFSRDMA_GENL_VERSION,
	.maxattr = NFSRDMA_SERVER_A_MAX,
	.policy = policy,
	.netnsok = true,
	.module = THIS_MODULE,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
};

MODULE_ALIAS_GENL_FAMILY(NFSRDMA_SERVER_GENL_NAME);
