/* SPDX-License-Identifier: GPL-2.0 */
/* A rail: one of this host's addresses on an RDMA port, with its subnet. */
#ifndef NFSRDMA_RAILS_H
#define NFSRDMA_RAILS_H

#include <net/ipv6.h>
#include <rdma/ib_addr.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/proto/trunk.h>

struct nfsrdma_rail {
	/* An IPv4 address is mapped, and its @prefix is 96 bits longer. */
	struct in6_addr address;
	u32 prefix;
	int ifindex;
	/* This is the port's speed in Mbit/s, or zero if that is not known. */
	u32 speed;
};

struct nfsrdma_rails {
	u32 count;
	struct nfsrdma_rail all[NFSRDMA_MAX_PATHS];
};

/* A sysctl's list of the interfaces that may be rails. Empty means all. */
struct nfsrdma_interfaces {
	char names[NFSRDMA_INTERFACES_SIZE];
};

#define NFSRDMA_SYSCTL_INTERFACES(name, variable) {	\
	.procname = (name),				\
	.data = &(variable),				\
	.maxlen = sizeof(variable),			\
	.mode = 0644,					\
	.proc_handler = nfsrdma_interfaces_handler,	\
}

/* device/rails.c */
void nfsrdma_rails_find(struct nfsrdma_rails *rails, struct net *net, sa_family_t family,
			const struct nfsrdma_interfaces *list, bool allowed);
bool nfsrdma_rail_of_interface(struct nfsrdma_rail *rail, struct net *net, const char *name,
			       const struct in6_addr *peer);
bool nfsrdma_host_has_address(struct net *net, const struct in6_addr *ip, int ifindex);

/* device/interfaces.c */
bool nfsrdma_interfaces_allow(const struct nfsrdma_interfaces *allowed, const char *name);
int nfsrdma_interfaces_handler(NFSRDMA_SYSCTL_CONST struct ctl_table *table, int write,
			       void *buffer, size_t *length, loff_t *position);

/* conn/proof.c */
u64 nfsrdma_join_proof(const struct nfsrdma_join *join, const struct nfsrdma_trunk_key *key,
		       const struct sockaddr_storage *client,
		       const struct sockaddr_storage *server);

/*
 * Returns an address without its port and scope, in one form for both families. It is all zeroes if
 * @address has no family.
 */
static inline struct in6_addr nfsrdma_ip_of(const struct sockaddr_storage *address)
{
	struct in6_addr ip = {};

	rdma_ip2gid((struct sockaddr *)address, (union ib_gid *)&ip);
	return ip;
}

static inline bool nfsrdma_ip_is(const struct in6_addr *ip, const struct sockaddr_storage *address)
{
	struct in6_addr other = nfsrdma_ip_of(address);

	return ipv6_addr_equal(ip, &other);
}

static inline bool nfsrdma_rail_reaches(const struct nfsrdma_rail *rail, const struct in6_addr *ip)
{
	return ipv6_prefix_equal(&rail->address, ip, rail->prefix);
}

#endif /* NFSRDMA_RAILS_H */
