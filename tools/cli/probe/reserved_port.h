/* SPDX-License-Identifier: GPL-2.0 */
/* Source ports that a 'secure' export admits. Only root can bind them. */
#ifndef RESERVED_PORT_H
#define RESERVED_PORT_H

#include <unistd.h>

#include <nfsrdma/proto/portable.h>

/*
 * The ports lie below sunrpc.min_resvport, so that a mount which reconnects finds its own port
 * free. They also avoid those of LDAP (636) and of management controllers (664).
 */
#define FIRST_RESERVED_PORT	637
#define RESERVED_PORTS		27

/*
 * Returns each of the ports in turn. Each run starts at another, since the ports of the last run
 * may still be in TIME_WAIT.
 */
static inline u16 next_reserved_port(void)
{
	static u32 turn;

	return FIRST_RESERVED_PORT + (getpid() + turn++) % RESERVED_PORTS;
}

#endif /* RESERVED_PORT_H */
