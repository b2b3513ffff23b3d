// SPDX-License-Identifier: GPL-2.0
/* Finds this host's rails. Several addresses of one interface in one subnet are one rail. */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "device.h"

#define MAPPED_PREFIX	96
#define UNFIT_IPV6	(IFA_F_TEMPORARY | IFA_F_DEPRECATED | IFA_F_TENTATIVE | IFA_F_DADFAILED)

static void add_rail(struct nfsrdma_rails *rails, struct net_device *netdev,
		     const struct in6_addr *address, u32 prefix)
{
	for (u32 i = 0; i < rails->count; i++)
		if (rails->all[i].ifindex == netdev->ifindex &&
		    nfsrdma_rail_reaches(&rails->all[i], address))
			return;
	if (rails->count < ARRAY_SIZE(rails->all) && nfsrdma_address_has_device(netdev, address))
		rails->all[rails->count++] = (struct nfsrdma_rail){ *address, prefix,
								     netdev->ifindex };
}

static void add_ipv4(struct nfsrdma_rails *rails, struct net_device *netdev)
{
	struct in_device *inet = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *each;
	struct in6_addr mapped;

	if (!inet)
		return;
	in_dev_for_each_ifa_rcu(each, inet) {
		ipv6_addr_set_v4mapped(each->ifa_local, &mapped);
		if (each->ifa_scope < RT_SCOPE_LINK)
			add_rail(rails, netdev, &mapped, MAPPED_PREFIX + each->ifa_prefixlen);
	}
}

/* A link-local address says nothing of which link it is on. */
static void add_ipv6(struct nfsrdma_rails *rails, struct net_device *netdev)
{
	struct inet6_dev *inet = __in6_dev_get(netdev);
	const struct inet6_ifaddr *each;

	if (!inet)
		return;
	list_for_each_entry_rcu(each, &inet->addr_list, if_list)
		if (!(READ_ONCE(each->flags) & UNFIT_IPV6) && !(each->scope & (IFA_LINK | IFA_HOST)))
			add_rail(rails, netdev, &each->addr, each->prefix_len);
}

/**
 * nfsrdma_rails_find - list a network namespace's rails, in the order of its interfaces
 * @rails: the result, which leaves out those that do not fit
 * @net: the namespace
 * @family: of the addresses
 * @allowed: which interfaces count
 *
 * Context: Process. Does not sleep.
 */
void nfsrdma_rails_find(struct nfsrdma_rails *rails, struct net *net, sa_family_t family,
			const struct nfsrdma_interfaces *allowed)
{
	struct net_device *netdev;

	rails->count = 0;
	rcu_read_lock();
	for_each_netdev_rcu(net, netdev) {
		if (!netif_running(netdev) || !nfsrdma_interfaces_allow(allowed, netdev->name))
			continue;
		if (family == AF_INET)
			add_ipv4(rails, netdev);
		else if (IS_ENABLED(CONFIG_IPV6))
			add_ipv6(rails, netdev);
	}
	rcu_read_unlock();
}
EXPORT_SYMBOL_GPL(nfsrdma_rails_find);

/**
 * nfsrdma_host_has_address - ask whether an address is still one of this host's
 * @net: the network namespace
 * @ip: the address, with IPv4 mapped
 * @ifindex: the interface that had it, which only tells in which VRF to look
 *
 * Context: Process. Does not sleep.
 * Return: true if some interface has it, even one that is down.
 */
bool nfsrdma_host_has_address(struct net *net, const struct in6_addr *ip, int ifindex)
{
	bool has;

	if (ipv6_addr_v4mapped(ip))
		return __ip_dev_find(net, ip->s6_addr32[3], false);
	rcu_read_lock();
	has = !IS_BUILTIN(CONFIG_IPV6) ||
	      ipv6_chk_addr(net, ip, dev_get_by_index_rcu(net, ifindex), 0);
	rcu_read_unlock();
	return has;
}
EXPORT_SYMBOL_GPL(nfsrdma_host_has_address);
