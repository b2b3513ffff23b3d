/* SPDX-License-Identifier: GPL-2.0 */
/* What the other folders see of the scheduler: its queues, its choice and its slots. */
#ifndef XPRTRDMA_SCHED_H
#define XPRTRDMA_SCHED_H

#include "rate.h"
#include "role.h"
#include "rpc/rpc.h"

/* xprt.queue_lock guards the three structs that follow. */

struct xprtrdma_xprt_sched {
	/* Changing this block takes both transport->send_mutex and xprt.queue_lock. */
	struct xprtrdma_conn *main, *control;
	u32 data_conns;			/* This many connections have the data role. */
	/* File data should spare the main connection: see struct xprtrdma_choice. */
	bool spare_main;

	struct list_head queues[CLASS_COUNT];
	struct list_head set_aside;	/* These Calls have to wait, and must hold up no others. */
	/*
	 * There is a queue for file data and one for other RPCs. They take turns, and this one is
	 * next.
	 */
	enum rpc_class turn;
	struct delayed_work work;

	/* All connections together have this much file data in flight. */
	u64 queued_kib;
	/* A Call that finds this many KiB in flight counts towards the load. */
	u32 load_threshold;
	u32 load_signs;
	unsigned long load_seen;
	/* The latest Call for a device's memory came at this jiffy. It is zero if none has. */
	unsigned long device_seen;

	/* RPCs have spent this many jiffies in all between taking a slot and sending the Call. */
	u64 credit_wait;

	u32 gss_calls;
	/* The latest GSS Call had this credential, which is only compared and never used. */
	const struct rpc_cred *gss_cred;
	u32 gss_newest;		/* This is the highest sequence number sent with @gss_cred. */
	/* The transport has carried a READ or WRITE under RPCSEC_GSS. */
	bool has_gss_data;
	/* The transport has made a session under RPCSEC_GSS, which means SP4_MACH_CRED. */
	bool has_gss_session;
};

struct xprtrdma_conn_sched {
	enum xprtrdma_role role;
	/* The connection takes one RPC at a time, until one is answered. */
	bool cautious;
	struct xprtrdma_rate rate;
	/* The latest Reply to a READ or WRITE came at this jiffy. */
	unsigned long last_data;
	/* These are the GSS Calls that the server may not have started, in order. */
	struct list_head gss_window;
};

struct xprtrdma_request_sched {
	u32 kib;			/* The request moves this much file data. */
	ktime_t sent;
	/*
	 * This numbers the requests in the connection's GSS window in their order. It is zero for a
	 * request that is not in the window.
	 */
	u32 gss_order;
	/* A later Call of the connection may start while the server reads this one's chunk. */
	bool may_be_overtaken;
	struct list_head gss_node;
};

/* A transport's RPC slots. xprt.reserve_lock guards them, and the times are in jiffies. */
struct xprtrdma_slots {
	u32 taken[CLASS_COUNT];
	struct list_head taken_list;	/* These slots are in use, oldest first. */
	struct rpc_wait_queue other_backlog;
	unsigned long last_answer, last_use;
	/* An RPC last ended, or began while there was no other, at this time. */
	unsigned long wait_began;
	/* RPCs had waited for this long, without a Reply, by @wait_began. */
	unsigned long waited;
	u32 most_taken;			/* No more slots than this have ever been in use at once. */
	u64 session_wait_us;	/* RPCs have waited this long for their NFSv4 session's slots. */
	u64 slot_wait_us;	/* RPCs have waited this long for the transport's slots. */
};

/* A transport's RPCs that have a slot. The times are in jiffies. */
struct xprtrdma_waiters {
	u32 count;
	unsigned long oldest;
	/* RPCs have waited this long since the last Reply, those that gave up included. */
	unsigned long unanswered;
	unsigned long since_reply;
	unsigned long unused;		/* No RPC has waited for this long. */
	u32 most;			/* No more than this many have ever had a slot at once. */
	u64 session_wait_us, slot_wait_us;
};

/* queue.c */
void xprtrdma_sched_init(struct xprtrdma_xprt *transport);
void xprtrdma_sched_exit(struct xprtrdma_xprt *transport);
bool xprtrdma_sched_keeps_order(const struct rpc_rqst *rqst);
struct xprtrdma_conn *xprtrdma_sched_choose_directly(struct xprtrdma_rpc *rpc, bool *news);
typedef void xprtrdma_sent_fn(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc);
void xprtrdma_sched_send_directly(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc,
				  xprtrdma_sent_fn *sent);
int xprtrdma_sched_submit(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc, bool *news);
void xprtrdma_sched_withdraw(struct xprtrdma_rpc *rpc);
void xprtrdma_sched_run(struct xprtrdma_xprt *transport);
void xprtrdma_sched_clear(struct xprtrdma_xprt *transport);

/* choose.c */
void xprtrdma_sched_add_conn(struct xprtrdma_conn *conn, bool cautious);
void xprtrdma_sched_set_role(struct xprtrdma_conn *conn, enum xprtrdma_role role);
void xprtrdma_sched_set_siblings(struct xprtrdma_xprt *transport, u32 count, bool spare_main);
void xprtrdma_sched_seed(struct xprtrdma_conn *conn, struct xprtrdma_measure probe);
void xprtrdma_sched_note_reply(struct xprtrdma_request *request);
void xprtrdma_sched_note_release(struct xprtrdma_conn *conn);
unsigned long xprtrdma_sched_load_left(const struct xprtrdma_xprt *transport);
unsigned long xprtrdma_sched_device_load_left(const struct xprtrdma_xprt *transport);

/* slots.c */
int xprtrdma_slots_init(struct xprtrdma_xprt *transport);
void xprtrdma_slots_exit(struct xprtrdma_xprt *transport);
void xprtrdma_slots_resize(struct xprtrdma_xprt *transport);
struct xprtrdma_waiters xprtrdma_slots_waiters(struct xprtrdma_xprt *transport);
void xprtrdma_slots_trim(struct xprtrdma_xprt *transport);
int xprtrdma_slots_alloc_buffer(struct rpc_task *task);
void xprtrdma_slots_alloc(struct rpc_xprt *xprt, struct rpc_task *task);
void xprtrdma_slots_free(struct rpc_xprt *xprt, struct rpc_rqst *rqst);

/* Only this folder uses the rest, which is from choose.c and gss_window.c. */
struct xprtrdma_conn *xprtrdma_sched_choose(struct xprtrdma_xprt *transport,
					    const struct xprtrdma_rpc *rpc);
bool xprtrdma_sched_reaches(struct xprtrdma_conn *conn, const struct xprtrdma_rpc *rpc);
bool xprtrdma_sched_is_stranded(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc);
void xprtrdma_sched_note_call(struct xprtrdma_request *request);
bool xprtrdma_sched_note_load(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc);
struct xprtrdma_conn *xprtrdma_gss_window_admit(struct xprtrdma_xprt *transport,
						const struct xprtrdma_rpc *rpc,
						struct xprtrdma_conn *chosen);
void xprtrdma_gss_window_note_call(struct xprtrdma_request *request);
void xprtrdma_gss_window_note_reply(struct xprtrdma_request *request);

#endif /* XPRTRDMA_SCHED_H */
