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

static struct nfsrdma_host *find(const struct nfsrdma_conn *conn)
{
	struct nfsrdma_host *host;

	hash_for_each_possible(hosts, host, node, key_of(&conn->peer))
		if (host->role == conn->ops && host->net == conn->cm->attr.net &&
		    rpc_cmp_addr((void *)&host->address, (void *)&conn->peer))
			return host;
	return NULL;
}

/* Sets conn->host, for the life of @conn. Process context. */
int nfsrdma_host_attach(struct nfsrdma_conn *conn)
{
	struct nfsrdma_host *fresh = kzalloc(conn->ops->host_size,
					     nfsrdma_setup_gfp(&conn->cm->attr));

	if (!fresh)
		return -ENOMEM;
	refcount_set(&fresh->ref, 1);
	fresh->role = conn->ops;
	fresh->net = conn->cm->attr.net;
	fresh->address = conn->peer;
	if (conn->ops->init_host)
		conn->ops->init_host(fresh);

	spin_lock(&hosts_lock);
	conn->host = find(conn) ?: fresh;
	if (conn->host == fresh)
		hash_add(hosts, &fresh->node, key_of(&conn->peer));
	else
		refcount_inc(&conn->host->ref);
	spin_unlock(&hosts_lock);

	if (conn->host != fresh)
		kfree(fresh);
	return 0;
}

void nfsrdma_host_detach(struct nfsrdma_conn *conn)
{
	struct nfsrdma_host *host = conn->host;

	if (!host)
		return;
	spin_lock(&hosts_lock);
	if (refcount_dec_and_test(&host->ref)) {
		hash_del(&host->node);
		kfree(host);
	}
	spin_unlock(&hosts_lock);
}
