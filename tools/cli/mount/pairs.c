// SPDX-License-Identifier: GPL-2.0
/* Pairs the remote and the local ports into paths, so that each port has one and none has many. */
#include <ifaddrs.h>
#include <syslog.h>
#include <unistd.h>

#include "helper.h"
#include "util/clock.h"

/* A cluster's DNS may answer each query with another few of its addresses. */
#define DNS_QUERIES		64
#define DNS_IDLE_QUERIES	4
#define DNS_SECONDS		3

static void gather_from_dns(struct request *request)
{
	double deadline = now() + DNS_SECONDS;
	struct ports *remote = &request->remote;

	for (int i = 0, idle = 0; i < DNS_QUERIES && idle < DNS_IDLE_QUERIES && now() < deadline;
	     i++) {
		size_t before = remote->count;

		ports_look_up(remote, request);
		idle = remote->count == before ? idle + 1 : 0;
	}
}

static bool is_ip(const struct ifaddrs *interface)
{
	return interface->ifa_addr && interface->ifa_netmask &&
	       (interface->ifa_addr->sa_family == AF_INET ||
		interface->ifa_addr->sa_family == AF_INET6);
}

static union address address_of(const struct sockaddr *raw)
{
	union address address = {};

	memcpy(&address, raw, raw->sa_family == AF_INET ? sizeof(address.v4) : sizeof(address.v6));
	return address;
}

/*
 * Adds the addresses of the interfaces in localports=. An interface that this host lacks is no
 * error, since one fstab line may serve hosts that differ.
 */
static void add_interfaces(struct ports *local, int family, const struct request *request,
			   const struct ifaddrs *host, bool quietly)
{
	char *names = request->interfaces ? strdupa(request->interfaces) : NULL;

	for (const char *name; (name = strsep(&names, ","));) {
		const struct ifaddrs *each;
		union address address;

		for (each = host; each; each = each->ifa_next) {
			if (!is_ip(each) || !streq(each->ifa_name, name))
				continue;
			address = address_of(each->ifa_addr);
			if (address.any.sa_family == family &&
			    (family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr)))
				break;
		}
		if (each)
			ports_add(local, &address);
		else if (!quietly)
			tell(request, LOG_WARNING,
			     "leaving out %s of localports=, which has no address here", name);
	}
}

static bool in_one_subnet(const union address *a, const union address *b, const union address *mask)
{
	if (a->any.sa_family == AF_INET)
		return !((a->v4.sin_addr.s_addr ^ b->v4.sin_addr.s_addr) &
			 mask->v4.sin_addr.s_addr);
	for (size_t i = 0; i < sizeof(struct in6_addr); i++)
		if ((a->v6.sin6_addr.s6_addr[i] ^ b->v6.sin6_addr.s6_addr[i]) &
		    mask->v6.sin6_addr.s6_addr[i])
			return false;
	return true;
}

static bool is_on_link(const union address *local, const union address *remote,
		       const struct ifaddrs *host)
{
	for (const struct ifaddrs *each = host; each; each = each->ifa_next) {
		union address address, mask;

		if (!is_ip(each))
			continue;
		address = address_of(each->ifa_addr);
		mask = address_of(each->ifa_netmask);
		if (same_host(&address, local) && in_one_subnet(local, remote, &mask))
			return true;
	}
	return false;
}

/*
 * Chooses the least used local address in the subnet of @remote. If there is none, as when rails
 * are routed, it chooses the least used of all. The result has no family if no local address has
 * that of @remote.
 */
static union address choose_source(const struct ports *local, u32 *uses,
				   const union address *remote, const struct ifaddrs *host)
{
	size_t best = local->count;
	bool best_on_link = false;

	for (size_t i = 0; i < local->count; i++) {
		bool on_link;

		if (local->all[i].any.sa_family != remote->any.sa_family)
			continue;
		on_link = is_on_link(&local->all[i], remote, host);
		if (best == local->count || on_link > best_on_link ||
		    (on_link == best_on_link && uses[i] < uses[best])) {
			best = i;
			best_on_link = on_link;
		}
	}
	if (best == local->count)
		return (union address){};
	uses[best]++;
	return local->all[best];
}

/*
 * Returns where this host's part of a large pool of addresses begins. That follows from the host's
 * name, so that hosts spread over the pool and each always takes the same part.
 */
static size_t first_of_this_host(size_t count)
{
	char name[NFSRDMA_NAME_LENGTH + 1] = {};
	u32 hash = 0;

	gethostname(name, sizeof(name) - 1);
	for (const char *c = name; *c; c++)
		hash = hash * 31 + (u8)*c;
	return (u64)hash * (NFSRDMA_MAX_PATHS - 1) % count;
}

static bool is_mounted_path(const struct rule *path)
{
	struct route route;

	return same_host(&path->peer, &path->server) &&
	       (!path->source.any.sa_family ||
		(route_find(&route, &path->peer) && same_host(&route.source, &path->source)));
}

/*
 * Adds a rule like @path for each address in localports= that this host lacks, since the address
 * may come later. Until then, 'nfsrdma doctor' names that rule. If @request is given, this also
 * warns.
 */
static void plan_foreign_sources(struct rules *plan, struct rule *path, const struct ports *local,
				 const u32 *uses, const struct request *request)
{
	struct objection no_room;

	for (size_t i = 0; i < local->count; i++) {
		if (host_has_address(&local->all[i], NULL))
			continue;
		path->source = local->all[i];
		if (request)
			tell(request, LOG_WARNING,
			     "%s of localports= is not an address of this host",
			     format_host(&path->source).text);
		if (!uses[i] && path->source.any.sa_family == path->peer.any.sa_family)
			rules_add(plan, path, &no_room);
	}
}

/*
 * Plans the paths of @request, whose server must have its address by now. Each call plans afresh,
 * since interfaces may get their addresses late.
 */
void pairs_plan(struct rules *plan, struct request *request, bool quietly)
{
	struct rule path = request->server;
	static struct ports remote, local;
	u32 uses[MAX_PORTS] = {};
	struct objection objection;
	struct ifaddrs *host = NULL;
	size_t count, first;

	if (request->remote_by_dns && *request->server.name && !request->remote.count)
		gather_from_dns(request);
	remote = request->remote;
	local = request->local;
	/*
	 * Without remoteports=, only the mounted address is used, as nobody has vouched that the
	 * name's other addresses are the same server.
	 */
	if (!remote.count) {
		ports_add(&remote, &path.server);
		*path.name = 0;
	}
	if (getifaddrs(&host))
		host = NULL;
	add_interfaces(&local, remote.all->any.sa_family, request, host, quietly);

	count = max(remote.count, local.count);
	first = remote.count > NFSRDMA_MAX_PATHS ? first_of_this_host(remote.count) : 0;
	if (request->remote_offset >= 0)
		first = request->remote_offset;
	path.of_mount = true;
	plan->count = 0;
	for (size_t i = 0; i < count; i++) {
		path.peer = remote.all[(first + i) % remote.count];
		path.source = choose_source(&local, uses, &path.peer, host);
		if (is_mounted_path(&path) || rules_add(plan, &path, &objection))
			continue;
		if (!quietly)
			tell(request, LOG_NOTICE, "using some of the %zu ports, as %s", count,
			     objection.text);
		break;
	}
	plan_foreign_sources(plan, &path, &local, uses, quietly ? NULL : request);
	if (host)
		freeifaddrs(host);
}
