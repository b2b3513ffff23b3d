// SPDX-License-Identifier: GPL-2.0
/*
 * Fast-registration MRs and the state of their keys. A key changes state when
 * the request is posted, because the send queue runs in that order. Nothing is
 * held against a failed queue pair, whose requests are only flushed.
 */
#include <linux/hashtable.h>
#include <linux/kallsyms.h>
#include <linux/stacktrace.h>

#include "shim.h"

/* What Soft-RoCE allows, since an entry of an SG_GAPS list may be of any length. */
#define GAPS_PAGES 512

enum mr_state { MR_INVALID, MR_VALID, MR_UNKNOWN };

struct shim_mr {
	struct hlist_node node;
	u32 key;
	enum mr_state state;
	u64 serial;				/* of the pages that it holds */
	enum dma_data_direction direction;	/* that they were mapped in */
	const struct ib_qp *qp;			/* that registered them; only compared */
	struct shim_use registration, invalidation;
	u32 capacity;
	u64 iova;				/* as the driver set it */
	int access;
	u64 messages;				/* that @qp had received at the registration */
	bool transfer_may_go_on;
	bool gaps;
	struct shim_stage *stage;
};

static DEFINE_HASHTABLE(mrs, 8);
static u32 mr_count;

/* The low byte of a key is its user's to change; the rest names the MR. */
static u32 key_index(u32 key)
{
	return key >> 8;
}

static struct shim_mr *find_mr(u32 key)
{
	struct shim_mr *tracked;

	lockdep_assert_held(&shim_lock);
	hash_for_each_possible(mrs, tracked, node, key_index(key))
		if (key_index(tracked->key) == key_index(key))
			return tracked;
	return NULL;
}

static int track_mr(struct shim_mr *tracked, struct ib_mr *mr, u32 pages)
{
	if (shim_exceeds("pages in an MR", pages, shim_limits.mr_pages))
		return -EINVAL;
	if (mr_count >= shim_limits.mrs) {
		shim_count(SHIM_REFUSALS);
		return -ENOMEM;
	}
	tracked->key = mr->lkey;
	tracked->capacity = pages;
	hash_add(mrs, &tracked->node, key_index(tracked->key));
	mr_count++;
	shim_count(SHIM_MRS_ALLOCATED);
	__module_get(THIS_MODULE);
	return 0;
}

static bool holds_send_lock(void)
{
	unsigned long stack[24];
	char name[KSYM_SYMBOL_LEN];
	unsigned int frames = stack_trace_save(stack, ARRAY_SIZE(stack), 0);

	while (frames--) {
		sprint_symbol_no_offset(name, stack[frames]);
		if (strstarts(name, "xprt_transmit"))
			return true;
	}
	return false;
}

struct ib_mr *shim_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	bool gaps = type == IB_MR_TYPE_SG_GAPS && shim_has(SHIM_SG_GAPS);
	struct shim_mr *tracked;
	struct ib_mr *mr;
	int err = -ENOMEM;

	if (shim_should_fail("alloc_mr"))
		return ERR_PTR(-ENOMEM);
	if (shim_profile && holds_send_lock())
		shim_count(SHIM_MRS_UNDER_SEND_LOCK);
	mr = shim_driver.alloc_mr(pd, gaps ? IB_MR_TYPE_MEM_REG : type, gaps ? GAPS_PAGES : pages);
	if (IS_ERR(mr))
		return mr;

	tracked = kzalloc(sizeof(*tracked), GFP_KERNEL);
	if (tracked) {
		tracked->gaps = gaps;
		spin_lock_irq(&shim_lock);
		err = track_mr(tracked, mr, pages);
		spin_unlock_irq(&shim_lock);
	}
	if (!err)
		return mr;

	kfree(tracked);
	/* The core would have set these, and the driver reads them. */
	mr->device = pd->device;
	mr->pd = pd;
	shim_driver.dereg_mr(mr, NULL);
	return ERR_PTR(err);
}

int shim_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	struct shim_mr *tracked;
	int err;

	spin_lock_irq(&shim_lock);
	tracked = find_mr(mr->lkey);
	if (tracked) {
		hash_del(&tracked->node);
		mr_count--;
		shim_count(SHIM_MRS_DESTROYED);
		if (shim_has(SHIM_TOUCHES_MR_AT_POLL | SHIM_NO_LOCAL_INV) &&
		    shim_still_posted(&tracked->registration))
			shim_violation("an MR is destroyed before its REG_MR has retired");
	}
	spin_unlock_irq(&shim_lock);

	err = shim_driver.dereg_mr(mr, udata);
	if (tracked) {
		shim_gaps_free(tracked->stage);
		module_put(THIS_MODULE);
	}
	kfree(tracked);
	return err;
}

/* Only the MR's owner calls this or frees @tracked, so it stays without the lock. */
static int map_as_profile(struct shim_mr *tracked, struct ib_mr *mr, struct scatterlist *sg,
			  int count, unsigned int *offset)
{
	if (tracked && tracked->gaps) {
		shim_gaps_free(tracked->stage);
		return shim_gaps_map(mr, sg, min_t(int, count, tracked->capacity),
				     offset ? xchg(offset, 0) : 0, &tracked->stage);
	}
	return shim_driver.map_mr_sg(mr, sg, count,
				     shim_has(SHIM_IGNORES_SG_OFFSET) ? NULL : offset);
}

static void check_mapping(const struct shim_mr *tracked, const struct ib_mr *mr, bool cut_short)
{
	u64 pages = DIV_ROUND_UP(mr->iova % mr->page_size + mr->length, mr->page_size);

	if (shim_profile && mr->page_size != (shim_profile->only_page_size ?: mr->page_size))
		shim_violation("an MR page size of %u, which the device takes for %u",
			       mr->page_size, shim_profile->only_page_size);
	if (shim_has(SHIM_OVERRUNS_PAGE_LIST) && cut_short && pages >= tracked->capacity)
		shim_violation("an MR is offered more than its %u pages", tracked->capacity);
}

int shim_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset)
{
	static u64 last_serial;
	struct shim_mr *tracked;
	unsigned long flags;
	int mapped;

	if (shim_should_fail("map_mr_sg"))
		return shim_has(SHIM_MAP_FAILS_WITH_0) ? 0 : -EINVAL;
	if (shim_has(SHIM_MAP_FAILS_WITH_0) && offset && !IS_ALIGNED(*offset, 128))
		return 0;

	spin_lock_irqsave(&shim_lock, flags);
	tracked = find_mr(mr->lkey);
	spin_unlock_irqrestore(&shim_lock, flags);
	mapped = map_as_profile(tracked, mr, sg, count, offset);

	spin_lock_irqsave(&shim_lock, flags);
	if (tracked) {
		struct shim_exposure exposure = { .key = mr->lkey, .serial = ++last_serial };

		check_mapping(tracked, mr, mapped < count);
		tracked->serial = exposure.serial;
		tracked->direction = shim_dma_exposed(&exposure, sg, mapped);
		tracked->qp = NULL;
		tracked->iova = mr->iova;
	}
	spin_unlock_irqrestore(&shim_lock, flags);
	return mapped;
}

/* Whether the peer may yet reach those pages: an invalidation takes until it completes. */
bool shim_still_exposed(const struct shim_exposure *exposure)
{
	const struct shim_mr *tracked = find_mr(exposure->key);
	const struct shim_qp *qp;

	if (!tracked || tracked->serial != exposure->serial ||
	    !(tracked->access & (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)))
		return false;
	qp = shim_find_qp(tracked->qp);
	return qp && !qp->failed &&
	       (tracked->state == MR_VALID || tracked->transfer_may_go_on ||
		shim_still_posted(&tracked->invalidation));
}

static void check_access(const struct shim_mr *tracked, int access)
{
	if ((access & IB_ACCESS_REMOTE_WRITE) && !(access & IB_ACCESS_LOCAL_WRITE))
		shim_violation("remote write access without local write access");
	if (((access & IB_ACCESS_LOCAL_WRITE) && tracked->direction == DMA_TO_DEVICE) ||
	    ((access & IB_ACCESS_REMOTE_READ) && tracked->direction == DMA_FROM_DEVICE))
		shim_violation("a registration of pages mapped the other way");
}

void shim_key_register(const struct shim_qp *qp, const struct ib_reg_wr *wr,
		       const struct shim_use *use)
{
	struct shim_mr *tracked = find_mr(wr->key);
	u32 key = wr->key;

	if (!tracked)
		return;
	check_access(tracked, wr->access);
	if (shim_has(SHIM_IOVA_IS_DMA_ADDRESS) && wr->mr->iova != tracked->iova)
		shim_violation("an MR's iova is not its DMA address");
	if (!qp->failed && tracked->state != MR_INVALID)
		shim_violation("key %#x registered while %#x %s", key, tracked->key,
			       tracked->state == MR_VALID ? "is valid" : "may be valid");
	tracked->key = key;
	tracked->qp = qp->qp;
	tracked->state = qp->failed ? MR_UNKNOWN : MR_VALID;
	tracked->access = wr->access;
	tracked->registration = *use;
	tracked->messages = qp->messages;
	tracked->transfer_may_go_on = false;
}

/* For a key that is about to end. */
static void settle(const struct shim_mr *tracked)
{
	if (tracked->state == MR_VALID && tracked->access & IB_ACCESS_LOCAL_WRITE)
		shim_gaps_copy_back(tracked->stage);
}

void shim_key_invalidate(const struct shim_qp *qp, u32 key, const struct shim_use *use)
{
	struct shim_mr *tracked = find_mr(key);

	if (!qp->failed && (!tracked || tracked->state != MR_VALID || tracked->key != key))
		shim_violation("key %#x invalidated while not known to be valid", key);
	if (!tracked)
		return;
	settle(tracked);
	/* With no message since the registration, nothing says that the peer is done. */
	tracked->transfer_may_go_on = shim_has(SHIM_INV_SPARES_TRANSFER) &&
				      tracked->messages == qp->messages;
	tracked->state = qp->failed ? MR_UNKNOWN : MR_INVALID;
	tracked->invalidation = *use;
}

void shim_key_invalidated_by_peer(u32 key)
{
	struct shim_mr *tracked = find_mr(key);

	shim_count(SHIM_REMOTE_INV);
	if (tracked && tracked->key == key) {
		settle(tracked);
		tracked->state = MR_INVALID;
	}
}

/* The queue pair is being destroyed, which ends its keys. */
void shim_keys_orphaned(const struct ib_qp *qp)
{
	struct shim_mr *tracked;
	int bucket;

	hash_for_each(mrs, bucket, tracked, node) {
		if (tracked->qp != qp || tracked->state != MR_VALID)
			continue;
		settle(tracked);
		tracked->state = MR_UNKNOWN;
	}
}

void shim_key_flushed(u32 key)
{
	struct shim_mr *tracked = find_mr(key);

	if (tracked && tracked->key == key)
		tracked->state = MR_UNKNOWN;
}
