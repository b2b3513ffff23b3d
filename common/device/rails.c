// SPDX-License-Identifier: GPL-2.0
/* Finds this host's rails. Several addresses of one interface in one subnet are one rail. */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "device.h"

#define MAPPED_PREFIX	96
/* Of one interface's subnets, only this many are searched for a peer. */
#define INTERFACE_RAILS	8
#define UNFIT_IPV6	(IFA_F_TEMPORARY | IFA_F_DEPRECATED | IFA_F_TENTATIVE | IFA_F_DADFAILED)

/* An array that rails are collected in, which has space for @room of them. */
struct rail_list {
	struct nfsrdma_rail *all;
	u32 count, room;
};

static void add_rail(struct rail_list *rails, struct net_device *netdev,
		     const struct in6_addr *address, u32 prefix)
{
	struct nfsrdma_rail rail = { *address, prefix, netdev->ifindex };

	for (u32 i = 0; i < rails->count; i++)
		if (rails->all[i].ifindex == netdev->ifindex &&
		    nfsrdma_rail_reaches(&rails->all[i], address))
			return;
	if (rails->count < rails->room && nfsrdma_address_has_port(netdev, address, &rail.speed))
		rails->all[rails->count++] = rail;
}

static void add_ipv4(struct rail_list *rails, struct net_device *netdev)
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

/*
 * Link-local addresses are left out, as such an address does not tell a peer which link it is on.
 */
static void add_ipv6(struct rail_list *rails, struct net_device *netdev)
{
	struct inet6_dev *inet = __in6_dev_get(netdev);
	const struct inet6_ifaddr *each;

	if (!inet)
		return;
	list_for_each_entry_rcu(each, &inet->addr_list, if_list)
		if (!(READ_ONCE(each->flags) & UNFIT_IPV6) &&
		    !(each->scope & (IFA_LINK | IFA_HOST)))
			add_rail(rails, netdev, &each->addr, each->prefix_len);
}

static void add_interface(struct rail_list *rails, struct net_device *netdev, sa_family_t family)
{
	if (!netif_running(netdev))
		return;
	if (family == AF_INET)
		add_ipv4(rails, netdev);
	else if (IS_ENABLED(CONFIG_IPV6))
		add_ipv6(rails, netdev);
}

/**
 * nfsrdma_rails_find - list a network namespace's rails, in the order of its interfaces
 * @rails: the result, which leaves out those that do not fit
 * @net: the namespace
 * @family: of the addresses
 * @list: a sysctl's list of interfaces
 * @allowed: whether to find the rails that @list allows, or those that it does not
 *
 * Context: Process. Does not sleep.
 */
void nfsrdma_rails_find(struct nfsrdma_rails *rails, struct net *net, sa_family_t family,
			const struct nfsrdma_interfaces *list, bool allowed)
{
	struct rail_list found = { .all = rails->all, .room = ARRAY_SIZE(rails->all) };
	struct net_device *netdev;

	rcu_read_lock();
	for_each_netdev_rcu(net, netdev)
		if (nfsrdma_interfaces_allow(list, netdev->name) == allowed)
			add_interface(&found, netdev, family);
	rcu_read_unlock();
	rails->count = found.count;
}
EXPORT_SYMBOL_GPL(nfsrdma_rails_find);

/**
 * nfsrdma_rail_of_interface - find the rail from which an interface would reach a peer
 * @rail: the one in @peer's subnet, or else the first. If there is none, only its ifindex is set,
 *	which is zero if there is no such interface either.
 * @net: the network namespace
 * @name: the interface's
 * @peer: its family is the rail's
 *
 * Context: Process. Does not sleep.
 * Return: whether the interface has a rail.
 */
bool nfsrdma_rail_of_interface(struct nfsrdma_rail *rail, struct net *net, const char *name,
			       const struct in6_addr *peer)
{
	struct nfsrdma_rail all[INTERFACE_RAILS];
	struct rail_list found = { .all = all, .room = ARRAY_SIZE(all) };
	struct net_device *netdev;

	rcu_read_lock();
	netdev = dev_get_by_name_rcu(net, name);
	*rail = (struct nfsrdma_rail){ .ifindex = netdev ? netdev->ifindex : 0 };
	if (netdev)
		add_interface(&found, netdev, ipv6_addr_v4mapped(peer) ? AF_INET : AF_INET6);
	rcu_read_unlock();
	for (u32 i = 0; i < found.count; i++)
		if (!i || nfsrdma_rail_reaches(&all[i], peer))
			*rail = all[i];
	return found.count;
}
EXPORT_SYMBOL_GPL(nfsrdma_rail_of_interface);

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
