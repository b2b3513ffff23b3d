// SPDX-License-Identifier: GPL-2.0
/*
 * rxe_swiotlb: sends the DMA of each RDMA device that is added from now on through the kernel's
 * own DMA layer. With swiotlb=force, that is how an adapter works in a confidential VM.
 *
 * Soft-RoCE takes a DMA address for a pointer. So the device gets a parent on whose bus each
 * physical address appears at its place in the kernel's linear map. It needs that before the
 * management layer maps its Receives, and keeps this module loaded until it is deleted.
 *
 * With pci=1 that parent looks like a PCI device, whose function is the last digit of the name.
 *
 * A write of N to the parameter "squeeze" takes all that is free of the bounce pool, and all that
 * becomes free, for N milliseconds, as a burst of disk I/O might.
 */
#include <linux/delay.h>
#include <linux/dma-direct.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/platform_device.h>
#include <linux/swiotlb.h>
#include <rdma/ib_verbs.h>

#define MOST_SQUEEZE_MS 60000
#define SLOT_SIZE (1 << IO_TLB_SHIFT)

static struct platform_device *parent;
static struct bus_dma_region regions[2];
static struct pci_dev functions[8];

static bool pci;
module_param(pci, bool, 0444);
MODULE_PARM_DESC(pci, "Give each device a PCI parent of its own");

static struct device *parent_of(struct ib_device *device)
{
	unsigned int digit = device->name[strlen(device->name) - 1] - '0';

	return pci ? &functions[digit % ARRAY_SIZE(functions)].dev : &parent->dev;
}

/* Only the DMA layer and a provider of GPU memory ever see these, so they need no registering. */
static void init_functions(void)
{
	for (int i = 0; IS_ENABLED(CONFIG_PCI) && i < ARRAY_SIZE(functions); i++) {
		functions[i].bus = pci_find_bus(0, 0);
		functions[i].devfn = PCI_DEVFN(30, i);
		functions[i].dev.init_name = KBUILD_MODNAME;
		functions[i].dev.bus = &pci_bus_type;
		functions[i].dev.dma_mask = parent->dev.dma_mask;
		functions[i].dev.dma_parms = parent->dev.dma_parms;
		functions[i].dev.dma_range_map = regions;
	}
}

static int adopt(struct kprobe *probe, struct pt_regs *regs)
{
	struct ib_device *device = (void *)regs_get_kernel_argument(regs, 0);

	if (device->ops.driver_id == RDMA_DRIVER_RXE) {
		device->dma_device = parent_of(device);
		__module_get(THIS_MODULE);
	}
	return 0;
}

static int forget(struct kprobe *probe, struct pt_regs *regs)
{
	struct ib_device *device = (void *)regs_get_kernel_argument(regs, 0);

	if (device->dma_device && device->dma_device == parent_of(device))
		module_put(THIS_MODULE);
	return 0;
}

static struct kprobe arrival = { .symbol_name = "ib_mad_init_device", .pre_handler = adopt };
static struct kprobe departure = { .symbol_name = "rxe_dealloc", .pre_handler = forget };
static struct kprobe *probes[] = { &arrival, &departure };

static int squeeze(const char *text, const struct kernel_param *param)
{
	unsigned long most = parent ? parent->dev.dma_io_tlb_mem->nslabs : 0, count = 0, end;
	void *source = kzalloc(SLOT_SIZE, GFP_KERNEL);
	dma_addr_t *taken = kvcalloc(most, sizeof(*taken), GFP_KERNEL);
	unsigned int ms;
	int err = kstrtouint(text, 0, &ms);

	if (!err && (ms > MOST_SQUEEZE_MS || !most || !source || !taken))
		err = -EINVAL;
	for (end = jiffies + msecs_to_jiffies(err ? 0 : ms); time_before(jiffies, end); msleep(1))
		while (count < most) {
			taken[count] = dma_map_single_attrs(&parent->dev, source, SLOT_SIZE,
							    DMA_TO_DEVICE, DMA_ATTR_NO_WARN);
			if (dma_mapping_error(&parent->dev, taken[count]))
				break;
			count++;
		}
	/*
	 * The DMA layer frees a slot before its debug code forgets the mapping. A task that took the
	 * slot in between would be reported for syncing memory that it has not mapped.
	 */
	while (count) {
		preempt_disable();
		dma_unmap_single(&parent->dev, taken[--count], SLOT_SIZE, DMA_TO_DEVICE);
		preempt_enable();
	}
	kvfree(taken);
	kfree(source);
	return err;
}

module_param_call(squeeze, squeeze, NULL, NULL, 0200);

static int __init rxe_swiotlb_init(void)
{
	struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = PLATFORM_DEVID_NONE,
		.dma_mask = U64_MAX,
	};
	int err;

	parent = platform_device_register_full(&info);
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	regions[0].dma_start = (uintptr_t)phys_to_virt(0);
	regions[0].size = virt_to_phys(high_memory - 1) + 1;
#ifdef HAVE_DMA_REGION_OFFSET
	regions[0].offset = -regions[0].dma_start;
#endif
	parent->dev.dma_range_map = regions;
	dma_set_max_seg_size(&parent->dev, UINT_MAX);
	init_functions();

	err = register_kprobes(probes, ARRAY_SIZE(probes));
	if (err) {
		parent->dev.dma_range_map = NULL;
		platform_device_unregister(parent);
	}
	return err;
}

static void __exit rxe_swiotlb_exit(void)
{
	unregister_kprobes(probes, ARRAY_SIZE(probes));
	/* The driver core would free it. */
	parent->dev.dma_range_map = NULL;
	platform_device_unregister(parent);
}

module_init(rxe_swiotlb_init);
module_exit(rxe_swiotlb_exit);
MODULE_DESCRIPTION("Test aid that puts Soft-RoCE behind the kernel's DMA layer");
MODULE_LICENSE("GPL");
