/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of rdma_shim share. main.c describes the module. */
#ifndef RDMA_SHIM_H
#define RDMA_SHIM_H

#include <linux/module.h>
#include <linux/seq_file.h>
#include <rdma/ib_verbs.h>
#include <rdma/iw_cm.h>

#include "profiles.h"

/* main.c */

/* The driver's own operations. */
extern typeof_member(struct ib_device, ops) shim_driver;

/*
 * Guards the limits, the records and every tracked object. It is held across
 * the driver's post calls, so that our picture of a queue has the driver's
 * order, and no completion is handed out before its request is accounted for.
 */
extern spinlock_t shim_lock;

struct shim_setting {
	const char *name;
	u32 *value;
};

int shim_parse(char *words, const struct shim_setting *settings, size_t count);

/* limits.c */

struct shim_limits {
	u32 qp_wr;
	u32 hidden_qp_wr;
	u32 qps_per_minute;
	u32 srq_wr;
	u32 cqe;
	u32 send_sge;
	u32 recv_sge;
	u32 read_sge;
	u32 inline_data;
	u32 mr_pages;
	u32 mrs;
	u32 ird;
	u32 ord;
	u32 fast_reg;
	u32 answers;
};

extern struct shim_limits shim_limits;

enum rdma_link_layer shim_get_link_layer(struct ib_device *device, u32 port);
void shim_limits_attach(struct ib_device *device);
void shim_limits_detach(void);
int shim_limits_show(struct seq_file *file, void *unused);
int shim_limits_store(char *words);

/* queues.c */

struct shim_cq {
	struct hlist_node node;
	struct ib_cq *cq;
	u32 size;
	u32 owed;	/* completions that a flush of its queue pairs could bring */
	bool orphaned;	/* its queue pair is being destroyed */
};

struct shim_request {
	u64 wr_id;
	u64 ticket;	/* rises with each request posted on the device */
	u32 key;	/* the key whose state the request changes, or 0 */
	bool signalled;
};

/* The requests that would still hold a slot on a real adapter. */
struct shim_queue {
	struct shim_cq *cq;
	struct shim_request *ring;
	u32 size;
	u32 oldest;
	u32 used;
	u32 peak;
	u32 sges;
};

struct shim_qp {
	struct hlist_node node;
	struct ib_qp *qp;
	struct shim_queue send;
	struct shim_queue recv;
	u32 read_sges;
	u32 inline_data;
	u32 ird;
	u32 ord;
	u64 messages;	/* that it has received */
	u8 ack_timeout;
	bool signal_all;
	bool failed;
};

struct shim_qp *shim_find_qp(const struct ib_qp *qp);
int shim_alloc_pd(struct ib_pd *pd, struct ib_udata *udata);
int shim_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, void *user);
int shim_destroy_cq(struct ib_cq *cq, struct ib_udata *udata);
int shim_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr, struct ib_udata *udata);
int shim_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata);
int shim_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int shim_destroy_qp(struct ib_qp *qp, struct ib_udata *udata);
int shim_check_iw_param(const struct iw_cm_conn_param *param);
void shim_check_poll(const struct ib_cq *cq);
int shim_queue_pairs_show(struct seq_file *file, void *unused);

/* iwarp.c */

int shim_iw_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param);
int shim_iw_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param);
int shim_iw_create_listen(struct iw_cm_id *id, int backlog);
int shim_iw_destroy_listen(struct iw_cm_id *id);
void shim_iw_give_up(void);

/* work.c */

/* Names a request, safely even after its queue pair is gone. */
struct shim_use {
	const struct ib_qp *qp;
	u64 ticket;
	bool receive;
};

bool shim_still_posted(const struct shim_use *use);
int shim_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);
int shim_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
int shim_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad);
int shim_poll_cq(struct ib_cq *cq, int budget, struct ib_wc *wcs);

/* keys.c */

/* Names one filling of an MR with pages, safely even after the MR is gone. */
struct shim_exposure {
	u32 key;
	u64 serial;
};

bool shim_still_exposed(const struct shim_exposure *exposure);
struct ib_mr *shim_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages);
int shim_dereg_mr(struct ib_mr *mr, struct ib_udata *udata);
int shim_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset);
void shim_key_register(const struct shim_qp *qp, const struct ib_reg_wr *wr,
		       const struct shim_use *use);
void shim_key_invalidate(const struct shim_qp *qp, u32 key, const struct shim_use *use);
void shim_key_invalidated_by_peer(u32 key);
void shim_key_flushed(u32 key);
void shim_keys_orphaned(const struct ib_qp *qp);

/* gaps.c */

struct shim_stage;

int shim_gaps_map(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int offset,
		  struct shim_stage **stage);
void shim_gaps_copy_back(const struct shim_stage *stage);
void shim_gaps_free(struct shim_stage *stage);

/* dma.c */

static inline bool shim_allows(enum dma_data_direction mapped, enum dma_data_direction needed)
{
	return mapped == DMA_BIDIRECTIONAL || mapped == needed;
}

void shim_dma_attach(struct ib_device *device);
void shim_dma_detach(struct ib_device *device);
void shim_dma_posted(const struct shim_use *use, const struct ib_sge *sges, int count,
		     enum dma_data_direction direction);
void shim_dma_posted_shared(const struct ib_sge *sges, int count);
void shim_dma_posted_inline(const struct ib_sge *sges, int count);
enum dma_data_direction shim_dma_exposed(const struct shim_exposure *exposure,
					 struct scatterlist *list, int count);

/* records.c */

enum shim_counter {
	SHIM_SEND,
	SHIM_SEND_WITH_INV,
	SHIM_RDMA_WRITE,
	SHIM_RDMA_READ,
	SHIM_REG_MR,
	SHIM_LOCAL_INV,
	SHIM_OTHER_OPCODE,
	SHIM_RECV,
	SHIM_INLINE,
	SHIM_WIDE_READS,
	SHIM_SEND_DOORBELLS,
	SHIM_RECV_DOORBELLS,
	SHIM_SEND_COMPLETIONS,
	SHIM_RECV_COMPLETIONS,
	SHIM_ERROR_COMPLETIONS,
	SHIM_REMOTE_INV,
	SHIM_QPS_CREATED,
	SHIM_MRS_ALLOCATED,
	SHIM_MRS_UNDER_SEND_LOCK,
	SHIM_MRS_DESTROYED,
	SHIM_UNANSWERED,
	SHIM_DMA_MAPS,
	SHIM_REFUSALS,
	SHIM_STRIKES,
	SHIM_HARDIRQ_EVENTS,
	SHIM_VIOLATIONS,
	SHIM_COUNTERS
};

void shim_count(enum shim_counter counter);
__printf(1, 2) void shim_violation(const char *format, ...);
bool shim_exceeds(const char *what, u64 value, u32 limit);
int shim_counters_show(struct seq_file *file, void *unused);
int shim_counters_store(char *words);
int shim_violations_show(struct seq_file *file, void *unused);

/* faults.c */

bool shim_should_fail(const char *call);
int shim_faults_show(struct seq_file *file, void *unused);
int shim_faults_store(char *words);
extern struct notifier_block shim_module_notifier;

/* events.c */

void shim_events_init(void);
void shim_events_exit(void);
void shim_events_offer(struct ib_qp *qp);
void shim_events_withdraw(struct ib_qp *qp);
int shim_strikes_show(struct seq_file *file, void *unused);
int shim_strikes_store(char *words);

#endif
