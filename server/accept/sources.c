// SPDX-License-Identifier: GPL-2.0
/*
 * The table of sources, which counts what each client address holds. Any host can connect, even one
 * that no export admits, so each limit of the server is shared out by address. All the connections
 * of a trunk count for its first address. The caller holds svcrdma_accept_lock.
 */
#include <net/addrconf.h>

#include "internal.h"

/*
 * nfsd limits its transports, but not a trunk's further connections. So those may take a sixteenth
 * of the host's memory, reckoned at 1 MiB each.
 */
#define CONNECTION_PAGES	(SZ_1M / PAGE_SIZE)
#define MEMORY_FRACTION		16
#define LEAST_FURTHER		256UL

static DEFINE_HASHTABLE(sources, 10);
static unsigned int further_members;

/* Returns NULL if no connection is from @identity's address and kind of port. */
struct svcrdma_source *svcrdma_source_find(const struct net *net,
					   const struct svcrdma_identity *identity)
{
	struct in6_addr address = nfsrdma_ip_of(&identity->client);
	struct svcrdma_source *source;

	hash_for_each_possible(sources, source, hash, ipv6_addr_hash(&address))
		if (source->net == net && ipv6_addr_equal(&source->address, &address) &&
		    source->reserved_port == identity->reserved_port)
			return source;
	return NULL;
}

/*
 * Enters a zeroed @source in the table, which takes it over. The caller goes on to
 * svcrdma_source_add_member().
 */
void svcrdma_source_add(struct svcrdma_source *source, const struct net *net,
			const struct svcrdma_identity *identity)
{
	source->net = net;
	source->address = nfsrdma_ip_of(&identity->client);
	source->reserved_port = identity->reserved_port;
	hash_add(sources, &source->hash, ipv6_addr_hash(&source->address));
}

/*
 * Counts a new connection of @source. It is @further if its transport has another connection
 * already.
 */
void svcrdma_source_add_member(struct svcrdma_source *source, bool further)
{
	source->members++;
	source->further += further;
	further_members += further;
}

/* Counts a connection of @source as gone, and frees @source if that was its last. */
void svcrdma_source_remove_member(struct svcrdma_source *source, bool further)
{
	source->further -= further;
	further_members -= further;
	if (--source->members)
		return;
	hash_del(&source->hash);
	kfree(source);
}

/*
 * A source may hold as many further connections as it leaves free for others, and so never more
 * than half of the host's.
 */
bool svcrdma_source_may_add_further(const struct svcrdma_source *source)
{
	return further_members + source->further <
	       max(totalram_pages() / MEMORY_FRACTION / CONNECTION_PAGES, LEAST_FURTHER);
}
