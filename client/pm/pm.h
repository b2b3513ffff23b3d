/* SPDX-License-Identifier: GPL-2.0 */
/* What the glue and the operator's interfaces see of the path manager. */
#ifndef XPRTRDMA_PM_H
#define XPRTRDMA_PM_H

#include <uapi/nfsrdma/netlink.h>

#include "xprtrdma.h"

/*
 * One rule of the command 'nfsrdma path'. An address that the rule does not give has the family
 * zero, and a name that it does not give is empty.
 */
struct xprtrdma_rule {
	enum nfsrdma_rule_use use;
	u8 traffic_class;
	bool of_mount;
	struct sockaddr_storage server, peer, source;
	/* A rule may name this interface in place of @source. */
	char interface[IFNAMSIZ];
	char name[NFSRDMA_NAME_LENGTH + 1];	/* The rule is for mounts of this host name. */
};

/* members.c */
int xprtrdma_pm_init(struct xprtrdma_xprt *transport);
void xprtrdma_pm_exit(struct xprtrdma_xprt *transport);
void xprtrdma_pm_note_new_device(void);

/* connect.c */
void xprtrdma_pm_connect(struct rpc_xprt *xprt, struct rpc_task *task);
void xprtrdma_pm_disconnect(struct rpc_xprt *xprt);

/*
 * These are in manager.c. They may run in a completion handler, as they only schedule a run of the
 * path manager.
 */
void xprtrdma_pm_note_transport(struct xprtrdma_xprt *transport);
void xprtrdma_pm_note_conn(struct xprtrdma_conn *conn);
void xprtrdma_pm_note_established(struct xprtrdma_conn *conn);
void xprtrdma_pm_note_released(struct xprtrdma_conn *conn);
void xprtrdma_pm_tick(struct xprtrdma_conn *conn);

/* These are the connection's operations: see struct nfsrdma_conn_ops. */
int xprtrdma_pm_resolve(struct nfsrdma_conn *core, struct rdma_cm_id *id, unsigned long timeout_ms);
void xprtrdma_pm_introduce(struct nfsrdma_conn *core, struct nfsrdma_join *join);
void xprtrdma_pm_show_conn(struct seq_file *file, struct nfsrdma_conn *core);
void xprtrdma_pm_report(struct nfsrdma_conn *core, const struct nfsrdma_ending *ending);
void xprtrdma_pm_free_conn(struct xprtrdma_conn *conn);

/* rules.c */
extern struct pernet_operations xprtrdma_rules_net_ops;
int xprtrdma_rule_add(struct net *net, const struct xprtrdma_rule *rule);
int xprtrdma_rule_delete(struct net *net, unsigned long id);

#endif /* XPRTRDMA_PM_H */
