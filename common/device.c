// SPDX-License-Identifier: GPL-2.0
/* Which devices exist, what they can do, and which connections must end when one goes. */
#include "core.h"

struct nfsrdma_device {
	struct list_head node;
	struct ib_device *ib;
	struct list_head conns;
};

/* Guards the list, and each device's connections. */
static DEFINE_SPINLOCK(devices_lock);
static LIST_HEAD(devices);
static unsigned long arrivals;
static DECLARE_WAIT_QUEUE_HEAD(device_arrived);
static DECLARE_WAIT_QUEUE_HEAD(conn_detached);

static struct ib_client client;

static int add_device(struct ib_device *ib)
{
	/* Nothing would try again, and the device would stay unusable without a word. */
	struct nfsrdma_device *device = kzalloc(sizeof(*device), GFP_KERNEL | __GFP_NOFAIL);

	device->ib = ib;
	INIT_LIST_HEAD(&device->conns);
	ib_set_client_data(ib, &client, device);

	spin_lock(&devices_lock);
	list_add(&device->node, &devices);
	WRITE_ONCE(arrivals, arrivals + 1);
	spin_unlock(&devices_lock);
	wake_up_all(&device_arrived);
	return 0;
}

static bool is_unused(struct nfsrdma_device *device)
{
	bool unused;

	spin_lock(&devices_lock);
	unused = list_empty(&device->conns);
	spin_unlock(&devices_lock);
	return unused;
}

/* No teardown waits for a peer, for nfsd or for an RPC task, so neither does this. */
static void remove_device(struct ib_device *ib, void *data)
{
	struct nfsrdma_device *device = data;
	struct nfsrdma_conn *conn;

	spin_lock(&devices_lock);
	list_del(&device->node);
	list_for_each_entry(conn, &device->conns, device_node)
		nfsrdma_conn_fail(conn, NFSRDMA_DEVICE_REMOVED);
	spin_unlock(&devices_lock);

	wait_event(conn_detached, is_unused(device));
	kfree(device);
}

static struct ib_client client = {
	.name = "nfsrdma",
	.add = add_device,
	.remove = remove_device,
};

int nfsrdma_devices_init(void)
{
	return ib_register_client(&client);
}

void nfsrdma_devices_exit(void)
{
	ib_unregister_client(&client);
}

bool nfsrdma_any_device(void)
{
	return !list_empty(&devices);
}

/* Sleeps for @timeout jiffies. Returns true, early, if a device appears. */
bool nfsrdma_wait_for_device(unsigned long timeout)
{
	unsigned long before = READ_ONCE(arrivals);

	return wait_event_idle_timeout(device_arrived, READ_ONCE(arrivals) != before, timeout);
}
EXPORT_SYMBOL_GPL(nfsrdma_wait_for_device);

static struct nfsrdma_device_limits read_limits(struct rdma_cm_id *id)
{
	const struct ib_device_attr *attr = &id->device->attrs;
	enum rdma_driver_id driver = id->device->ops.driver_id;
	bool registers = attr->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS;

	return (struct nfsrdma_device_limits){
		.queue_depth = max(attr->max_qp_wr, 0),
		.cq_depth = max(attr->max_cqe, 0),
		.send_sges = max(attr->max_send_sge, 0),
		.read_sges = max(attr->max_sge_rd, 0),
		.recv_sges = max(attr->max_recv_sge, 0),
		.ird = max(attr->max_qp_rd_atom, 0),
		.ord = max(attr->max_qp_init_rd_atom, 0),
		.mr_pages = registers ? attr->max_fast_reg_page_list_len : 0,
		.iwarp = rdma_protocol_iwarp(id->device, id->port_num),
		.software = driver == RDMA_DRIVER_RXE || driver == RDMA_DRIVER_SIW,
	};
}

/* Ties @conn to the device of its id. Returns false if that one is on its way out. */
bool nfsrdma_device_attach(struct nfsrdma_conn *conn)
{
	struct nfsrdma_device *device;

	spin_lock(&devices_lock);
	list_for_each_entry(device, &devices, node) {
		if (device->ib == conn->id->device) {
			list_add(&conn->device_node, &device->conns);
			conn->device = device;
			break;
		}
	}
	spin_unlock(&devices_lock);
	if (!conn->device)
		return false;

	conn->ib = conn->id->device;
	conn->limits = read_limits(conn->id);
	conn->local = conn->id->route.addr.src_addr;
	strscpy(conn->device_name, dev_name(&conn->ib->dev), sizeof(conn->device_name));
	return true;
}

void nfsrdma_device_detach(struct nfsrdma_conn *conn)
{
	if (!conn->device)
		return;
	spin_lock(&devices_lock);
	list_del(&conn->device_node);
	spin_unlock(&devices_lock);
	wake_up_all(&conn_detached);
}
