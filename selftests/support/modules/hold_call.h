/* SPDX-License-Identifier: GPL-2.0 */
/* What hold_call.c offers in place of two of sunrpc's exports. */
#ifndef HOLD_CALL_H
#define HOLD_CALL_H

#include <linux/sunrpc/svc_xprt.h>

void hold_svc_xprt_received(struct svc_xprt *xprt);
void hold_svc_xprt_copy_addrs(struct svc_rqst *rqstp, struct svc_xprt *xprt);

#endif
