/* SPDX-License-Identifier: GPL-2.0 */
/* This host's NFS mounts, and which of them a transport or a connection carries. */
#ifndef MOUNTS_H
#define MOUNTS_H

#include <sys/types.h>

#include "records.h"
#include "util/text.h"

struct nfs_mount {
	char *folder;
	char *source;		/* This has the form SERVER:/EXPORT. */
	struct strbuf server;	/* The server's address. */
	struct strbuf proto;	/* The netid, such as rdma, rdma6 or tcp. */
	struct strbuf version;
	struct strbuf security;
	int port;
	dev_t device;
	bool uses_lockd;	/* It is NFSv3, and takes its locks on the server. */
	bool uses_kerberos;
	bool uses_pnfs;		/* pnfs_read() sets this. */
};

/* A server that the kernel's NFS client talks to, in this network namespace. */
struct nfs_server {
	struct strbuf address;
	unsigned int version, port;
	bool has_volume;		/* A file system of it is mounted. */
	bool is_mounted_elsewhere;	/* One is mounted where we cannot see it, as in a container. */
};

/* A mount over RDMA has one of these for each transport that it uses. */
struct mount {
	const char *folder;
	size_t index;		/* The mount's place in mounts->nfs. */
	/* This names the transport by its number, or else as ADDRESS:PORT. */
	struct strbuf route;
};

struct mounts {
	struct nfs_mount *nfs;	/* All NFS mounts, in the order of mounting. */
	size_t nfs_count;
	struct mount *all;
	size_t count;
	/* pnfs_read() fills this list, and only if a mount uses pNFS. */
	struct nfs_server *servers;
	size_t server_count;
};

#define for_each_nfs_server(each, mounts) \
	for (const struct nfs_server *each = (mounts)->servers; \
	     each < (mounts)->servers + (mounts)->server_count; each++)

static inline bool is_over_rdma(const struct nfs_mount *mount)
{
	return !strncmp(mount->proto.text, "rdma", 4);
}

void mounts_read(struct mounts *mounts, const char *mountinfo, const char *sysfs);
void mounts_free(struct mounts *mounts);
const struct mount *next_mount(const struct mounts *mounts, const struct record *carrier,
			       const struct mount *previous);

/* Visits each mount that @carrier carries, which is a conn or an xprt record. */
#define for_each_mount(each, mounts, carrier) \
	for (const struct mount *each = NULL; (each = next_mount(mounts, carrier, each));)

#endif /* MOUNTS_H */
