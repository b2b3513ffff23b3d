/* SPDX-License-Identifier: GPL-2.0 */
/* One of a mount's paths, with its record in /proc. */
#ifndef XPRTRDMA_PATH_H
#define XPRTRDMA_PATH_H

#include "manager.h"

struct managed_conn;

enum path_origin {
	ORIGIN_MOUNTED		= BIT(0),
	/* The operator has added the path, and so vouches that it leads to the server. */
	ORIGIN_ADDED		= BIT(1),
	/*
	 * The server has offered the path, so each connection on it must prove the trunk's secret.
	 */
	ORIGIN_DISCOVERED	= BIT(2),
};

#define PATH_COUNTERS	6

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
	/* These connections of the path are established, and belong to a transport. */
	struct list_head conns;
	/* These are the sums of the path's past connections. */
	u64 counts[PATH_COUNTERS];
	/* This is the latest round trip that one of the path's past connections has measured. */
	u32 past_round_trip_us;
	/* These are the results of the latest two probes, of which the second ended at @probed. */
	u64 probe_ns_per_kib[2], probed;
};

/* A source address, a server address and the RDMA port between them. */
struct xprtrdma_path {
	struct pm_path policy;
	struct xprtrdma_pm *pm;
	struct nfsrdma_record record;
	struct path_status status;

	/* The server's address on this path never changes. */
	struct sockaddr_storage peer;
	/* This is the path's source address. Its family is zero if routing chooses the source. */
	struct sockaddr_storage source;
	/* This is the index of the path's interface on this host, or zero until that is known. */
	int ifindex;
	/*
	 * These ORIGIN_* bits say why the path exists. With none left it drains, and is then freed.
	 */
	unsigned int origins;
	/* A rule has switched the path off, so it drains but stays listed. */
	bool avoided;
	/* The server has switched the path off, so it drains but stays listed. */
	bool withdrawn;
	/*
	 * The mounted address has moved to another server, and this path still leads to the old
	 * one.
	 */
	bool left_behind;
	unsigned long born;
	/* Both ends were last seen to have the path's addresses at this jiffy. */
	unsigned long possible;

	/* In this attempt, this many source ports turned out to be taken by TCP. */
	u32 port_picks;
	/* The path has been down, so the log says when it is back. */
	bool had_outage;
	/* Bit n is set if reason n has been logged in this outage. */
	u64 logged_reasons;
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
bool xprtrdma_path_publish(struct xprtrdma_path *path);
void xprtrdma_show_address(struct seq_file *file, enum nfsrdma_key key,
			   const struct sockaddr_storage *address);

#endif /* XPRTRDMA_PATH_H */
