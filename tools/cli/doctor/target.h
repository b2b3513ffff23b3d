/* SPDX-License-Identifier: GPL-2.0 */
/* What nfsrdma doctor is asked about. */
#ifndef DOCTOR_TARGET_H
#define DOCTOR_TARGET_H

#include <limits.h>
#include <netdb.h>

#include "command.h"
#include "kernel/health.h"
#include "util/address.h"

struct doctor_target {
	enum { TARGET_THIS_HOST, TARGET_SERVER, TARGET_EXPORT, TARGET_MOUNT } kind;
	char host[NI_MAXHOST];
	const char *unresolved;		/* Why @host has no address, or NULL. */
	union address server;
	char export[PATH_MAX];		/* It is empty if no export was named. */
	char folder[PATH_MAX];
	const struct nfs_mount *mount;	/* The mount that holds @folder, or NULL. */
	const struct mount_health *health;	/* The health of @mount. */
};

void doctor_target_parse(struct doctor_target *target, const char *operand, u16 port,
			 const struct healths *healths);
bool target_needs_rdma_server(const struct doctor_target *target);
bool target_covers(const struct doctor_target *target, const char *server);
bool target_covers_mount(const struct doctor_target *target, const struct nfs_mount *mount);

#endif /* DOCTOR_TARGET_H */
