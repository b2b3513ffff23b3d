/* SPDX-License-Identifier: GPL-2.0 */
/* The models of real adapters, one of which the shim can pass for. profiles.c has their values. */
#ifndef RDMA_SHIM_PROFILES_H
#define RDMA_SHIM_PROFILES_H

#include <linux/seq_file.h>
#include <rdma/ib_verbs.h>

/* What a driver does that the software devices do not. */
enum shim_habit {
	SHIM_INFINIBAND		 = BIT(0),	/* only as far as its link layer says so */
	SHIM_SG_GAPS		 = BIT(1),	/* it has IB_MR_TYPE_SG_GAPS: see gaps.c */
	SHIM_ROUNDS_ORD_UP	 = BIT(2),	/* to a power of two */
	SHIM_NO_LOCAL_INV	 = BIT(3),
	SHIM_NO_READ_WITH_INV	 = BIT(4),
	SHIM_IGNORES_SG_OFFSET	 = BIT(5),
	SHIM_MAP_FAILS_WITH_0	 = BIT(6),	/* also for an offset not aligned to 128 */
	SHIM_OVERRUNS_PAGE_LIST	 = BIT(7),	/* if it is offered too many pages */
	SHIM_IOVA_IS_DMA_ADDRESS = BIT(8),
	SHIM_TOUCHES_MR_AT_POLL	 = BIT(9),	/* as a later completion retires its REG_MR */
	SHIM_INV_SPARES_TRANSFER = BIT(10),	/* a LOCAL_INV stops none that has begun */
	SHIM_KEEPS_COMPLETIONS	 = BIT(11),	/* of a destroyed queue pair, and follows them */
	SHIM_KEY_0_IS_LOCAL	 = BIT(12),	/* so even an empty RDMA Write may not have it */
	SHIM_READS_FIRST_SGE	 = BIT(13),	/* even of an RDMA Write that has none */
};

/* What an iWARP driver puts in an event for a read depth, other than a constant. */
enum { SHIM_TRUE_DEPTH = -1, SHIM_OWN_IRD = -2, SHIM_OWN_ORD = -3 };

struct shim_profile {
	const char *name;
	enum rdma_driver_id driver;
	bool iwarp;
	u32 qp_wr, srq_wr, cqe, send_sge, recv_sge, read_sge, sgl_rd, mr_pages, mrs, ird, ord;
	u64 page_sizes;		/* that it advertises */
	u32 only_page_size;	/* that works, if the others do not */
	u32 habits;
	struct { int ird, ord; } request, answer;
};

/* NULL for the software device as it is. */
extern const struct shim_profile *shim_profile;

static inline bool shim_has(enum shim_habit habit)
{
	const struct shim_profile *profile = READ_ONCE(shim_profile);

	return profile && profile->habits & habit;
}

int shim_profile_show(struct seq_file *file, void *unused);
int shim_profile_store(char *name);

#endif /* RDMA_SHIM_PROFILES_H */
