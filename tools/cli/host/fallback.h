/* SPDX-License-Identifier: GPL-2.0 */
/* Which mounts run over TCP although they were meant for RDMA, and why. */
#ifndef FALLBACK_H
#define FALLBACK_H

#include <libmount/libmount.h>

#include "kernel/mounts.h"

/* The tables that say what the mounts were meant to be. Each is read when it is first needed. */
struct fallbacks {
	struct libmnt_table *fstab, *mounted;
};

char *fallback_option(const char *why);
char *fallback_cause(struct fallbacks *fallbacks, const struct nfs_mount *mount);
bool asked_for_rdma(struct fallbacks *fallbacks, const struct nfs_mount *mount);
void fallbacks_free(struct fallbacks *fallbacks);

#endif /* FALLBACK_H */
