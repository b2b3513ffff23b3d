/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's CQ, and the state of poll.c, which runs its completion handlers. */
#ifndef NFSRDMA_IO_POLL_H
#define NFSRDMA_IO_POLL_H

#include <linux/interrupt.h>

#include <nfsrdma/poll.h>
#include <nfsrdma/proto/poll_window.h>

#define NFSRDMA_POLL_BATCH	16

struct nfsrdma_poller {
	struct ib_cq *cq;
	unsigned long flags;
	struct tasklet_struct wake;
	struct tasklet_struct rearm;
	struct timer_list fallback_timer;
	struct work_struct work;	/* It runs at high priority, on the CPU of the interrupt. */
	struct workqueue_struct *relaxed_workqueue;	/* The role has chosen this, or it is NULL. */
	struct work_struct relaxed_work;
	/* These two are only hints, so no lock guards them. */
	struct nfsrdma_poll_window window;
	ktime_t interrupted;		/* The latest interrupt came at this time. */
	/* Only the thread that polls uses the members below. */
	ktime_t served;			/* A poll has served the interrupt of this time. */
	/* The completions in @wcs came at this time. It is zero until the clock has been read. */
	ktime_t arrival;
	struct ib_wc wcs[NFSRDMA_POLL_BATCH];
};

int nfsrdma_cq_create(struct nfsrdma_conn *conn, void (*event_handler)(struct ib_event *, void *),
		      struct workqueue_struct *workqueue);
void nfsrdma_cq_stop(struct nfsrdma_conn *conn);
void nfsrdma_cq_destroy(struct nfsrdma_conn *conn);

#endif /* NFSRDMA_IO_POLL_H */
