/* SPDX-License-Identifier: GPL-2.0 */
/* What the core and rpcrdma.ko know of each other. rpcrdma.c says why they are not linked. */
#ifndef NFSRDMA_RPCRDMA_H
#define NFSRDMA_RPCRDMA_H

#include <linux/kmod.h>

#include <nfsrdma/name.h>

#define NFSRDMA_NAME_ALIAS	"nfsrdma-name"
/* The kernel has no call with which one module can remove another. */
#define NFSRDMA_RMMOD		"/sbin/rmmod"

extern struct module *const nfsrdma_rpcrdma_module;

void nfsrdma_name_load(void);
void nfsrdma_name_unload(void);

#endif /* NFSRDMA_RPCRDMA_H */
