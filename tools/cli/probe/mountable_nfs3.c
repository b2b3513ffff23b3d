// SPDX-License-Identifier: GPL-2.0
/* Even over RDMA, an NFSv3 mount first asks rpcbind (RFC 1833) and mountd (RFC 1813) over TCP. */
#include <rpc/rpc.h>

#include "link_rpc.h"
#include "mountable.h"
#include "tcp_rpc.h"

#define MOUNT_PROGRAM	100005
#define MOUNT_VERSION	3
enum { MOUNT_MNT = 1, MOUNT_UMNT = 3 };
enum { MNT3_OK, MNT3ERR_NOENT = 2, MNT3ERR_ACCES = 13, MNT3ERR_NOTDIR = 20 };

#define OR_DROP_NFS3 "; if nobody needs NFSv3, set vers3=n under [nfsd] in /etc/nfs.conf there"

#define MAX_HANDLE	64
#define MAX_FLAVORS	64
/*
 * rpcbind gives an address as text, with the port's two bytes after dots. That text fits in this
 * many characters.
 */
#define MAX_UNIVERSAL_ADDRESS	128

/* What mountd answers to MNT. */
struct grant {
	u32 status;
	bool takes_sys;		/* The export admits a client that has no Kerberos. */
};

static bool_t encode_mapping(XDR *xdr, void *mapping)
{
	return xdr_pmap(xdr, mapping);
}

static bool_t decode_port(XDR *xdr, void *port)
{
	return xdr_u_short(xdr, port);
}

static bool_t encode_mapping6(XDR *xdr, void *mapping)
{
	return xdr_rpcb(xdr, mapping);
}

/*
 * Decodes the port from rpcbind's answer over IPv6. The answer is an address in text, and is empty
 * if the program is not registered.
 */
static bool_t decode_port6(XDR *xdr, void *port)
{
	char text[MAX_UNIVERSAL_ADDRESS + 1], *address = text;
	struct netconfig *tcp6 = getnetconfigent("tcp6");
	bool decoded = tcp6 && xdr_string(xdr, &address, MAX_UNIVERSAL_ADDRESS);
	struct netbuf *socket = decoded ? uaddr2taddr(tcp6, text) : NULL;

	*(u16 *)port = socket ? ntohs(((struct sockaddr_in6 *)socket->buf)->sin6_port) : 0;
	if (socket)
		free(socket->buf);
	free(socket);
	freenetconfigent(tcp6);
	return decoded;
}

/* Sets *@port to mountd's TCP port, or to zero if rpcbind knows of none. */
static bool ask_for_port(struct tcp_link *rpcbind, sa_family_t family, u16 *port)
{
	struct pmap mapping = { MOUNT_PROGRAM, MOUNT_VERSION, IPPROTO_TCP };
	struct rpcb mapping6 = { MOUNT_PROGRAM, MOUNT_VERSION, "tcp6", "", "" };

	if (family == AF_INET6)
		return tcp_call(rpcbind, (struct tcp_call){
						 RPCBPROG,
						 RPCBVERS,
						 RPCBPROC_GETADDR,
						 .arguments = { encode_mapping6, &mapping6 },
						 .results = { decode_port6, port },
					 });
	return tcp_call(rpcbind, (struct tcp_call){
		PMAPPROG, PMAPVERS, PMAPPROC_GETPORT,
		.arguments = { encode_mapping, &mapping }, .results = { decode_port, port },
	});
}

static bool_t encode_path(XDR *xdr, void *path)
{
	return xdr_wrapstring(xdr, (char **)&path);
}

/*
 * Decodes mountd's answer. After a good status come a file handle, and the security flavors that
 * the export takes.
 */
static bool_t decode_grant(XDR *xdr, void *object)
{
	u32 room[MAX_FLAVORS], *flavors = room;
	char bytes[MAX_HANDLE], *handle = bytes;
	struct grant *grant = object;
	u_int length, count;

	if (!xdr_uint32_t(xdr, &grant->status))
		return false;
	if (grant->status != MNT3_OK)
		return true;
	if (!xdr_bytes(xdr, &handle, &length, MAX_HANDLE) ||
	    !xdr_array(xdr, (char **)&flavors, &count, MAX_FLAVORS, sizeof(*room),
		       (xdrproc_t)xdr_uint32_t))
		return false;
	for (grant->takes_sys = !count; count--;)
		grant->takes_sys |= room[count] <= AUTH_SYS;
	return true;
}

static bool call_mountd(struct tcp_link *mountd, u32 procedure, const char *export,
			struct rpc_part results)
{
	return tcp_call(mountd, (struct tcp_call){
		MOUNT_PROGRAM, MOUNT_VERSION, procedure, .as_user = true,
		.arguments = { encode_path, (char *)export }, .results = results,
	});
}

static struct mountable judge_refusal(const struct tcp_link *mountd, u32 status)
{
	if (status == MNT3ERR_ACCES && !mountd->reserved_port)
		return conclude(UNTESTED, "not_root", "run this as root",
				"mountd refuses it, perhaps for want of a reserved port");
	if (status == MNT3ERR_ACCES)
		return conclude(NO_EXPORT, "not_exported", NOT_EXPORTED_CURE,
				"it is not exported to this host");
	if (status == MNT3ERR_NOENT || status == MNT3ERR_NOTDIR)
		return conclude(NO_EXPORT, "not_exported", NOT_EXPORTED_CURE,
				"the server has no such folder");
	return conclude(NO_EXPORT, "refused", "see the server's log", "mountd gives error %u",
			status);
}

static struct mountable ask_mountd(struct tcp_link *mountd, const char *export)
{
	struct grant grant;

	if (!call_mountd(mountd, MOUNT_MNT, export, (struct rpc_part){ decode_grant, &grant }))
		return conclude(NO_SERVICE, "no_mountd", "see the server's log",
				"asked for the export, mountd %s", mountd->fault);
	if (grant.status != MNT3_OK)
		return judge_refusal(mountd, grant.status);

	/* Without this, the server would list this host as one that has the export mounted. */
	call_mountd(mountd, MOUNT_UMNT, export, (struct rpc_part){});
	return conclude(grant.takes_sys ? CAN_MOUNT : NEEDS_KERBEROS, "ok", NULL,
			"mountd grants it");
}

static struct mountable try_mountd(const union address *server, u16 port, double timeout,
				   const char *export)
{
	struct mountable result;
	struct tcp_link mountd;

	if (!tcp_open(&mountd, server, port, timeout) ||
	    !tcp_call(&mountd, (struct tcp_call){ MOUNT_PROGRAM, MOUNT_VERSION, NULLPROC }))
		result = conclude(NO_SERVICE, "no_mountd",
				  "see that rpc.mountd runs on the server, "
				  "and let its port through any firewall; port= under [mountd] in "
				  "/etc/nfs.conf fixes that port" OR_DROP_NFS3,
				  "mountd, on TCP port %u, %s", port, mountd.fault);
	else if (*export)
		result = ask_mountd(&mountd, export);
	else
		result = conclude(CAN_MOUNT, "ok", NULL, "rpcbind and mountd answer");
	tcp_close(&mountd);
	return result;
}

static bool nfsd_lacks_version(struct link *link)
{
	struct link_result result;
	struct rpc_call call;

	call_encode_null(&call, 3);
	return link_call(link, &call, &result) && result.reply.other_version;
}

struct mountable nfs3_mountable(struct link *link, const union address *server, const char *export)
{
	struct tcp_link rpcbind;
	bool answered;
	u16 port;

	if (nfsd_lacks_version(link))
		return conclude(NOT_OFFERED, "not_offered", NULL, "the server does not offer it");

	answered = tcp_open(&rpcbind, server, PMAPPORT, link->timeout) &&
		   ask_for_port(&rpcbind, server->any.sa_family, &port);
	tcp_close(&rpcbind);
	if (!answered)
		return conclude(NO_SERVICE, "no_rpcbind",
				"see that rpcbind runs on the server, and "
				"let TCP port 111 through any firewall" OR_DROP_NFS3,
				"rpcbind, on TCP port %u, %s", PMAPPORT, rpcbind.fault);
	if (!port)
		return conclude(NO_SERVICE, "no_mountd", "on the server, run 'systemctl restart "
				"nfs-mountd'" OR_DROP_NFS3, "rpcbind knows of no mountd");
	return try_mountd(server, port, link->timeout, export);
}
