// SPDX-License-Identifier: GPL-2.0
/*
 * Fast-registration MRs and the state of their keys. A key changes state when
 * the request is posted, because the send queue runs in that order. Nothing is
 * held against a failed queue pair, whose requests are only flushed.
 */
#include <linux/hashtable.h>

#include "shim.h"

enum mr_state { MR_INVALID, MR_VALID, MR_UNKNOWN };

struct shim_mr {
	struct hlist_node node;
	u32 key;
	enum mr_state state;
	u64 serial;				/* of the pages that it holds */
	enum dma_data_direction direction;	/* that they were mapped in */
	const struct ib_qp *qp;			/* that registered them; only compared */
	struct shim_use invalidation;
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
	hash_add(mrs, &tracked->node, key_index(tracked->key));
	mr_count++;
	shim_count(SHIM_MRS_ALLOCATED);
	__module_get(THIS_MODULE);
	return 0;
}

struct ib_mr *shim_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct shim_mr *tracked;
	struct ib_mr *mr;
	int err = -ENOMEM;

	if (shim_should_fail("alloc_mr"))
		return ERR_PTR(-ENOMEM);
	mr = shim_driver.alloc_mr(pd, type, pages);
	if (IS_ERR(mr))
		return mr;

	tracked = kzalloc(sizeof(*tracked), GFP_KERNEL);
	if (tracked) {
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
	}
	spin_unlock_irq(&shim_lock);

	err = shim_driver.dereg_mr(mr, udata);
	if (tracked)
		module_put(THIS_MODULE);
	kfree(tracked);
	return err;
}

int shim_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset)
{
	static u64 last_serial;
	struct shim_mr *tracked;
	unsigned long flags;

	if (shim_should_fail("map_mr_sg"))
		return -EINVAL;
	count = shim_driver.map_mr_sg(mr, sg, count, offset);

	spin_lock_irqsave(&shim_lock, flags);
	tracked = find_mr(mr->lkey);
	if (tracked) {
		struct shim_exposure exposure = { .key = mr->lkey, .serial = ++last_serial };

		tracked->serial = exposure.serial;
		tracked->direction = shim_dma_exposed(&exposure, sg, count);
		tracked->qp = NULL;
	}
	spin_unlock_irqrestore(&shim_lock, flags);
	return count;
}

/* Whether the peer may yet reach those pages: an invalidation takes until it completes. */
bool shim_still_exposed(const struct shim_exposure *exposure)
{
	const struct shim_mr *tracked = find_mr(exposure->key);
	const struct shim_qp *qp;

	if (!tracked || tracked->serial != exposure->serial)
		return false;
	qp = shim_find_qp(tracked->qp);
	return qp && !qp->failed &&
	       (tracked->state == MR_VALID || shim_still_posted(&tracked->invalidation));
}

static void check_access(const struct shim_mr *tracked, int access)
{
	if ((access & IB_ACCESS_REMOTE_WRITE) && !(access & IB_ACCESS_LOCAL_WRITE))
		shim_violation("remote write access without local write access");
	if (((access & IB_ACCESS_LOCAL_WRITE) && tracked->direction == DMA_TO_DEVICE) ||
	    ((access & IB_ACCESS_REMOTE_READ) && tracked->direction == DMA_FROM_DEVICE))
		shim_violation("a registration of pages mapped the other way");
}

void shim_key_register(const struct shim_qp *qp, u32 key, int access)
{
	struct shim_mr *tracked = find_mr(key);

	if (!tracked)
		return;
	check_access(tracked, access);
	if (!qp->failed && tracked->state != MR_INVALID)
		shim_violation("key %#x registered while %#x %s", key, tracked->key,
			       tracked->state == MR_VALID ? "is valid" : "may be valid");
	tracked->key = key;
	tracked->qp = qp->qp;
	tracked->state = qp->failed ? MR_UNKNOWN : MR_VALID;
}

void shim_key_invalidate(const struct shim_qp *qp, u32 key, const struct shim_use *use)
{
	struct shim_mr *tracked = find_mr(key);

	if (!qp->failed && (!tracked || tracked->state != MR_VALID || tracked->key != key))
		shim_violation("key %#x invalidated while not known to be valid", key);
	if (!tracked)
		return;
	tracked->state = qp->failed ? MR_UNKNOWN : MR_INVALID;
	tracked->invalidation = *use;
}

void shim_key_invalidated_by_peer(u32 key)
{
	struct shim_mr *tracked = find_mr(key);

	shim_count(SHIM_REMOTE_INV);
	if (tracked && tracked->key == key)
		tracked->state = MR_INVALID;
}

void shim_key_flushed(u32 key)
{
	struct shim_mr *tracked = find_mr(key);

	if (tracked && tracked->key == key)
		tracked->state = MR_UNKNOWN;
}
