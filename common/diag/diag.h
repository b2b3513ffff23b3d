/* SPDX-License-Identifier: GPL-2.0 */
/* /proc, the log and tracing. Any layer may call this one, which calls only proto/. */
#ifndef NFSRDMA_DIAG_H
#define NFSRDMA_DIAG_H

#include <nfsrdma/conn.h>

#include "trace.h"

/* status.c */
extern struct pernet_operations nfsrdma_status_net_ops;
void nfsrdma_status_closed(struct net *net, struct nfsrdma_conn *conn,
			   const struct nfsrdma_ending *ending);

static inline const char *nfsrdma_role_word(enum nfsrdma_role role)
{
	return role == NFSRDMA_CLIENT ? "client" : "server";
}

#endif /* NFSRDMA_DIAG_H */
