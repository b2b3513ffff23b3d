/* SPDX-License-Identifier: GPL-2.0 */
/* Source ports that a 'secure' export admits. Only root can bind them. */
#ifndef RESERVED_PORT_H
#define RESERVED_PORT_H

#include <unistd.h>

#include <nfsrdma/proto/portable.h>

/*
 * Below sunrpc.min_resvport, as a mount that reconnects wants its own port back, and between
 * those of LDAP (636) and of management controllers (664).
 */
#define FIRST_RESERVED_PORT	637
#define RESERVED_PORTS		27

/* Each in turn. The last run's may still be in TIME_WAIT, so each run starts elsewhere. */
static inline u16 next_reserved_port(void)
{
	static u32 turn;

	return FIRST_RESERVED_PORT + (getpid() + turn++) % RESERVED_PORTS;
}

#endif /* RESERVED_PORT_H */
