/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc/net/nfsrdma says of the server as a whole: nfsd's threads and times, and the rails. */
#ifndef SVCRDMA_STATS_H
#define SVCRDMA_STATS_H

#include <net/net_namespace.h>

#include "operation.h"

struct svc_serv;
struct svcrdma_conn;

struct svcrdma_conn_stats {
	/* The connection counts towards this rail, or it is NULL. */
	struct svcrdma_rail *rail;
	struct list_head rail_node;
};

/* nfsd.c */
extern struct pernet_operations svcrdma_nfsd_stats_ops;
int svcrdma_stats_add_listener(struct net *net, struct svc_serv *serv);
void svcrdma_stats_remove_listener(struct net *net);
void svcrdma_stats_note_reply(struct net *net, enum nfsrdma_operation operation,
			      const struct nfsrdma_timing *timing, u64 total_us);

/* rails.c */
extern struct pernet_operations svcrdma_rail_stats_ops;
void svcrdma_stats_add_conn(struct svcrdma_conn *conn);
void svcrdma_stats_remove_conn(struct svcrdma_conn *conn);

#endif /* SVCRDMA_STATS_H */
