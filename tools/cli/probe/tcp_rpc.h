/* SPDX-License-Identifier: GPL-2.0 */
/* RPCs over TCP, to rpcbind, mountd and nfsd. Every step has a deadline. */
#ifndef TCP_RPC_H
#define TCP_RPC_H

#include "rpc_message.h"
#include "util/address.h"

struct tcp_link {
	int fd;
	double timeout;
	bool reserved_port;
	bool silent;		/* it is connected, but a Call had no Reply in time */
	const char *fault;	/* after a failure; it can follow the name of the service */
	struct rpc_reply reply;
	u8 bytes[RPC_ROOM];
};

bool tcp_open(struct tcp_link *link, const union address *server, u16 port, double timeout);
bool tcp_call(struct tcp_link *link, const struct rpc_call *call);
bool tcp_null(struct tcp_link *link, u32 program, u32 version);
u32 tcp_mtu(const struct tcp_link *link);
void tcp_close(struct tcp_link *link);

bool nfsd_is_silent(const union address *server, double timeout);

#endif /* TCP_RPC_H */
