/* SPDX-License-Identifier: GPL-2.0 */
/* What nfsrdma doctor is asked about. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include <limits.h>
#include <netdb.h>

#include "address.h"
#include "command.h"
#include "health.h"

struct subject {
	enum { SUBJECT_THIS_HOST, SUBJECT_SERVER, SUBJECT_EXPORT, SUBJECT_MOUNT } kind;
	char host[NI_MAXHOST];
	const char *unresolved;		/* why @host has no address, or NULL */
	union address server;
	char export[PATH_MAX];		/* empty if there is none */
	char folder[PATH_MAX];
	const struct nfs_mount *mount;	/* that holds @folder, or NULL */
};

void subject_parse(struct subject *subject, const struct options *options,
		   const struct healths *healths);
bool subject_covers(const struct subject *subject, const char *server);
bool subject_covers_mount(const struct subject *subject, const struct nfs_mount *mount);

#endif /* SUBJECT_H */
