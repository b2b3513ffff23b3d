// SPDX-License-Identifier: GPL-2.0
/* The table of peer hosts. Each lives for as long as a connection to it does. */
#include <linux/hashtable.h>
#include <linux/sunrpc/addr.h>

#include "cm.h"

static DEFINE_SPINLOCK(hosts_lock);
static DEFINE_HASHTABLE(hosts, 8);

static u32 key_of(const struct sockaddr_storage *address)
{
	const struct sockaddr_in6 *ipv6 = (const void *)address;
	const struct sockaddr_in *ipv4 = (const void *)address;

	return address->ss_family == AF_INET6 ? ipv6_addr_hash(&ipv6->sin6_addr) :
						ntohl(ipv4->sin_addr.s_addr);
}

static struct nfsrdma_host *find(const struct nfsrdma_host *same)
{
	struct nfsrdma_host *host;

	hash_for_each_possible(hosts, host, node, key_of(&same->address))
		if (host->role == same->role && host->net == same->net &&
		    rpc_cmp_addr((void *)&host->address, (void *)&same->address))
			return host;
	return NULL;
}

/**
 * nfsrdma_host_get - find or make the object for a peer's address
 * @conn: gives the role and the network namespace
 * @address: its port is ignored
 *
 * Context: Process. May sleep.
 * Return: a reference for nfsrdma_host_put(), or NULL without memory.
 */
struct nfsrdma_host *nfsrdma_host_get(struct nfsrdma_conn *conn,
				      const struct sockaddr_storage *address)
{
	struct nfsrdma_host *host, *fresh;

	fresh = kzalloc(conn->ops->host_size, nfsrdma_setup_gfp(&conn->cm->attr));
	if (!fresh)
		return NULL;
	refcount_set(&fresh->ref, 1);
	fresh->role = conn->ops;
	fresh->net = conn->net;
	fresh->address = *address;
	if (conn->ops->init_host)
		conn->ops->init_host(fresh);

	spin_lock(&hosts_lock);
	host = find(fresh) ?: fresh;
	if (host == fresh)
		hash_add(hosts, &fresh->node, key_of(address));
	else
		refcount_inc(&host->ref);
	spin_unlock(&hosts_lock);

	if (host != fresh)
		kfree(fresh);
	return host;
}
EXPORT_SYMBOL_GPL(nfsrdma_host_get);

/**
 * nfsrdma_host_put - undo nfsrdma_host_get()
 * @host: may be NULL
 *
 * Context: Process. Does not sleep.
 */
void nfsrdma_host_put(struct nfsrdma_host *host)
{
	if (!host)
		return;
	spin_lock(&hosts_lock);
	if (refcount_dec_and_test(&host->ref)) {
		hash_del(&host->node);
		kfree(host);
	}
	spin_unlock(&hosts_lock);
}
EXPORT_SYMBOL_GPL(nfsrdma_host_put);
