/* SPDX-License-Identifier: GPL-2.0 */
/* How a role's own threads run a connection's completion handlers. */
#ifndef NFSRDMA_POLL_H
#define NFSRDMA_POLL_H

#include <nfsrdma/conn.h>

void nfsrdma_poll(struct nfsrdma_conn *conn);

ktime_t nfsrdma_poll_arrival(struct nfsrdma_conn *conn);
bool nfsrdma_busy_poll_pays(const struct nfsrdma_conn *conn);
void nfsrdma_busy_poll(struct nfsrdma_conn *conn, bool (*done)(void *argument), void *argument);
void nfsrdma_busy_poll_note(struct nfsrdma_conn *conn, ktime_t since, ktime_t handled,
			    u32 limit_us);

#endif /* NFSRDMA_POLL_H */
