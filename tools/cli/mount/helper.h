/* SPDX-License-Identifier: GPL-2.0 */
/*
 * mount.nfsrdma, which mount(8) runs for the type nfsrdma. It chooses the transport, and then has
 * mount.nfs do the mount.
 */
#ifndef HELPER_H
#define HELPER_H

#include <libmount/libmount.h>

#include "rules/rule.h"

#define MAX_PORTS	1024

/* The value of remoteports= or localports=. */
struct ports {
	size_t count;
	union address all[MAX_PORTS];
};

enum transport { EITHER, ONLY_RDMA, NOT_RDMA };

/* What the command line asks for. */
struct request {
	const char *source;
	char *folder;
	/* The server's name, if it has one, and its address once known. */
	struct rule server;
	bool fake, verbose, sloppy, no_utab;

	char *options;			/* The options that go to mount.nfs unchanged, or NULL. */
	bool remount;
	enum transport transport;
	const char *netid;		/* The value of proto= as given, or NULL. */
	int port;			/* These three are negative if they were not given. */
	int retry_minutes;
	int wait_seconds;
	bool background;

	bool remote_by_dns;
	struct ports remote, local;
	int remote_offset;		/* The value of remoteports_offset=, or negative. */
	/* The interface names in localports=, with commas, or NULL. */
	char *interfaces;
};

/* Adds an option to those that go to mount.nfs. @value is NULL for a flag. */
static inline void request_pass_on(struct request *request, const char *name, const char *value)
{
	if (mnt_optstr_append_option(&request->options, name, value))
		die(MNT_EX_SYSERR, "out of memory");
}

/* The NFS mount that is uppermost on a folder. */
struct mounted {
	int id;			/* It is zero if the folder has no NFS mount. */
	bool same_source;
	bool over_rdma;
	struct strbuf netid, version, address;
	char sharer[256];	/* An earlier NFSv4 mount whose connection it may share. */
};

enum mount_verdict { WORKS, FAILS, UNKNOWN };

/* The files, from the top down. Each calls only those below it. */

/* choose.c. These return the exit status. */
int mount_afresh(struct request *request);
int mount_again(const struct request *request);

/* options.c */
void options_parse(struct request *request, char *options);
void options_name_rejected(const struct request *request, struct objection *said);

/* vendors.c */
bool vendors_take(struct request *request, const char *name, const char *value);

/* transports.c */
struct strbuf transports_choose(const struct request *request);

/* pairs.c */
void pairs_plan(struct rules *plan, struct request *request, bool quietly);

/* ports.c */
void ports_parse(struct request *request, const char *name, char *list);
bool ports_add(struct ports *ports, const union address *address);
int ports_look_up(struct ports *ports, const struct request *request);

/* kernel.c */
bool kernel_has_other_paths(const struct request *request);
void kernel_add_paths(const struct request *request, const struct rules *plan, bool quietly);
void kernel_drop_paths(const struct request *request);

/* probe.c */
enum mount_verdict probe_rdma(const union address *server, double timeout, struct objection *why);

/* table.c */
struct mounted table_find(const struct request *request);

/* child.c */
pid_t child_start(void);
bool child_wait(pid_t child, double seconds, int *status);
int child_run(char *const *arguments, double seconds, struct objection *said);

/* log.c */
PRINTF(3, 4) void tell(const struct request *request, int priority, const char *format, ...);

#endif /* HELPER_H */
