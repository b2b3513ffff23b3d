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
	struct work_struct speeds_work;
	u32 speeds[];		/* Each port had this many Mbit/s when it last came up. */
};

/* This lock guards the list of devices, and each device's list of users. */
static DEFINE_SPINLOCK(devices_lock);
static LIST_HEAD(devices);
static DECLARE_WAIT_QUEUE_HEAD(user_detached);

/*
 * Asks the driver for its ports' speeds. It may take the RTNL lock to answer, so this is a work
 * that no connection waits for.
 */
static void read_speeds(struct work_struct *work)
{
	struct nfsrdma_device *device = container_of(work, struct nfsrdma_device, speeds_work);
	u32 port;

	rdma_for_each_port(device->ib, port)
		WRITE_ONCE(device->speeds[port], nfsrdma_port_speed(device->ib, port));
}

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
	if (event->event == IB_EVENT_PORT_ACTIVE)
		schedule_work(&device->speeds_work);
}

static int add_device(struct ib_device *ib)
{
	/*
	 * This allocation must not fail. The RDMA core never repeats a failed add, which would
	 * leave the device unusable.
	 */
	struct nfsrdma_device *device = kzalloc(struct_size(device, speeds, rdma_end_port(ib) + 1),
						GFP_KERNEL | __GFP_NOFAIL);

	device->ib = ib;
	INIT_WORK(&device->speeds_work, read_speeds);
	read_speeds(&device->speeds_work);
	INIT_LIST_HEAD(&device->users);
	ib_set_client_data(ib, &nfsrdma_ib_client, device);
	INIT_IB_EVENT_HANDLER(&device->events, ib, device_event);
	ib_register_event_handler(&device->events);

	spin_lock(&devices_lock);
	list_add(&device->node, &devices);
	spin_unlock(&devices_lock);
	return 0;
}

/*
 * Fails the device's connections, and waits for their teardown. That never waits for a peer, for
 * nfsd or for an RPC task.
 */
static void remove_device(struct ib_device *ib, void *data)
{
	struct nfsrdma_device *device = data;
	struct nfsrdma_device_user *user;

	ib_unregister_event_handler(&device->events);
	cancel_work_sync(&device->speeds_work);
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

/* Returns the port of @ib that has the GID, or zero. */
static u32 port_of_gid(struct ib_device *ib, const void *gid, enum ib_gid_type type,
		       struct net_device *netdev)
{
	const struct ib_gid_attr *attr = rdma_find_gid(ib, gid, type, netdev);
	u32 port;

	if (IS_ERR(attr))
		return 0;
	port = attr->port_num;
	rdma_put_gid_attr(attr);
	return port;
}

/* An iWARP port has no GID for each address, but its driver names its interface. */
static u32 iwarp_port(struct ib_device *ib, struct net_device *netdev)
{
	struct net_device *real = is_vlan_dev(netdev) ? vlan_dev_real_dev(netdev) : netdev;
	struct ib_device *owner = ib_device_get_by_netdev(real, RDMA_DRIVER_UNKNOWN);

	if (owner)
		ib_device_put(owner);
	return owner == ib ? rdma_start_port(ib) : 0;
}

/* Returns the port of @ib that can use @address, or zero. */
static u32 port_of_address(struct ib_device *ib, struct net_device *netdev,
			   const struct in6_addr *address)
{
	/*
	 * An IPoIB interface's hardware address is a queue pair's number, and then the port's GID.
	 */
	if (netdev->type == ARPHRD_INFINIBAND)
		return port_of_gid(ib, netdev->dev_addr + sizeof(__be32), IB_GID_TYPE_IB, NULL);
	if (rdma_protocol_iwarp(ib, rdma_start_port(ib)))
		return iwarp_port(ib, netdev);
	return port_of_gid(ib, address, IB_GID_TYPE_ROCE_UDP_ENCAP, netdev) ?:
	       port_of_gid(ib, address, IB_GID_TYPE_ROCE, netdev);
}

/* Whether RDMA can use @address, which is one of @netdev's. Sets *@speed if so. Does not sleep. */
bool nfsrdma_address_has_port(struct net_device *netdev, const struct in6_addr *address, u32 *speed)
{
	struct nfsrdma_device *device;
	u32 port = 0;

	spin_lock(&devices_lock);
	list_for_each_entry(device, &devices, node) {
		port = port_of_address(device->ib, netdev, address);
		if (port) {
			*speed = READ_ONCE(device->speeds[port]);
			break;
		}
	}
	spin_unlock(&devices_lock);
	return port || netdev->type == ARPHRD_INFINIBAND;
}

/* Registers @user with the device. Returns false if @ib is being removed. */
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
