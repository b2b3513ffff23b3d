/* SPDX-License-Identifier: GPL-2.0 */
/* RPCs over TCP, to rpcbind, mountd and nfsd, through libtirpc. Every step has a deadline. */
#ifndef TCP_RPC_H
#define TCP_RPC_H

#include "rpc_message.h"
#include "util/address.h"

#define NFS_TCP_PORT	2049

struct tcp_link {
	int fd;
	double timeout;
	bool reserved_port;
	bool silent;		/* The link is connected, but a Call had no Reply in time. */
	/* After a failure, this is the end of a sentence that begins with the service's name. */
	const char *fault;
};

struct tcp_call {
	u32 program, version, procedure;
	bool as_user;		/* The credential has this process's user and group. */
	struct rpc_part arguments, results;
};

bool tcp_open(struct tcp_link *link, const union address *server, u16 port, double timeout);
bool tcp_call(struct tcp_link *link, struct tcp_call call);
void tcp_close(struct tcp_link *link);

u32 nfsd_path_mtu(const union address *server, double timeout);
bool nfsd_is_silent(const union address *server, double timeout);

#endif /* TCP_RPC_H */
