// SPDX-License-Identifier: GPL-2.0
#include <ifaddrs.h>
#include <net/if.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

#include "host_fault.h"
#include "kernel/gsi.h"
#include "util/text.h"

#define ROCE_UDP_PORT 4791

const struct nfsrdma_explanation gsi_failed = {
	"gsi_failed", "this host's management queue pair is in error, so no connection can be made",
	"make a Soft-RoCE link anew, or reload an adapter's driver"
};

const struct nfsrdma_explanation soft_roce_elsewhere = {
	"other_namespace", "Soft-RoCE does not work in this network namespace",
	"mount on the host and pass the folder in, or use the host's network"
};

const struct nfsrdma_explanation port_elsewhere = {
	"other_namespace", "no address of this network namespace is on the RDMA port",
	"mount on the host and pass the folder in, use the host's network, "
	"or give this namespace an interface of the adapter"
};

/*
 * Returns whether this process is in the host's own network namespace, by looking for a sysctl that
 * only that namespace has. Comparing with process 1 would not do, as that may be a container's.
 */
bool in_first_namespace(void)
{
	return access("/proc/sys/net/core", F_OK) ||
	       !access("/proc/sys/net/core/netdev_max_backlog", F_OK);
}

/*
 * Returns whether @device is Soft-RoCE. Only software devices have the sysfs file "parent", and the
 * other software device, soft-iWARP, has the type RNIC.
 */
bool is_soft_roce(const char *device)
{
	return *read_first_line("/sys/class/infiniband/%s/parent", device).text &&
	       !strstr(read_first_line("/sys/class/infiniband/%s/node_type", device).text, "RNIC");
}

/*
 * Returns whether Soft-RoCE's UDP socket is missing from this namespace. Older kernels open it only
 * in the host's.
 */
static bool lacks_roce_socket(void)
{
	FILE *sockets = fopen("/proc/net/udp", "re");
	unsigned int port = 0;
	char line[BUFSIZ];

	if (!sockets)
		return false;
	while (port != ROCE_UDP_PORT && fgets(line, sizeof(line), sockets))
		sscanf(line, "%*u: %*x:%x", &port);
	fclose(sockets);
	return port != ROCE_UDP_PORT;
}

/*
 * Returns whether @address may belong to that port. Binding to it finds its port and sends nothing.
 * Without user verbs, the answer is always yes.
 */
static bool may_be_on_port(struct sockaddr *address, const char *device, u32 port)
{
	struct rdma_cm_id *id;
	bool is_on_it;

	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		return true;
	is_on_it = !rdma_bind_addr(id, address) && id->verbs && id->port_num == port &&
		   streq(ibv_get_device_name(id->verbs->device), device);
	rdma_destroy_id(id);
	return is_on_it;
}

static bool is_ip(const struct sockaddr *address)
{
	return address && (address->sa_family == AF_INET || address->sa_family == AF_INET6);
}

static bool lacks_address_on(const char *device, u32 port)
{
	struct ifaddrs *list;
	bool found = false;

	if (getifaddrs(&list))
		return false;
	for (const struct ifaddrs *each = list; each && !found; each = each->ifa_next)
		found = is_ip(each->ifa_addr) && !(each->ifa_flags & IFF_LOOPBACK) &&
			may_be_on_port(each->ifa_addr, device, port);
	freeifaddrs(list);
	return !found;
}

/*
 * Returns what keeps this host from using that port, or NULL. A namespace may be unable to use a
 * device although it sees it, as by default each sees all.
 */
const struct nfsrdma_explanation *find_host_fault(const char *device, u32 port)
{
	if (!in_first_namespace()) {
		if (is_soft_roce(device) && lacks_roce_socket())
			return &soft_roce_elsewhere;
		if (lacks_address_on(device, port))
			return &port_elsewhere;
	}
	return gsi_has_failed(device, port) ? &gsi_failed : NULL;
}
