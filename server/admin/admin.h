/* SPDX-License-Identifier: GPL-2.0 */
/* The operator's interfaces to the server: its sysctls, and the netlink family for bans. */
#ifndef SVCRDMA_ADMIN_H
#define SVCRDMA_ADMIN_H

#include <net/genetlink.h>

/* netlink.c */
extern struct genl_family svcrdma_genl_family;

/* sysctl.c */
struct ctl_table_header *svcrdma_sysctl_register(void);

#endif /* SVCRDMA_ADMIN_H */
