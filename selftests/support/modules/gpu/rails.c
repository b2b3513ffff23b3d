// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each software RDMA device a PCI device to do its DMA, as nvidia-fs serves no other. The
 * DMA addresses stay kernel addresses, which is what such a device follows. The last digit of its
 * name is its rail. This needs a kernel with per-device DMA operations, and no connection yet.
 */
#include <linux/dma-map-ops.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <rdma/ib_verbs.h>

#include "gpu.h"

static bool pci = true;
module_param(pci, bool, 0444);
MODULE_PARM_DESC(pci, "Make the software devices look like PCI devices");

static struct pci_dev parents[RAILS];

int gpu_rail_of(struct device *device)
{
	for (int rail = 0; rail < RAILS; rail++)
		if (device == &parents[rail].dev)
			return rail;
	gpu_fault("a device that is not on PCI was passed");
	return -1;
}

#ifdef HAVE_MAP_PHYS
static dma_addr_t map_phys(struct device *device, phys_addr_t address, size_t size,
			   enum dma_data_direction direction, unsigned long attributes)
{
	return (uintptr_t)phys_to_virt(address);
}
#else
static dma_addr_t map_page(struct device *device, struct page *page, unsigned long offset,
			   size_t size, enum dma_data_direction direction, unsigned long attributes)
{
	return (uintptr_t)page_address(page) + offset;
}
#endif

static int map_sg(struct device *device, struct scatterlist *list, int count,
		  enum dma_data_direction direction, unsigned long attributes)
{
	struct scatterlist *entry;
	int i;

	for_each_sg(list, entry, count, i) {
		sg_dma_address(entry) = (uintptr_t)sg_virt(entry);
		sg_dma_len(entry) = entry->length;
	}
	return count;
}

static void unmap(struct device *device, dma_addr_t address, size_t size,
		  enum dma_data_direction direction, unsigned long attributes)
{
}

static void unmap_sg(struct device *device, struct scatterlist *list, int count,
		     enum dma_data_direction direction, unsigned long attributes)
{
}

static const struct dma_map_ops virtual_ops = {
#ifdef HAVE_MAP_PHYS
	.map_phys = map_phys,
	.unmap_phys = unmap,
#else
	.map_page = map_page,
	.unmap_page = unmap,
#endif
	.map_sg = map_sg,
	.unmap_sg = unmap_sg,
};

static int add_device(struct ib_device *ib)
{
	unsigned int rail = ib->name[strlen(ib->name) - 1] - '0';

	if (!pci || !ib_uses_virt_dma(ib) || rail >= RAILS)
		return -EOPNOTSUPP;
	WRITE_ONCE(ib->dma_device, &parents[rail].dev);
	return 0;
}

static void remove_device(struct ib_device *ib, void *data)
{
	WRITE_ONCE(ib->dma_device, NULL);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

int gpu_rails_init(void)
{
	for (int rail = 0; rail < RAILS; rail++) {
		struct pci_dev *parent = &parents[rail];

		parent->bus = pci_find_bus(0, 0);
		parent->devfn = PCI_DEVFN(30, rail);
		parent->dma_mask = U64_MAX;
		parent->dev.init_name = KBUILD_MODNAME;
		parent->dev.bus = &pci_bus_type;
		parent->dev.dma_mask = &parent->dma_mask;
		parent->dev.dma_parms = &parent->dma_parms;
		set_dma_ops(&parent->dev, &virtual_ops);
		if (!get_dma_ops(&parent->dev))
			return -EOPNOTSUPP;
	}
	return ib_register_client(&client);
}

void gpu_rails_exit(void)
{
	ib_unregister_client(&client);
	/* Management traffic may still be passing through the DMA operations. */
	synchronize_rcu_tasks();
}
