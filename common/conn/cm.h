/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The life of a connection.
 *
 * Events only record what they bring and move the state (state.c), which schedules
 * one of three works:
 *  - the setup work takes the handshake a step further, and may block in a driver
 *    (connect.c, accept.c);
 *  - the notify work tells the role of each change, and is the connection's timer (notify.c);
 *  - the close work, which the notify work starts, is the only teardown (close.c). It leaves
 *    what may block in a driver to the dispose work.
 */
#ifndef NFSRDMA_CM_H
#define NFSRDMA_CM_H

#include "device/device.h"
#include "io/io.h"

/* What keepalive.c has learnt of the peer. Times are in jiffies. */
struct nfsrdma_keepalive {
	/* nfsrdma_conn_hurry() sets this. Only the notify work writes the other members. */
	bool hurried;
	unsigned long write_due;
	/* The peer last showed that it lives, other than by a completion, at this time. */
	unsigned long sign_of_life;
	/* A completion has been overdue for this long, with nothing to explain it. */
	unsigned long silence;
};

/* software.c collects these further signs of a live peer, on Soft-RoCE and soft-iWARP. */
struct nfsrdma_software {
	unsigned long queue_emptied;	/* The interface last had nothing to send at this jiffy. */
	/* In this many ticks of the keepalive timer, only the peer's keepalives got through. */
	unsigned int small_arrivals;

	/* The peer's packets are being counted, from the sequence number @psn on. */
	bool counting;
	u32 psn;
	u32 packets;
	unsigned long counted_since;
};

struct nfsrdma_cm {
	struct nfsrdma_conn *conn;
	struct nfsrdma_conn_attr attr;
	unsigned long born;
	struct module *rpcrdma;		/* This reference comes from nfsrdma_name_get(). */

	/* The handshake sets this block, before the connection is established. */
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct nfsrdma_device_user device_user;
	struct nfsrdma_device_limits limits;
	struct nfsrdma_offer peer_offer;
	/* This is empty unless a server of ours has named its release. io->lock guards it. */
	char server_release[NFSRDMA_RELEASE_SIZE + 1];
	/*
	 * The CM has reported the connection as established, even if we then refused the peer's
	 * offer.
	 */
	bool connected;
	bool device_leaves;
	/* The device may go on repeating this attempt, so it is counted in host->lingering. */
	bool lingers;

	/* This lock guards conn->state and this block, in any context. */
	spinlock_t lock;
	bool was_established;
	/*
	 * A handshake alternates between work on this host and waits for the network. The present
	 * work began at this jiffy, which is zero during a wait.
	 */
	unsigned long step_began;
	/* The earlier steps have taken this many jiffies on this host. */
	unsigned long own_time;
	struct nfsrdma_cause cause;

	struct kref ref;
	/* It counts the threads that have entered: see nfsrdma_conn_enter(). */
	refcount_t users;
	struct completion unused;	/* It completes when the last of those threads has left. */
	struct work_struct setup_work;
	struct delayed_work notify_work;
	struct work_struct close_work;
	struct delayed_work dispose_work;

	/* Only the notify work uses this block. */
	bool told_established, told_failed;
	unsigned long trim_due;
	struct nfsrdma_keepalive keepalive;
	struct nfsrdma_software software;

	struct nfsrdma_io io;
};

/* state.c */
void nfsrdma_conn_move(struct nfsrdma_conn *conn, enum nfsrdma_event event,
		       const struct nfsrdma_cause *cause);
void nfsrdma_conn_tick_within(struct nfsrdma_conn *conn, unsigned long delay);
void nfsrdma_conn_fail_with(struct nfsrdma_conn *conn, struct nfsrdma_cause cause);

static inline void nfsrdma_conn_fail_errno(struct nfsrdma_conn *conn, int error)
{
	nfsrdma_conn_fail_with(conn, nfsrdma_errno_cause(nfsrdma_connect_reason(error), error));
}

/*
 * Stops counting the attempt among the host's unanswered ones. The id's event handler calls this,
 * and so does teardown once the id is gone.
 */
static inline void nfsrdma_end_lingering(struct nfsrdma_conn *conn)
{
	if (conn->cm->lingers)
		atomic_dec(&conn->host->lingering);
	conn->cm->lingers = false;
}

/* handshake.c */
void nfsrdma_handshake_start(struct nfsrdma_conn *conn, enum nfsrdma_event event, work_func_t step);
bool nfsrdma_handshake_attach(struct nfsrdma_conn *conn);
u16 nfsrdma_handshake_class(const struct nfsrdma_cm *cm);
struct rdma_conn_param nfsrdma_handshake_offer(struct nfsrdma_conn *conn, u8 *private_data);
void nfsrdma_handshake_step_done(struct nfsrdma_conn *conn);
void nfsrdma_handshake_timeout(struct nfsrdma_conn *conn, enum nfsrdma_state state);

/* events.c */
int nfsrdma_cm_event(struct nfsrdma_conn *conn, const struct rdma_cm_event *event);
void nfsrdma_qp_event(struct ib_event *event, void *context);

/* queues.c */
struct nfsrdma_cause nfsrdma_queues_create(struct nfsrdma_conn *conn,
					   const struct nfsrdma_offer *peer);
void nfsrdma_queues_stop(struct nfsrdma_conn *conn);
void nfsrdma_queues_fence(struct nfsrdma_conn *conn);
bool nfsrdma_queues_are_held(struct nfsrdma_conn *conn);
void nfsrdma_queues_destroy(struct nfsrdma_conn *conn);

/* keepalive.c */
void nfsrdma_keepalive_start(struct nfsrdma_conn *conn);
unsigned long nfsrdma_keepalive_tick(struct nfsrdma_conn *conn);

/* What one keepalive tick has found of a connection, and what follows from that. */
struct nfsrdma_sample {
	unsigned long waited;	/* The send queue has waited this long for its next completion. */
	bool transferring;	/* RDMA Reads or Writes of ours are in the send queue. */
	bool calling;		/* Calls of ours await their Replies. */
	bool heard;		/* A message has come since the last tick. */

	bool peer_lives;
	bool progress_hidden;	/* The device may be moving chunk data without our seeing it. */
	bool loses_large_packets;
};

/* software.c */
void nfsrdma_software_weigh(struct nfsrdma_conn *conn, struct nfsrdma_sample *sample);

/*
 * A peer is dead after this many keepalive periods of silence. A period is a fifth of the peer
 * timeout, and one more may pass before the keepalive Write is sent.
 */
#define NFSRDMA_SILENT_PERIODS	4

/* Returns the keepalive period, which is the longest time between two ticks. */
static inline unsigned long nfsrdma_keepalive_period(const struct nfsrdma_conn *conn)
{
	return conn->cm->attr.tunables.peer_timeout * HZ / 5;
}

/* notify.c, close.c and show.c */
void nfsrdma_notify_work(struct work_struct *work);
void nfsrdma_close_work(struct work_struct *work);
void nfsrdma_dispose_work(struct work_struct *work);
void nfsrdma_show_conn(struct seq_file *file, struct nfsrdma_record *record);

#endif /* NFSRDMA_CM_H */
