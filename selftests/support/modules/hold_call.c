// SPDX-License-Identifier: GPL-2.0
/*
 * hold_call: holds the nfsd thread that takes the next Call over RDMA, until it is told to let go.
 * A test loads a copy of svcrdma whose two imports are renamed, as for imports.c.
 *
 * Write a place to the parameter "at": 1 is before the transport starts the Call, and 2 is after.
 * "holding" reads 1 once a thread is held. Writing 0 to "at" releases it.
 */
#include <linux/delay.h>
#include <linux/module.h>

#include "hold_call.h"

#define MOST_SECONDS	120
#define POLL_MS		20

enum place { NOWHERE, BEFORE_START, AFTER_START };

static unsigned int at, holding;
module_param(at, uint, 0644);
module_param(holding, uint, 0444);

static void hold(enum place place)
{
	if (READ_ONCE(at) != place || xchg(&holding, 1))
		return;
	for (int left = MOST_SECONDS * MSEC_PER_SEC / POLL_MS; left && READ_ONCE(at); left--)
		msleep(POLL_MS);
	WRITE_ONCE(holding, 0);
}

void hold_svc_xprt_received(struct svc_xprt *xprt)
{
	svc_xprt_received(xprt);
	hold(BEFORE_START);
}
EXPORT_SYMBOL_GPL(hold_svc_xprt_received);

void hold_svc_xprt_copy_addrs(struct svc_rqst *rqstp, struct svc_xprt *xprt)
{
	svc_xprt_copy_addrs(rqstp, xprt);
	hold(AFTER_START);
}
EXPORT_SYMBOL_GPL(hold_svc_xprt_copy_addrs);

MODULE_DESCRIPTION("Test aid that holds one Call inside the NFS server");
MODULE_LICENSE("GPL");
