// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <unistd.h>

#include "adapter.h"

#define DEVICE "/sys/class/infiniband/%s/"

/*
 * Asks user verbs which device and port have the address @source, and for the port's RDMA MTU. It
 * only binds to the address, which sends nothing.
 */
static void ask_verbs(struct adapter *adapter, const union address *source)
{
	union address local = address_with_port(source, 0);
	struct ibv_port_attr port;
	struct rdma_cm_id *id;

	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		return;
	if (!rdma_bind_addr(id, &local.any) && id->verbs) {
		const char *name = ibv_get_device_name(id->verbs->device);

		if (!*adapter->device.text)
			adapter->device = strf("%s", name);
		if (streq(adapter->device.text, name) &&
		    !ibv_query_port(id->verbs, id->port_num, &port)) {
			adapter->port = id->port_num;
			adapter->rdma_mtu = 128 << port.active_mtu;
		}
	}
	rdma_destroy_id(id);
}

static struct strbuf find_driver(const char *device)
{
	char link[PATH_MAX], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), DEVICE "device/driver", device);
	if (readlink(link, target, sizeof(target) - 1) > 0)
		return strf("%s", basename(target));
	/* Only Soft-RoCE and soft-iWARP have the sysfs file "parent". */
	return strf("%s", *read_first_line(DEVICE "parent", device).text ? "software" : "");
}

/*
 * Reads the port's facts from sysfs. If user verbs have not named the port, it is known only on a
 * device that has just one.
 */
static void read_port(struct adapter *adapter)
{
	const char *device = adapter->device.text;

	if (!adapter->port && !*read_first_line(DEVICE "ports/2/state", device).text)
		adapter->port = 1;
	adapter->link_layer = read_first_line(DEVICE "ports/%u/link_layer", device, adapter->port);
	adapter->rate = read_first_line(DEVICE "ports/%u/rate", device, adapter->port);
}

static void read_device(struct adapter *adapter)
{
	const char *device = adapter->device.text;
	struct strbuf vendor = read_first_line(DEVICE "device/vendor", device);
	struct strbuf model = read_first_line(DEVICE "device/device", device);

	adapter->driver = find_driver(device);
	adapter->board = read_first_line(DEVICE "board_id", device);
	adapter->firmware = read_first_line(DEVICE "fw_ver", device);
	if (!*vendor.text || !*model.text)
		return;
	/* The vendor's and the model's numbers both start with "0x", which is left out. */
	adapter->pci_id = strf("%s:%s", vendor.text + 2, model.text + 2);
	adapter->iommu = read_first_line(DEVICE "device/iommu_group/type", device);
	if (!*adapter->iommu.text)
		adapter->iommu = strf("none");
}

/* Describes the adapter that has @port. */
void adapter_of_port(struct adapter *adapter, const struct rdma_port *port)
{
	*adapter = (struct adapter){
		.device = port->device,
		.port = port->number,
		.interface = port->interface,
		.interface_mtu =
			atoi(read_first_line("/sys/class/net/%s/mtu", port->interface.text).text),
	};
	read_device(adapter);
	read_port(adapter);
}

/*
 * Describes the adapter that leads to @server, which may be NULL. @device names the one that a
 * connection has used, or is empty.
 */
void adapter_find(struct adapter *adapter, const union address *server, const char *device)
{
	struct route route;

	*adapter = (struct adapter){ .device = strf("%s", device) };
	if (server && route_find(&route, server)) {
		adapter->interface = route.interface;
		adapter->interface_mtu = atoi(read_first_line("/sys/class/net/%s/mtu",
							      route.interface.text).text);
		ask_verbs(adapter, &route.source);
	}
	if (!*adapter->device.text)
		return;
	read_device(adapter);
	read_port(adapter);
}
