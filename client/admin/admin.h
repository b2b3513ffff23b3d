/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The operator's interfaces. The path manager prints the records of /proc, as it has their state.
 */
#ifndef XPRTRDMA_ADMIN_H
#define XPRTRDMA_ADMIN_H

#include "xprtrdma.h"

/* netlink.c */
extern struct genl_family xprtrdma_netlink_family;

/* stats.c */
void xprtrdma_stats_absorb(struct xprtrdma_xprt *transport, struct xprtrdma_conn *conn);
void xprtrdma_stats_print(struct rpc_xprt *xprt, struct seq_file *file);

/* sysctl.c */
struct ctl_table_header *xprtrdma_sysctl_register(void);

#endif /* XPRTRDMA_ADMIN_H */
