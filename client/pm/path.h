/* SPDX-License-Identifier: GPL-2.0 */
/* One of a mount's paths, with its record in /proc. */
#ifndef XPRTRDMA_PATH_H
#define XPRTRDMA_PATH_H

#include "manager.h"

struct managed_conn;

enum path_origin {
	ORIGIN_MOUNTED		= BIT(0),
	ORIGIN_ADDED		= BIT(1),	/* The operator vouches for it. */
	ORIGIN_DISCOVERED	= BIT(2),	/* Only a trunk's proof does. */
};

#define PATH_COUNTERS	3

/* A path as /proc shows it. */
struct path_status {
	unsigned int xprt_id;
	const char *word;
	unsigned int origins;
	struct sockaddr_storage local;
	char device[IB_DEVICE_NAME_MAX];
	u32 failures;
	time64_t failed_at;
	struct nfsrdma_cause cause;
	struct list_head conns;			/* that are adopted */
	u64 counts[PATH_COUNTERS];		/* of those that have gone */
};

/* A source address, a server address and the RDMA port between them. */
struct xprtrdma_path {
	struct pm_path policy;
	struct xprtrdma_pm *pm;
	struct nfsrdma_record record;
	struct path_status status;

	struct sockaddr_storage peer;		/* it never changes */
	struct sockaddr_storage source;		/* of no family, if routing chooses */
	int ifindex;				/* zero until it is known */
	unsigned int origins;			/* with none, it drains and goes */
	bool avoided;				/* by a rule, so it drains and stays */
	bool withdrawn;				/* by the server, with the same effect */
	bool left_behind;			/* by a floating address: see trunk.c */
	unsigned long born;
	unsigned long possible;			/* when both ends last had its addresses */

	u32 port_picks;				/* that TCP had taken, in this attempt */
	bool had_outage;			/* so the log says when it is back */
	u64 logged_reasons;			/* a bit for each, in this outage */
	unsigned long logged_at;
};

#define to_path(path)		container_of(path, struct xprtrdma_path, policy)
#define for_each_path(path, pm)	list_for_each_entry(path, &(pm)->view.paths, policy.node)

static inline struct xprtrdma_path *mounted_path(struct xprtrdma_pm *pm)
{
	return list_first_entry(&pm->view.paths, struct xprtrdma_path, policy.node);
}

struct xprtrdma_path *xprtrdma_path_create(struct xprtrdma_pm *pm,
					   const struct sockaddr_storage *peer,
					   const struct sockaddr_storage *source, int ifindex);
void xprtrdma_path_destroy(struct xprtrdma_path *path);
void xprtrdma_path_note_port(struct xprtrdma_path *path, const struct nfsrdma_conn *core);
void xprtrdma_path_note_cause(struct xprtrdma_path *path, struct nfsrdma_cause cause);
void xprtrdma_path_add_conn(struct managed_conn *managed);
void xprtrdma_path_remove_conn(struct managed_conn *managed);
void xprtrdma_path_publish(struct xprtrdma_path *path);
void xprtrdma_show_address(struct seq_file *file, enum nfsrdma_key key,
			   const struct sockaddr_storage *address);

#endif /* XPRTRDMA_PATH_H */
