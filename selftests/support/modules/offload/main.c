// SPDX-License-Identifier: GPL-2.0
/*
 * rdma_offload: makes Soft-RoCE cost the processor about what an adapter does, in one guest.
 *
 *	modprobe rdma_offload device=rxe0
 *
 * Soft-RoCE still makes connections. The kernel's RC queue pairs made from then on send no
 * packets: a request is carried out as it is posted, and its completion raises a real interrupt.
 * A Send that finds no Receive waits for one, as after an RNR NAK. Every byte is moved, and the
 * time for that is counted, for the benchmark to subtract. It shows the price of neither
 * doorbells nor IOMMUs, nor contention between processors.
 *
 * Like an adapter, the device sits on the first NUMA node, and has a vector for each CPU.
 *
 * Loaded after rdma_shim, it has that one's profile and bypasses its checks. Loaded before, it
 * is the device that rdma_shim checks. The counters are in /sys/kernel/debug/rdma_offload.
 */
#include <linux/debugfs.h>

#include "offload.h"

static char *device_name;
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "Name of the rxe device to take over");

typeof(offload_driver) offload_driver;
DEFINE_SPINLOCK(offload_lock);
struct offload_counters offload_counters;

DEFINE_HASHTABLE(offload_cqs, OFFLOAD_HASH_BITS);
DEFINE_HASHTABLE(offload_qps, OFFLOAD_HASH_BITS);
DEFINE_HASHTABLE(offload_srqs, OFFLOAD_HASH_BITS);
DEFINE_HASHTABLE(offload_mrs, OFFLOAD_HASH_BITS);

static struct ib_device *device;
/* The device's node is that of its parent, which a software device lacks. */
static struct device *slot, *old_parent;
static int old_vectors;
static struct dentry *counters_file;

void offload_enter(struct hlist_head *table, struct offload_object *object, unsigned long id)
{
	__module_get(THIS_MODULE);
	object->id = id;
	spin_lock_irq(&offload_lock);
	hlist_add_head(&object->node, &table[hash_long(id, OFFLOAD_HASH_BITS)]);
	spin_unlock_irq(&offload_lock);
}

/* Returns the object, if it is one of ours, for offload_free(). */
void *offload_take(struct hlist_head *table, unsigned long id)
{
	struct offload_object *object;

	spin_lock_irq(&offload_lock);
	object = offload_find(table, id);
	if (object)
		hlist_del(&object->node);
	spin_unlock_irq(&offload_lock);
	return object;
}

void offload_free(void *object)
{
	if (object) {
		kvfree(object);
		module_put(THIS_MODULE);
	}
}

static const struct ib_device_ops offload_ops = {
	.poll_cq	= offload_poll_cq,
	.req_notify_cq	= offload_req_notify_cq,
	.destroy_cq	= offload_destroy_cq,
	.create_srq	= offload_create_srq,
	.destroy_srq	= offload_destroy_srq,
	.create_qp	= offload_create_qp,
	.modify_qp	= offload_modify_qp,
	.destroy_qp	= offload_destroy_qp,
	.post_send	= offload_post_send,
	.post_recv	= offload_post_recv,
	.post_srq_recv	= offload_post_srq_recv,
	.alloc_mr	= offload_alloc_mr,
	.dereg_mr	= offload_dereg_mr,
	.map_mr_sg	= offload_map_mr_sg,
};

static void install_ops(struct ib_device_ops *ops, const struct ib_device_ops *from)
{
	WRITE_ONCE(ops->poll_cq, from->poll_cq);
	WRITE_ONCE(ops->req_notify_cq, from->req_notify_cq);
	WRITE_ONCE(ops->destroy_cq, from->destroy_cq);
	WRITE_ONCE(ops->create_srq, from->create_srq);
	WRITE_ONCE(ops->destroy_srq, from->destroy_srq);
	WRITE_ONCE(ops->create_qp, from->create_qp);
	WRITE_ONCE(ops->modify_qp, from->modify_qp);
	WRITE_ONCE(ops->destroy_qp, from->destroy_qp);
	WRITE_ONCE(ops->post_send, from->post_send);
	WRITE_ONCE(ops->post_recv, from->post_recv);
	WRITE_ONCE(ops->post_srq_recv, from->post_srq_recv);
	WRITE_ONCE(ops->alloc_mr, from->alloc_mr);
	WRITE_ONCE(ops->dereg_mr, from->dereg_mr);
	WRITE_ONCE(ops->map_mr_sg, from->map_mr_sg);
}

static int counters_show(struct seq_file *file, void *unused)
{
	struct offload_counters now;

	spin_lock_irq(&offload_lock);
	now = offload_counters;
	spin_unlock_irq(&offload_lock);
	seq_printf(file, "copy_ns=%llu\ndoorbells=%llu\ninterrupts=%llu\nrequests=%llu\n",
		   now.copy_ns, now.doorbells, now.interrupts, now.requests);
	seq_printf(file, "sges=%llu\ncompletions=%llu\nregistrations=%llu\nrnr_waits=%llu\n",
		   now.sges, now.completions, now.registrations, now.rnr_waits);
	seq_printf(file, "polling_ns=%llu\n", now.polling_ns);
	offload_stages_show(file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(counters);

static int take_over(struct ib_device *candidate)
{
	if (device || !device_name || strcmp(dev_name(&candidate->dev), device_name))
		return -EOPNOTSUPP;
	device = candidate;
	/* Only its memory is kept, so that it can still be deleted. */
	get_device(&device->dev);
	offload_driver = device->ops;
	install_ops(&device->ops, &offload_ops);
	old_vectors = device->num_comp_vectors;
	device->num_comp_vectors = num_online_cpus();
	old_parent = device->dev.parent;
	if (num_online_nodes() > 1)
		device->dev.parent = slot;
	return 0;
}

static int __init offload_init(void)
{
	struct ib_client client = { .name = KBUILD_MODNAME, .add = take_over };
	int err;

	slot = root_device_register(KBUILD_MODNAME);
	if (IS_ERR(slot))
		return PTR_ERR(slot);
	set_dev_node(slot, 0);
	err = offload_stages_init();
	if (err)
		goto free_slot;
	err = ib_register_client(&client);
	if (err)
		goto exit_stages;
	ib_unregister_client(&client);
	if (!device) {
		pr_err("rdma_offload: name an rxe device, as in device=rxe0\n");
		err = -ENODEV;
		goto exit_stages;
	}
	counters_file = debugfs_create_file(KBUILD_MODNAME, 0400, NULL, NULL, &counters_fops);
	return 0;

exit_stages:
	offload_stages_exit();
free_slot:
	root_device_unregister(slot);
	return err;
}

static void __exit offload_exit(void)
{
	debugfs_remove(counters_file);
	install_ops(&device->ops, &offload_driver);
	device->num_comp_vectors = old_vectors;
	device->dev.parent = old_parent;
	put_device(&device->dev);
	offload_stages_exit();
	root_device_unregister(slot);
	/* Management traffic may still be passing through our post and poll calls. */
	synchronize_rcu_tasks();
}

module_init(offload_init);
module_exit(offload_exit);
MODULE_DESCRIPTION("Soft-RoCE at about an adapter's cost, for benchmarks and tests");
MODULE_LICENSE("GPL");
