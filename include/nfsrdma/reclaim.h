/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What lets I/O go on while memory reclaim waits for it.
 *
 * Without free memory a workqueue runs on its rescuer alone, one work at a time. So no work may
 * wait for another of its own queue, nor for a lock whose holder does. Each queue in this list
 * waits only for those after it:
 *
 *	nfsrdma-client		the path managers and the queues of Calls, under their mutexes
 *	nfsrdma-dispose		the end of a teardown, which a driver can block for minutes
 *	nfsrdma-handshake	each step towards a connection
 *	nfsrdma			a connection's timer, and its teardown until the memory is fenced
 *	nfsrdma-server		a server's Calls that had to wait
 *	nfsrdma-poll		the server's completion handlers
 *	nfsrdma-completions	the client's
 *	nfsrdma-urgent		the client's, while a program sleeps in one of the connection's RPCs
 */
#ifndef NFSRDMA_RECLAIM_H
#define NFSRDMA_RECLAIM_H

#include <linux/sched/mm.h>
#include <linux/workqueue.h>

struct workqueue_struct *nfsrdma_alloc_workqueue(const char *name, unsigned int flags);

/* The task's allocation flags from before nfsrdma_reclaim_enter(). */
struct nfsrdma_reclaim_scope {
	unsigned int noio;
	unsigned int reserves;
	bool for_swap;
};

/*
 * Verbs allocate with GFP_KERNEL. Within this scope no allocation waits for I/O, which may be our
 * own, and one @for_swap may use the memory reserves.
 */
static inline struct nfsrdma_reclaim_scope nfsrdma_reclaim_enter(bool for_swap)
{
	return (struct nfsrdma_reclaim_scope){
		.noio = memalloc_noio_save(),
		.reserves = for_swap ? memalloc_noreclaim_save() : 0,
		.for_swap = for_swap,
	};
}

static inline void nfsrdma_reclaim_leave(struct nfsrdma_reclaim_scope scope)
{
	if (scope.for_swap)
		memalloc_noreclaim_restore(scope.reserves);
	memalloc_noio_restore(scope.noio);
}

#endif /* NFSRDMA_RECLAIM_H */
