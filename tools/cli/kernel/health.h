/* SPDX-License-Identifier: GPL-2.0 */
/* Each mount's health, from the records of its transports and their paths. */
#ifndef HEALTH_H
#define HEALTH_H

#include "mounts.h"

/* A request that has waited this many seconds means trouble, on a client or inside nfsd. */
#define SLOW_SECONDS	10
/* A mount that has had no Reply for this long is down, although it is connected. */
#define STALLED_SECONDS	60

enum health {
	HEALTH_UP,
	HEALTH_DEGRADED,
	HEALTH_DOWN,
	/* The mount does not use our client module, as far as this network namespace can see. */
	HEALTH_UNKNOWN,
};

/*
 * What is wrong with a mount. The reason is one of the kernel's, or no_reply, slow_request,
 * not_rdma or not_nfsrdma.
 */
struct trouble {
	const char *reason;	/* This word names the trouble. It is NULL if nothing is wrong. */
	char text[400];
	const char *cure;	/* This is advice for the user, or NULL if there is none. */
};

struct mount_health {
	/*
	 * This is NULL for a server's transports that no mount here uses, such as those of a
	 * container or of a data server.
	 */
	const struct nfs_mount *mount;
	struct strbuf server;		/* The server's address. */
	enum health state;
	u64 since;			/* When the state began, in seconds since 1970, or zero. */
	struct trouble trouble;
	u64 connections, reconnects, requests, oldest_request;
	u64 device_bytes, device_refusals;
	size_t paths, paths_down;
	const struct record **xprts;
	size_t xprt_count;
	/* A pNFS mount has these. One that is reached over TCP has no transport of ours. */
	const struct healths *data_servers;
};

/* The health of every mount. The entries point into the snapshot and the list of mounts. */
struct healths {
	struct mount_health *all;
	size_t count;
	struct healths *data_servers;	/* The list of mounts owns that of the data servers. */
};

#define for_each_health(each, healths) \
	for (const struct mount_health *each = (healths)->all; \
	     each < (healths)->all + (healths)->count; each++)

/* Visits each data server of a mount. */
#define for_each_data_server(each, health) \
	for_each_health(each, (health)->data_servers ?: &no_healths)

extern const struct healths no_healths;

bool has_only_data_on_rdma(const struct mount_health *health);

void healths_judge(struct healths *healths, const struct snapshot *snapshot,
		   const struct mounts *mounts);
void healths_free(struct healths *healths);
const char *health_word(enum health state);
bool xprt_is_down(const struct record *xprt);

#endif /* HEALTH_H */
