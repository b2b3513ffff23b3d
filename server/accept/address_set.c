// SPDX-License-Identifier: GPL-2.0
/* A set of the addresses of one client's rails. The caller holds the lock of the set's owner. */
#include "internal.h"

/* Returns the set's count if it lacks @address. */
static u32 index_of(const struct svcrdma_address_set *set, const struct in6_addr *address)
{
	u32 i = 0;

	while (i < set->count && !ipv6_addr_equal(&set->all[i], address))
		i++;
	return i;
}

bool svcrdma_address_set_has(const struct svcrdma_address_set *set, const struct in6_addr *address)
{
	return index_of(set, address) < set->count;
}

void svcrdma_address_set_add(struct svcrdma_address_set *set, const struct in6_addr *address)
{
	u32 dropped = index_of(set, address) % ARRAY_SIZE(set->all);

	if (dropped < set->count)
		memmove(set->all + dropped, set->all + dropped + 1,
			(--set->count - dropped) * sizeof(*set->all));
	set->all[set->count++] = *address;
}

void svcrdma_address_set_merge(struct svcrdma_address_set *set,
			       const struct svcrdma_address_set *other)
{
	for (u32 i = 0; i < other->count; i++)
		svcrdma_address_set_add(set, &other->all[i]);
}
