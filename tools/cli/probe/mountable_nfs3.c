// SPDX-License-Identifier: GPL-2.0
/* Even over RDMA, an NFSv3 mount first asks rpcbind (RFC 1833) and mountd (RFC 1813) over TCP. */
#include "link_rpc.h"
#include "mountable.h"
#include "tcp_rpc.h"

#define RPCBIND_PROGRAM	100000
#define RPCBIND_PORT	111
#define RPCBIND_LOOK_UP	3	/* GETPORT of version 2, and GETADDR of version 3 */
#define MOUNT_PROGRAM	100005
#define MOUNT_VERSION	3
enum { MOUNT_MNT = 1, MOUNT_UMNT = 3 };
enum { MNT3_OK, MNT3ERR_NOENT = 2, MNT3ERR_ACCES = 13, MNT3ERR_NOTDIR = 20 };

#define OR_DROP_NFS3 "; if nobody needs NFSv3, set vers3=n under [nfsd] in /etc/nfs.conf there"

static bool ask_for_port(struct tcp_link *rpcbind, u16 *port)
{
	struct rpc_call call;

	call_begin(&call, RPCBIND_PROGRAM, 2, RPCBIND_LOOK_UP, FLAVOR_NONE);
	call_add_word(&call, MOUNT_PROGRAM);
	call_add_word(&call, MOUNT_VERSION);
	call_add_word(&call, IPPROTO_TCP);
	call_add_word(&call, 0);
	if (!tcp_call(rpcbind, &call))
		return false;
	*port = reply_word(&rpcbind->reply);
	return true;
}

/* The answer is an address, and the port's two bytes after dots; or it is empty. */
static bool ask_for_port6(struct tcp_link *rpcbind, u16 *port)
{
	struct rpc_call call;
	struct strbuf address;
	const u8 *bytes;
	u32 length;

	call_begin(&call, RPCBIND_PROGRAM, 3, RPCBIND_LOOK_UP, FLAVOR_NONE);
	call_add_word(&call, MOUNT_PROGRAM);
	call_add_word(&call, MOUNT_VERSION);
	call_add_bytes(&call, "tcp6", strlen("tcp6"));
	call_add_bytes(&call, "", 0);
	call_add_bytes(&call, "", 0);
	if (!tcp_call(rpcbind, &call))
		return false;
	bytes = reply_bytes(&rpcbind->reply, &length);
	address = strf("%.*s", bytes ? (int)length : 0, bytes ? (const char *)bytes : "");
	*port = 0;
	for (int shift = 0; shift <= 8 && strchr(address.text, '.'); shift += 8) {
		char *dot = strrchr(address.text, '.');
		u64 byte;

		if (parse_number(dot + 1, &byte))
			*port |= (u8)byte << shift;
		*dot = 0;
	}
	return true;
}

/* What follows the status of MNT: a file handle, and the flavors that the export takes. */
static bool takes_sys(struct rpc_reply *reply)
{
	u32 length, count;
	bool takes;

	reply_bytes(reply, &length);
	count = reply_word(reply);
	for (takes = !count; count && !reply->truncated; count--)
		takes |= reply_word(reply) <= FLAVOR_SYS;
	return takes;
}

static bool call_mountd(struct tcp_link *mountd, u32 procedure, const char *export)
{
	struct rpc_call call;

	call_begin(&call, MOUNT_PROGRAM, MOUNT_VERSION, procedure, FLAVOR_SYS);
	call_add_bytes(&call, export, strlen(export));
	return tcp_call(mountd, &call);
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
	u32 status;
	bool plain;

	if (!call_mountd(mountd, MOUNT_MNT, export))
		return conclude(NO_SERVICE, "no_mountd", "see the server's log",
				"asked for the export, mountd %s", mountd->fault);
	status = reply_word(&mountd->reply);
	if (mountd->reply.truncated)
		return conclude(NO_SERVICE, bad_reply.word, "see the server's log",
				"mountd gives no good Reply");
	if (status != MNT3_OK)
		return judge_refusal(mountd, status);

	plain = takes_sys(&mountd->reply);
	/* Or the server would list this host as one that has it mounted. */
	call_mountd(mountd, MOUNT_UMNT, export);
	return conclude(plain ? CAN_MOUNT : NEEDS_KERBEROS, "ok", NULL, "mountd grants it");
}

static struct mountable try_mountd(const union address *server, u16 port, double timeout,
				   const char *export)
{
	struct mountable result;
	struct tcp_link mountd;

	if (!tcp_open(&mountd, server, port, timeout) ||
	    !tcp_null(&mountd, MOUNT_PROGRAM, MOUNT_VERSION))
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

	call_begin(&call, NFS_PROGRAM, 3, RPC_NULL, FLAVOR_NONE);
	return link_call(link, &call, &result) && result.reply.other_version;
}

struct mountable nfs3_mountable(struct link *link, const union address *server, const char *export)
{
	struct tcp_link rpcbind;
	bool answered;
	u16 port;

	if (nfsd_lacks_version(link))
		return conclude(NOT_OFFERED, "not_offered", NULL, "the server does not offer it");

	answered = tcp_open(&rpcbind, server, RPCBIND_PORT, link->timeout) &&
		   (server->any.sa_family == AF_INET6 ? ask_for_port6(&rpcbind, &port) :
							ask_for_port(&rpcbind, &port));
	tcp_close(&rpcbind);
	if (!answered)
		return conclude(NO_SERVICE, "no_rpcbind",
				"see that rpcbind runs on the server, and "
				"let TCP port 111 through any firewall" OR_DROP_NFS3,
				"rpcbind, on TCP port %u, %s", RPCBIND_PORT, rpcbind.fault);
	if (!port)
		return conclude(NO_SERVICE, "no_mountd", "on the server, run 'systemctl restart "
				"nfs-mountd'" OR_DROP_NFS3, "rpcbind knows of no mountd");
	return try_mountd(server, port, link->timeout, export);
}
