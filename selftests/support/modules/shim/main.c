// SPDX-License-Identifier: GPL-2.0
/*
 * rdma_shim: makes a software RDMA device as small, strict and unreliable as
 * a test needs, without a hook in the code under test.
 *
 *	modprobe rdma_shim device=rxe0 [bounce=1] [srq=1]
 *
 * It replaces the named device's attributes and some of its operations, again
 * if the device is deleted and comes back, and restores them at unload. It
 * watches the kernel's RC queue pairs, CQs and fast-registration MRs created
 * from then on, and cannot be unloaded while any of them exists. Objects that
 * belong to user space pass through. dma.c describes the bounce parameter,
 * and limits.c the other.
 *
 * The controls are in /sys/kernel/debug/rdma_shim/. Each write is one line of
 * NAME=NUMBER words and replaces the previous one, so an empty line resets.
 *
 *	profile		makes it pass for a real adapter	profiles.c
 *	limits		shrinks the device			limits.c
 *	counters	counts requests and completions		records.c
 *	violations	what a real adapter would punish	records.c
 *	queue_pairs	sizes, peak use and settings of each	queues.c
 *	faults		makes calls fail			faults.c
 *	strikes		error events from hard-irq context	events.c
 */
#include <linux/debugfs.h>

#include "shim.h"

#define MAX_CONTROL_LINE 512

static char *device_name;
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "Name of the rxe or siw device to wrap");

typeof(shim_driver) shim_driver;
DEFINE_SPINLOCK(shim_lock);

static struct ib_device *wrapped;
static struct dentry *directory;

static const struct ib_device_ops shim_ops = {
	.alloc_pd	= shim_alloc_pd,
	/* The type of its last argument depends on the kernel. */
	.create_cq	= (typeof(shim_ops.create_cq))shim_create_cq,
	.destroy_cq	= shim_destroy_cq,
	.create_srq	= shim_create_srq,
	.create_qp	= shim_create_qp,
	.modify_qp	= shim_modify_qp,
	.destroy_qp	= shim_destroy_qp,
	.iw_connect	= shim_iw_connect,
	.iw_accept	= shim_iw_accept,
	.iw_create_listen = shim_iw_create_listen,
	.iw_destroy_listen = shim_iw_destroy_listen,
	.get_link_layer	= shim_get_link_layer,
	.alloc_mr	= shim_alloc_mr,
	.dereg_mr	= shim_dereg_mr,
	.map_mr_sg	= shim_map_mr_sg,
	.post_send	= shim_post_send,
	.post_recv	= shim_post_recv,
	.post_srq_recv	= shim_post_srq_recv,
	.poll_cq	= shim_poll_cq,
};

static void install_ops(struct ib_device_ops *ops, const struct ib_device_ops *from)
{
	WRITE_ONCE(ops->alloc_pd, from->alloc_pd);
	WRITE_ONCE(ops->create_cq, from->create_cq);
	WRITE_ONCE(ops->destroy_cq, from->destroy_cq);
	WRITE_ONCE(ops->create_srq, from->create_srq);
	WRITE_ONCE(ops->create_qp, from->create_qp);
	WRITE_ONCE(ops->modify_qp, from->modify_qp);
	WRITE_ONCE(ops->destroy_qp, from->destroy_qp);
	WRITE_ONCE(ops->alloc_mr, from->alloc_mr);
	WRITE_ONCE(ops->dereg_mr, from->dereg_mr);
	WRITE_ONCE(ops->map_mr_sg, from->map_mr_sg);
	WRITE_ONCE(ops->post_send, from->post_send);
	WRITE_ONCE(ops->post_recv, from->post_recv);
	WRITE_ONCE(ops->post_srq_recv, from->post_srq_recv);
	WRITE_ONCE(ops->poll_cq, from->poll_cq);
	WRITE_ONCE(ops->get_link_layer, from->get_link_layer);
	if (ops->iw_connect) {
		WRITE_ONCE(ops->iw_connect, from->iw_connect);
		WRITE_ONCE(ops->iw_accept, from->iw_accept);
		WRITE_ONCE(ops->iw_create_listen, from->iw_create_listen);
		WRITE_ONCE(ops->iw_destroy_listen, from->iw_destroy_listen);
	}
}

static void unwrap_device(void)
{
	if (!wrapped)
		return;
	install_ops(&wrapped->ops, &shim_driver);
	shim_dma_detach(wrapped);
	shim_limits_detach();
	put_device(&wrapped->dev);
	wrapped = NULL;
}

/*
 * There is no remove callback: other clients may release their objects after
 * it, and those calls must still reach us. We keep the dead device's memory
 * until its successor appears or we unload.
 */
static int wrap_device(struct ib_device *device)
{
	if (strcmp(dev_name(&device->dev), device_name))
		return -EOPNOTSUPP;
	if (device->ops.driver_id != RDMA_DRIVER_RXE && device->ops.driver_id != RDMA_DRIVER_SIW)
		return -EOPNOTSUPP;

	unwrap_device();
	get_device(&device->dev);
	wrapped = device;
	shim_driver = device->ops;
	shim_limits_attach(device);
	shim_dma_attach(device);
	install_ops(&device->ops, &shim_ops);
	return 0;
}

static struct ib_client client = {
	.name	= KBUILD_MODNAME,
	.add	= wrap_device,
};

static int parse_word(char *word, const struct shim_setting *settings, size_t count)
{
	const char *name = strsep(&word, "=");
	size_t i;

	for (i = 0; word && i < count; i++)
		if (!strcmp(name, settings[i].name))
			return kstrtou32(word, 0, settings[i].value);
	return -EINVAL;
}

int shim_parse(char *words, const struct shim_setting *settings, size_t count)
{
	char *word;
	int err = 0;

	while (!err && (word = strsep(&words, " ")))
		if (*word)
			err = parse_word(word, settings, count);
	return err;
}

struct control {
	const char *name;
	int (*show)(struct seq_file *file, void *unused);
	int (*store)(char *words);
};

static struct control controls[] = {
	{ "profile", shim_profile_show, shim_profile_store },
	{ "limits", shim_limits_show, shim_limits_store },
	{ "counters", shim_counters_show, shim_counters_store },
	{ "violations", shim_violations_show },
	{ "queue_pairs", shim_queue_pairs_show },
	{ "faults", shim_faults_show, shim_faults_store },
	{ "strikes", shim_strikes_show, shim_strikes_store },
};

static int control_show(struct seq_file *file, void *unused)
{
	const struct control *control = file->private;
	int err;

	spin_lock_irq(&shim_lock);
	err = control->show(file, unused);
	spin_unlock_irq(&shim_lock);
	return err;
}

static ssize_t control_write(struct file *file, const char __user *text, size_t length, loff_t *pos)
{
	const struct control *control = file_inode(file)->i_private;
	char *line;
	int err;

	if (!control->store || length > MAX_CONTROL_LINE)
		return -EINVAL;
	line = memdup_user_nul(text, length);
	if (IS_ERR(line))
		return PTR_ERR(line);

	spin_lock_irq(&shim_lock);
	err = control->store(strim(line));
	spin_unlock_irq(&shim_lock);
	kfree(line);
	return err ?: length;
}

static int control_open(struct inode *inode, struct file *file)
{
	return single_open(file, control_show, inode->i_private);
}

static const struct file_operations control_fops = {
	.owner		= THIS_MODULE,
	.open		= control_open,
	.read		= seq_read,
	.write		= control_write,
	.llseek		= seq_lseek,
	.release	= single_release,
};

static int __init shim_init(void)
{
	size_t i;
	int err;

	if (!device_name) {
		pr_err("rdma_shim: name the device to wrap, as in device=rxe0\n");
		return -EINVAL;
	}
	shim_events_init();
	err = ib_register_client(&client);
	if (err)
		return err;
	if (!wrapped) {
		pr_err("rdma_shim: no rxe or siw device has that name\n");
		ib_unregister_client(&client);
		return -ENODEV;
	}

	register_module_notifier(&shim_module_notifier);
	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (i = 0; i < ARRAY_SIZE(controls); i++)
		debugfs_create_file(controls[i].name, controls[i].store ? 0600 : 0400, directory,
				    &controls[i], &control_fops);
	return 0;
}

static void __exit shim_exit(void)
{
	debugfs_remove_recursive(directory);
	unregister_module_notifier(&shim_module_notifier);
	ib_unregister_client(&client);
	unwrap_device();
	shim_events_exit();
	/* Management traffic may still be passing through our post and poll calls. */
	synchronize_rcu_tasks();
}

module_init(shim_init);
module_exit(shim_exit);
MODULE_DESCRIPTION("Test aid that shrinks, checks and breaks a software RDMA device");
MODULE_LICENSE("GPL");
