// SPDX-License-Identifier: GPL-2.0
/* An NFSv4 mount walks from the server's root to the export. NFSv4.0 needs no session for that. */
#include <unistd.h>

#include "link_rpc.h"
#include "mountable.h"

/* These numbers are from RFC 7531. */
#define COMPOUND	1
#define FATTR4_TYPE	1
enum { OP_GETATTR = 9, OP_LOOKUP = 15, OP_PUTROOTFH = 24 };
enum {
	NFS4_OK, NFS4ERR_PERM, NFS4ERR_NOENT, NFS4ERR_ACCESS = 13, NFS4ERR_NOTDIR = 20,
	NFS4ERR_SERVERFAULT = 10006, NFS4ERR_DELAY = 10008, NFS4ERR_WRONGSEC = 10016,
	NFS4ERR_MINOR_VERS_MISMATCH = 10021,
};

#define CHECK_MOUNTD "check that rpc.mountd runs on the server, and that no export hangs there"

static bool put_word(XDR *xdr, u32 word)
{
	return xdr_uint32_t(xdr, &word);
}

static bool put_name(XDR *xdr, char *name, u_int length)
{
	return xdr_bytes(xdr, &name, &length, length);
}

/* Encodes a COMPOUND that looks up @object, which is a path without doubled slashes. */
static bool_t encode_walk(XDR *xdr, void *object)
{
	char *path = object;
	u32 depth = 0;
	bool fits;

	for (const char *c = path; *c; c++)
		depth += *c == '/' && c[1];
	/* A COMPOUND starts with a tag, the minor version, and the count of its operations. */
	fits = put_name(xdr, "", 0) && put_word(xdr, 0) && put_word(xdr, depth + 2) &&
	       put_word(xdr, OP_PUTROOTFH);
	for (size_t length; fits && depth--; path += length) {
		length = strcspn(++path, "/");
		fits = put_word(xdr, OP_LOOKUP) && put_name(xdr, path, length);
	}
	/*
	 * A GETATTR follows, because nfsd checks the port and the flavor only when a file handle is
	 * used.
	 */
	return fits && put_word(xdr, OP_GETATTR) && put_word(xdr, 1) &&
	       put_word(xdr, 1U << FATTR4_TYPE);
}

static struct mountable judge_denial(const struct link *link, u32 status)
{
	if (geteuid() || (status == NFS4ERR_PERM && !link->reserved_port))
		return conclude(UNTESTED, "not_root", "run this as root",
				"the server refuses this user, or a port that is not reserved");
	if (status == NFS4ERR_PERM)
		return conclude(NO_ACCESS, "secure_export",
				"add 'insecure' to the export's options",
				"the server refuses this connection's port");
	return conclude(NO_ACCESS, "no_access", "let the user that root is squashed to search "
			"every folder on the way", "the server denies access to it");
}

static struct mountable judge(const struct link *link, const char *export, u32 status)
{
	switch (status) {
	case NFS4_OK:
		return conclude(CAN_MOUNT, "ok", NULL, "nfsd finds %s",
				*export ? "it" : "its root");
	case NFS4ERR_WRONGSEC:
		return conclude(NEEDS_KERBEROS, "ok", NULL, "nfsd wants another security flavor");
	case NFS4ERR_MINOR_VERS_MISMATCH:
		if (!*export)
			return conclude(CAN_MOUNT, "ok", NULL, "nfsd offers NFSv4.1 or later");
		return conclude(UNTESTED, "untested", "run 'nfsrdma verify', which mounts it",
				"the server lacks NFSv4.0, which this check speaks");
	case NFS4ERR_PERM:
	case NFS4ERR_ACCESS:
		return judge_denial(link, status);
	case NFS4ERR_NOENT:
	case NFS4ERR_NOTDIR:
	case NFS4ERR_SERVERFAULT:
		return conclude(NO_EXPORT, "not_exported", NOT_EXPORTED_CURE, "%s", *export ?
				"the server has no such folder, or does not export it to this host" :
				"the server exports nothing to this host");
	case NFS4ERR_DELAY:
		return conclude(NO_SERVICE, "no_lookup", CHECK_MOUNTD,
				"nfsd cannot look exports up");
	default:
		return conclude(UNTESTED, "untested", "run 'nfsrdma verify', which mounts it",
				"the server gives error %u", status);
	}
}

struct mountable nfs4_mountable(struct link *link, const char *export)
{
	struct link_result result;
	struct rpc_call call;
	u32 status;

	call_encode(&call, 4, COMPOUND, (struct rpc_part){ encode_walk, (char *)export });
	if (!link_call(link, &call, &result))
		return conclude(NO_SERVICE, "no_lookup", CHECK_MOUNTD,
				"nfsd answers NULL, but not a look-up: %s", link->fault->cause);
	if (result.reply.other_version)
		return conclude(NOT_OFFERED, "not_offered", NULL, "the server does not offer it");
	if (result.reply.weak_flavor)
		return judge(link, export, NFS4ERR_WRONGSEC);
	if (result.wrong || !xdr_uint32_t(&result.reply.results, &status))
		return conclude(UNTESTED, "untested", NULL, "%s", result.wrong ?: bad_reply.cause);
	return judge(link, export, status);
}
