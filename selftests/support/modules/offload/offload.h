/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of rdma_offload share. main.c describes the module. */
#ifndef RDMA_OFFLOAD_H
#define RDMA_OFFLOAD_H

#include <linux/hashtable.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <rdma/ib_verbs.h>

/* main.c */

/* The operations that were there before. */
extern typeof_member(struct ib_device, ops) offload_driver;

/* Guards every object, and the counters. */
extern spinlock_t offload_lock;

struct offload_counters {
	u64 copy_ns, doorbells, interrupts, requests, sges, completions, registrations, rnr_waits;
	/* A task has polled a CQ again, without sleeping, this long after finding it empty. */
	u64 polling_ns;
};

extern struct offload_counters offload_counters;

/* Our part of one of the driver's objects, which pins this module. */
struct offload_object {
	struct hlist_node node;
	unsigned long id;
};

#define OFFLOAD_HASH_BITS 13

extern DECLARE_HASHTABLE(offload_cqs, OFFLOAD_HASH_BITS);
extern DECLARE_HASHTABLE(offload_qps, OFFLOAD_HASH_BITS);
extern DECLARE_HASHTABLE(offload_srqs, OFFLOAD_HASH_BITS);
extern DECLARE_HASHTABLE(offload_mrs, OFFLOAD_HASH_BITS);

/* With the lock. Each kind of object starts with an offload_object. */
static inline void *offload_find(struct hlist_head *table, unsigned long id)
{
	struct offload_object *object;

	hlist_for_each_entry(object, &table[hash_long(id, OFFLOAD_HASH_BITS)], node)
		if (object->id == id)
			return object;
	return NULL;
}

void offload_enter(struct hlist_head *table, struct offload_object *object, unsigned long id);
void *offload_take(struct hlist_head *table, unsigned long id);
void offload_free(void *object);

/* queues.c */

/* The state of wire.c. */
struct offload_wire {
	struct irq_work local;
	call_single_data_t remote;
	struct list_head delayed;	/* These completions are still on the link, soonest first. */
	struct hrtimer timer;
};

/* One turn in a serial stage, for stages.c. */
struct offload_turn {
	u32 units;
	struct task_struct *task;
	u64 disturbances, began;
};

struct offload_cq {
	struct offload_object object;
	struct ib_cq *ib;
	struct offload_wire wire;
	struct offload_turn turn;
	bool of_server, has_receives;
	bool armed;
	u64 found_empty;		/* The last use was a poll that found nothing, at this time. */
	struct task_struct *poller;	/* This task made that poll, and had slept so often by then. */
	unsigned long switches;
	u32 head, tail, size;
	struct ib_wc ring[];
};

struct offload_receive {
	struct ib_cqe *cqe;
	struct ib_sge sge;
};

/* A queue pair's own Receives, or a shared receive queue. */
struct offload_rq {
	struct offload_object object;
	struct ib_pd *pd;
	struct list_head waiters;	/* queue pairs whose next Send has found it empty */
	u32 head, count, size;
	struct offload_receive ring[];
};

struct offload_qp {
	struct offload_object object;
	struct ib_qp *ib;
	u32 peer;
	struct offload_cq *send_cq, *recv_cq;
	struct offload_rq *rq;
	bool failed, signal_all, retries_for_ever;
	struct list_head stalled;	/* its requests, from one that cannot be carried out yet */
	struct list_head waiting;
	struct irq_work last_wqe;
	u64 send_due, recv_due;		/* Each queue's latest completion is due at this time. */
};

void offload_complete(struct offload_cq *cq, const struct ib_wc *wc);
int offload_poll_cq(struct ib_cq *cq, int most, struct ib_wc *wcs);
int offload_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags);
int offload_destroy_cq(struct ib_cq *cq, struct ib_udata *udata);
int offload_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *attr, struct ib_udata *udata);
int offload_destroy_srq(struct ib_srq *srq, struct ib_udata *udata);
int offload_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata);
int offload_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int offload_destroy_qp(struct ib_qp *qp, struct ib_udata *udata);

/* work.c */

void offload_fail(struct offload_qp *qp);
int offload_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);
int offload_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
int offload_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad);

/* wire.c */

void offload_interrupt(struct offload_cq *cq);
void offload_complete_later(struct offload_qp *qp, const struct ib_wc *wc);
void offload_hasten(struct offload_cq *cq, const struct ib_qp *qp);
void offload_wire_open(struct offload_cq *cq);
void offload_wire_close(struct offload_cq *cq);

/* stages.c */

extern bool offload_timing;
/* Posting has taken this many cycles, which belong to no stage. */
extern u64 offload_device_cycles;

void offload_time_cq(struct offload_cq *cq, u64 now, int count);
void offload_stages_show(struct seq_file *file);
int offload_stages_init(void);
void offload_stages_exit(void);

/* memory.c */

struct ib_mr *offload_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 most);
int offload_dereg_mr(struct ib_mr *mr, struct ib_udata *udata);
int offload_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int count, unsigned int *offset);
bool offload_register(const struct ib_pd *pd, const struct ib_reg_wr *wr);
bool offload_invalidate(const struct ib_pd *pd, u32 key);
int offload_copy(const struct ib_pd *pd, const struct ib_send_wr *wr, const struct ib_pd *far_pd,
		 struct ib_sge far);

#endif
