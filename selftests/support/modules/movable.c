// SPDX-License-Identifier: GPL-2.0
/*
 *	modprobe movable
 *
 * The RDMA core moves a device to another network namespace only if its driver can take the device
 * away from programs, as the drivers of adapters can. While this module is loaded, a software
 * device claims that too. No program may have the device open when it moves.
 */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static void disassociate_nothing(struct ib_ucontext *context)
{
}

static int add_device(struct ib_device *device)
{
	if (!device->ops.disassociate_ucontext)
		device->ops.disassociate_ucontext = disassociate_nothing;
	return 0;
}

static void remove_device(struct ib_device *device, void *data)
{
	if (device->ops.disassociate_ucontext == disassociate_nothing)
		device->ops.disassociate_ucontext = NULL;
}

static struct ib_client client = {
	.name = "movable",
	.add = add_device,
	.remove = remove_device,
};

static int __init movable_init(void)
{
	return ib_register_client(&client);
}

static void __exit movable_exit(void)
{
	ib_unregister_client(&client);
}

module_init(movable_init);
module_exit(movable_exit);

MODULE_DESCRIPTION("nfsrdma selftests: software devices that can change their network namespace");
MODULE_LICENSE("GPL");
