// SPDX-License-Identifier: GPL-2.0
/*
 * The provider of GPU memory, which is nvidia-fs.
 *
 * It may unregister from inside one of our calls to it, so unregistering waits for nothing. It may
 * also unload without unregistering. So its table stays with us until its module goes, and that is
 * where we wait for the callers.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/srcu.h>

#include "nvfs.h"
#include "xprtrdma.h"

#define NEEDED_FEATURES	(NVFS_CAN_MAP | NVFS_KNOWS_PAGES)

enum provider_state { PROVIDER_NONE, PROVIDER_REFUSED, PROVIDER_REGISTERED, PROVIDER_IDLE };

DEFINE_STATIC_SRCU(callers);
/* This lock guards the changes to the three variables after it. */
static DEFINE_SPINLOCK(provider_lock);
static const struct nvfs_dma_rw_ops __rcu *provider;
static enum provider_state state;
static u32 registrations;

static const struct nvfs_dma_rw_ops *locked_provider(void)
{
	return rcu_dereference_protected(provider, lockdep_is_held(&provider_lock));
}

/**
 * rpcrdma_register_nvfs_dma_ops - let a provider's memory be the payload of READs and WRITEs
 * @table: must lie in the provider's module, which may register it any number of times
 *
 * Context: Process.
 * Return: 0, -EOPNOTSUPP if @table lacks a feature, or -EBUSY if another provider is loaded.
 */
int rpcrdma_register_nvfs_dma_ops(struct nvfs_dma_rw_ops *table)
{
	int error = 0;

	spin_lock(&provider_lock);
	if (locked_provider() && locked_provider() != table) {
		error = -EBUSY;
	} else if ((table->features & NEEDED_FEATURES) != NEEDED_FEATURES) {
		WRITE_ONCE(state, PROVIDER_REFUSED);
		error = -EOPNOTSUPP;
	} else {
		rcu_assign_pointer(provider, table);
		WRITE_ONCE(registrations, registrations + 1 ?: 1);
		WRITE_ONCE(state, PROVIDER_REGISTERED);
	}
	spin_unlock(&provider_lock);
	return error;
}
EXPORT_SYMBOL_GPL(rpcrdma_register_nvfs_dma_ops);

/**
 * rpcrdma_unregister_nvfs_dma_ops - refuse the provider's memory from now on
 *
 * What has been mapped is still unmapped with the provider's table.
 *
 * Context: Process.
 */
void rpcrdma_unregister_nvfs_dma_ops(void)
{
	spin_lock(&provider_lock);
	if (state == PROVIDER_REGISTERED)
		WRITE_ONCE(state, PROVIDER_IDLE);
	spin_unlock(&provider_lock);
}
EXPORT_SYMBOL_GPL(rpcrdma_unregister_nvfs_dma_ops);

static int module_event(struct notifier_block *block, unsigned long event, void *module)
{
	bool goes;

	spin_lock(&provider_lock);
	goes = event == MODULE_STATE_GOING &&
	       within_module((unsigned long)locked_provider(), module);
	if (goes) {
		RCU_INIT_POINTER(provider, NULL);
		WRITE_ONCE(state, PROVIDER_NONE);
	}
	spin_unlock(&provider_lock);
	if (goes)
		synchronize_srcu(&callers);
	return NOTIFY_DONE;
}

static struct notifier_block module_watch = { .notifier_call = module_event };

int xprtrdma_provider_init(void)
{
	return register_module_notifier(&module_watch);
}

void xprtrdma_provider_exit(void)
{
	unregister_module_notifier(&module_watch);
}

static int show_state(char *buffer, const struct kernel_param *parameter)
{
	static const char *const words[] = {
		[PROVIDER_NONE] = "none",
		[PROVIDER_REFUSED] = "refused",
		[PROVIDER_REGISTERED] = "registered",
		[PROVIDER_IDLE] = "idle",
	};

	return sysfs_emit(buffer, "%s\n", words[READ_ONCE(state)]);
}

static int refuse_change(const char *text, const struct kernel_param *parameter)
{
	return -EPERM;
}

static const struct kernel_param_ops state_ops = { .get = show_state, .set = refuse_change };
module_param_cb(gpu_provider, &state_ops, NULL, 0444);
MODULE_PARM_DESC(gpu_provider, "Shows whether a provider of GPU memory is registered");

/*
 * A killed process leaves its RPCs running, and the provider then forgets its buffer. Only the
 * page's index and its zeros still show what it was. The index alone would not, as it outlasts the
 * page's reuse by the kernel.
 */
static bool was_shadow_page(struct page *page)
{
	const struct folio *folio = page_folio(page);

	return !folio->mapping && (u64)folio->index / NVFS_FIRST_SHADOW_INDEX == 1 &&
	       !is_zone_device_page(page) && !PageHighMem(page) &&
	       !memchr_inv(page_address(page), 0, PAGE_SIZE);
}

/* Asks whose @page is, and sets *@gpu if it is a GPU's. This may sleep. */
enum xprtrdma_claim xprtrdma_provider_claim(struct page *page, int *gpu)
{
	const struct nvfs_dma_rw_ops *table;
	enum xprtrdma_claim claim;
	int cookie;

	if (likely(!READ_ONCE(registrations)))
		return CLAIM_NONE;

	cookie = srcu_read_lock(&callers);
	table = srcu_dereference(provider, &callers);
	if (!table || !table->is_gpu_page(page)) {
		claim = was_shadow_page(page) ? CLAIM_LAPSED : CLAIM_NONE;
	} else if (READ_ONCE(state) != PROVIDER_REGISTERED) {
		claim = CLAIM_UNREGISTERED;
	} else {
		claim = CLAIM_GPU;
		*gpu = XPRTRDMA_MAX_GPUS;
		if (table->features & NVFS_KNOWS_DISTANCES)
			*gpu = min_t(u32, table->gpu_index(page), XPRTRDMA_MAX_GPUS);
	}
	srcu_read_unlock(&callers, cookie);
	return claim;
}

static void unmap_entries(const struct nvfs_dma_rw_ops *table, struct ib_device *ib,
			  struct nfsrdma_sgl *sgl, u32 count)
{
	for (u32 i = 0; table && i < count; i++)
		table->unmap(ib->dma_device, &sgl->entries[i], 1, sgl->direction);
}

/*
 * The entries go to the provider one by one. If it fails partway through a list, it keeps its
 * references for the earlier entries, and does not say how many those are.
 */
static int map_gpu_memory(struct ib_device *ib, struct nfsrdma_sgl *sgl)
{
	int cookie = srcu_read_lock(&callers);
	const struct nvfs_dma_rw_ops *table = srcu_dereference(provider, &callers);
	u32 mapped = 0;

	while (mapped < sgl->count && table && READ_ONCE(state) == PROVIDER_REGISTERED &&
	       table->map(ib->dma_device, &sgl->entries[mapped], 1, sgl->direction,
			  DMA_ATTR_NO_WARN) == 1)
		mapped++;
	if (mapped < sgl->count)
		unmap_entries(table, ib, sgl, mapped);
	srcu_read_unlock(&callers, cookie);
	return mapped < sgl->count ? -EREMOTEIO : mapped;
}

static void unmap_gpu_memory(struct ib_device *ib, struct nfsrdma_sgl *sgl)
{
	int cookie = srcu_read_lock(&callers);

	unmap_entries(srcu_dereference(provider, &callers), ib, sgl, sgl->count);
	srcu_read_unlock(&callers, cookie);
}

/* Returns the PCI distance plus one, or U8_MAX if that is larger or unknown. */
static u8 ask_distance(struct device *device, int gpu)
{
	int cookie = srcu_read_lock(&callers);
	const struct nvfs_dma_rw_ops *table = srcu_dereference(provider, &callers);
	u32 priority = UINT_MAX;

	if (table && table->features & NVFS_KNOWS_DISTANCES)
		priority = table->device_priority(device, gpu);
	srcu_read_unlock(&callers, cookie);
	return min_t(u32, (priority >> NVFS_DISTANCE_SHIFT) + 1, U8_MAX);
}

/* The answers are kept, as the provider logs each question about a device that it does not know. */
static u32 gpu_distance(struct xprtrdma_conn *conn, int gpu)
{
	struct device *device = nfsrdma_conn_device(&conn->core)->dma_device;
	struct xprtrdma_conn_memory *known = &conn->memory;
	u32 registration = READ_ONCE(registrations);

	if (!device || !dev_is_pci(device))
		return XPRTRDMA_OUT_OF_REACH;
	if (gpu == XPRTRDMA_MAX_GPUS)
		return U8_MAX;
	if (known->registration != registration)
		*known = (struct xprtrdma_conn_memory){ .registration = registration };
	if (!known->gpu_distances[gpu])
		known->gpu_distances[gpu] = ask_distance(device, gpu);
	return known->gpu_distances[gpu];
}

const struct xprtrdma_device_memory xprtrdma_provider_memory = {
	.mapper = { .map = map_gpu_memory, .unmap = unmap_gpu_memory },
	.distance = gpu_distance,
};
