/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the modules on this host say about one connection, in the kernel log and
 * in their status file. They name a connection by the port of its other end.
 */
#ifndef PEER_OBSERVE_H
#define PEER_OBSERVE_H

#include "case.h"

enum logging { LOGS_NOTHING, LOGS_ONE_LINE, LOGS_ONE_LINE_AT_MOST, LOGS_RATE_LIMITED };

void observe(uint16_t port);

/* A numeric field of the connection's status record. */
uint64_t status_field(const char *key);

/* Waits until the server has finished its part of the handshake. */
void await_established(void);

/* Waits until the server has finished with every Call that it has received. */
void await_no_call_in_flight(void);

/* Waits until the server has started to pull @count Read chunks on the connection. */
void await_read_chunks(uint64_t count);

/* The connection holds no more than the bound in docs/reference/protocol.md. */
void require_bounded_memory(void);

/* Call once the connection is closed: its record must go, and the log be as @expected. */
void require_aftermath(enum logging expected);

#endif
