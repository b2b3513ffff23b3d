/* SPDX-License-Identifier: GPL-2.0 */
/* Which NFS mounts a client connection carries. */
#ifndef MOUNTS_H
#define MOUNTS_H

#include "records.h"
#include "text.h"

/* A mount, once for each transport that it uses. */
struct mount {
	char *folder;
	struct label route;	/* the transport's number or, failing that, ADDRESS:PORT */
};

struct mounts {
	struct mount *all;
	size_t count;
};

void mounts_read(struct mounts *mounts, const char *mountinfo, const char *sysfs);
void mounts_free(struct mounts *mounts);
const struct mount *next_mount(const struct mounts *mounts, const struct record *conn,
			       const struct mount *previous);

#define for_each_mount(each, mounts, conn) \
	for (const struct mount *each = NULL; (each = next_mount(mounts, conn, each));)

#endif /* MOUNTS_H */
