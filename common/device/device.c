// SPDX-License-Identifier: GPL-2.0
/* Which devices exist, and who must hear when a port goes down or a device is removed. */
#include <linux/if_vlan.h>
#include <rdma/ib_cache.h>

#include "device.h"

struct nfsrdma_device {
	struct list_head node;
	struct ib_device *ib;
	struct ib_event_handler events;
	struct list_head users;
};

/* For a connection's works and its teardown. Writeback may wait for it, so it awaits no peer. */
struct workqueue_struct *nfsrdma_workqueue;

/* Guards the list, and each device's users. */
static DEFINE_SPINLOCK(devices_lock);
static LIST_HEAD(devices);
static DECLARE_WAIT_QUEUE_HEAD(user_detached);

/* The RDMA core passes a device's events on from a work, so this runs in process context. */
static void device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct nfsrdma_device *device = container_of(handler, struct nfsrdma_device, events);
	struct nfsrdma_device_user *user;

	if (event->event != IB_EVENT_PORT_ERR && event->event != IB_EVENT_PORT_ACTIVE)
		return;
	spin_lock(&devices_lock);
	list_for_each_entry(user, &device->users, node)
		if (user->port == event->element.port_num)
			user->port_changed(user, event->event == IB_EVENT_PORT_ERR);
	spin_unlock(&devices_lock);
}

static int add_device(struct ib_device *ib)
{
	/* The RDMA core never repeats a failed add, which would leave the device unusable. */
	struct nfsrdma_device *device = kzalloc(sizeof(*device), GFP_KERNEL | __GFP_NOFAIL);

	device->ib = ib;
	INIT_LIST_HEAD(&device->users);
	ib_set_client_data(ib, &nfsrdma_ib_client, device);
	INIT_IB_EVENT_HANDLER(&device->events, ib, device_event);
	ib_register_event_handler(&device->events);

	spin_lock(&devices_lock);
	list_add(&device->node, &devices);
	spin_unlock(&devices_lock);
	return 0;
}

/* No teardown waits for a peer, for nfsd or for an RPC task, so neither does this. */
static void remove_device(struct ib_device *ib, void *data)
{
	struct nfsrdma_device *device = data;
	struct nfsrdma_device_user *user;

	ib_unregister_event_handler(&device->events);
	spin_lock(&devices_lock);
	list_del(&device->node);
	list_for_each_entry(user, &device->users, node)
		user->removing(user);
	wait_event_cmd(user_detached, list_empty(&device->users), spin_unlock(&devices_lock),
		       spin_lock(&devices_lock));
	spin_unlock(&devices_lock);
	kfree(device);
}

struct ib_client nfsrdma_ib_client = {
	.name = "nfsrdma",
	.add = add_device,
	.remove = remove_device,
};

bool nfsrdma_any_device(void)
{
	return !list_empty(&devices);
}

static bool has_gid(struct ib_device *ib, struct net_device *netdev, const struct in6_addr *address,
		    enum ib_gid_type type)
{
	const struct ib_gid_attr *gid = rdma_find_gid(ib, (void *)address, type, netdev);

	if (!IS_ERR(gid))
		rdma_put_gid_attr(gid);
	return !IS_ERR(gid);
}

/* An iWARP port has no GID for each address, but its driver names its interface. */
static bool is_iwarp(struct net_device *netdev)
{
	struct net_device *port = is_vlan_dev(netdev) ? vlan_dev_real_dev(netdev) : netdev;
	struct ib_device *ib = ib_device_get_by_netdev(port, RDMA_DRIVER_UNKNOWN);
	bool found = ib && rdma_protocol_iwarp(ib, rdma_start_port(ib));

	if (ib)
		ib_device_put(ib);
	return found;
}

/* Whether RDMA can use @address, which is one of @netdev's. Does not sleep. */
bool nfsrdma_address_has_device(struct net_device *netdev, const struct in6_addr *address)
{
	bool found = netdev->type == ARPHRD_INFINIBAND || is_iwarp(netdev);
	struct nfsrdma_device *device;

	spin_lock(&devices_lock);
	list_for_each_entry(device, &devices, node)
		found = found || has_gid(device->ib, netdev, address, IB_GID_TYPE_ROCE_UDP_ENCAP) ||
			has_gid(device->ib, netdev, address, IB_GID_TYPE_ROCE);
	spin_unlock(&devices_lock);
	return found;
}

/* Returns false if @ib is on its way out. */
bool nfsrdma_device_attach(struct ib_device *ib, struct nfsrdma_device_user *user)
{
	struct nfsrdma_device *device;

	spin_lock(&devices_lock);
	list_for_each_entry(device, &devices, node) {
		if (device->ib == ib) {
			list_add(&user->node, &device->users);
			user->attached = true;
		}
	}
	spin_unlock(&devices_lock);
	return user->attached;
}

void nfsrdma_device_detach(struct nfsrdma_device_user *user)
{
	if (!user->attached)
		return;
	spin_lock(&devices_lock);
	list_del(&user->node);
	spin_unlock(&devices_lock);
	wake_up_all(&user_detached);
}
