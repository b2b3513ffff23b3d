/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a version of NFS could mount. It asks the server what a mount would, and mounts nothing.
 */
#ifndef MOUNTABLE_H
#define MOUNTABLE_H

#include "link.h"

enum mount_verdict {
	CAN_MOUNT,
	NEEDS_KERBEROS,
	NOT_OFFERED,	/* The server has that version turned off. */
	UNTESTED,
	NO_SERVICE,	/* A service that the version needs does not answer. */
	NO_EXPORT,
	NO_ACCESS,
};

struct mountable {
	enum mount_verdict verdict;
	const char *reason;
	const char *cure;	/* This is advice for the user, or NULL if there is none. */
	char text[200];
};

#define NOT_EXPORTED_CURE "compare the path and this host's address with 'exportfs -v' on the server"

PRINTF(4, 5) static inline struct mountable conclude(enum mount_verdict verdict, const char *reason,
						     const char *cure, const char *format, ...)
{
	struct mountable result = { verdict, reason, cure };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

/* If @export is empty, these two ask only whether the server's services answer. */
struct mountable nfs3_mountable(struct link *link, const union address *server, const char *export);
struct mountable nfs4_mountable(struct link *link, const char *export);

#endif /* MOUNTABLE_H */
