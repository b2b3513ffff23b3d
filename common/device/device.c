// SPDX-License-Identifier: GPL-2.0
/* Which devices exist, and who must let go when one is removed. */
#include "device.h"

struct nfsrdma_device {
	struct list_head node;
	struct ib_device *ib;
	struct list_head users;
};

/* For a connection's works and its teardown. Writeback may wait for it, so it awaits no peer. */
struct workqueue_struct *nfsrdma_workqueue;

/* Guards the list, and each device's users. */
static DEFINE_SPINLOCK(devices_lock);
static LIST_HEAD(devices);
static unsigned long arrivals;
static DECLARE_WAIT_QUEUE_HEAD(device_arrived);
static DECLARE_WAIT_QUEUE_HEAD(user_detached);

static int add_device(struct ib_device *ib)
{
	/* The RDMA core never repeats a failed add, which would leave the device unusable. */
	struct nfsrdma_device *device = kzalloc(sizeof(*device), GFP_KERNEL | __GFP_NOFAIL);

	device->ib = ib;
	INIT_LIST_HEAD(&device->users);
	ib_set_client_data(ib, &nfsrdma_ib_client, device);

	spin_lock(&devices_lock);
	list_add(&device->node, &devices);
	WRITE_ONCE(arrivals, arrivals + 1);
	spin_unlock(&devices_lock);
	wake_up_all(&device_arrived);
	return 0;
}

/* No teardown waits for a peer, for nfsd or for an RPC task, so neither does this. */
static void remove_device(struct ib_device *ib, void *data)
{
	struct nfsrdma_device *device = data;
	struct nfsrdma_device_user *user;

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

/**
 * nfsrdma_wait_for_device - sleep between attempts to connect
 * @timeout: in jiffies
 *
 * Context: Process. Sleeps.
 * Return: true, and early, if an RDMA device appears meanwhile.
 */
bool nfsrdma_wait_for_device(unsigned long timeout)
{
	unsigned long before = READ_ONCE(arrivals);

	return wait_event_idle_timeout(device_arrived, READ_ONCE(arrivals) != before, timeout);
}
EXPORT_SYMBOL_GPL(nfsrdma_wait_for_device);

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
