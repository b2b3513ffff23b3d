/* SPDX-License-Identifier: GPL-2.0 */
/* The core's workqueues. <nfsrdma/reclaim.h> says which of them may wait for which. */
#ifndef NFSRDMA_WORKQUEUES_H
#define NFSRDMA_WORKQUEUES_H

#include <linux/workqueue.h>

/*
 * These two run the steps that can block in a driver. An iWARP driver can hold up the teardown of a
 * failed handshake for minutes, and that must not delay a working connection.
 */
extern struct workqueue_struct *nfsrdma_dispose_workqueue, *nfsrdma_handshake_workqueue;
/* This one runs each connection's timer, and its teardown until the memory is fenced. */
extern struct workqueue_struct *nfsrdma_workqueue;
/*
 * These two run completion handlers on the CPU of their interrupt, at high priority: the server's,
 * and the client's urgent ones. The former may enter reclaim, and so wait for the latter.
 */
extern struct workqueue_struct *nfsrdma_poll_workqueue, *nfsrdma_urgent_workqueue;

#endif /* NFSRDMA_WORKQUEUES_H */
