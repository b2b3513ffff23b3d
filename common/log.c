// SPDX-License-Identifier: GPL-2.0
/* The core's lines in the kernel log. They hold numbers of the peer's, but never its text. */
#include <linux/ratelimit.h>

#include "core.h"

#define LINES_PER_INTERVAL	100

/* Apart, so that a flood of bad messages cannot hide why a connection ended. */
static DEFINE_RATELIMIT_STATE(end_limit, DEFAULT_RATELIMIT_INTERVAL, LINES_PER_INTERVAL);
static DEFINE_RATELIMIT_STATE(fault_limit, DEFAULT_RATELIMIT_INTERVAL, LINES_PER_INTERVAL);

static void log_cause(const char *what, const struct sockaddr_storage *peer,
		      const struct nfsrdma_cause *cause)
{
	const struct nfsrdma_explanation *why = nfsrdma_explain(cause->reason);
	char detail[64] = "";

	if (!__ratelimit(&end_limit))
		return;
	if (cause->detail)
		snprintf(detail, sizeof(detail), " (%s)", cause->detail);
	else if (cause->error)
		snprintf(detail, sizeof(detail), " (error %d)", cause->error);

	pr_warn("%s %pISpc: %s%s%s%s%s\n", what, peer,
		cause->from_server ? "the server refused, saying: " : "", why->cause, detail,
		why->cure ? "; " : "", why->cure ?: "");
}

/* We ended it, or a client left with nothing in progress. */
static bool is_orderly(struct nfsrdma_conn *conn, enum nfsrdma_reason reason)
{
	return reason == NFSRDMA_CLOSED ||
	       (reason == NFSRDMA_PEER_CLOSED && conn->ops->role == NFSRDMA_SERVER &&
		!READ_ONCE(conn->credits.held));
}

void nfsrdma_log_end(struct nfsrdma_conn *conn, const struct nfsrdma_cause *cause)
{
	bool client = conn->ops->role == NFSRDMA_CLIENT;

	if (is_orderly(conn, cause->reason))
		return;
	if (conn->announced)
		log_cause(client ? "lost the connection to" : "lost the connection from",
			  &conn->peer, cause);
	else if (!(conn->quiet_reasons & BIT_ULL(cause->reason)))
		log_cause(client ? "cannot make a connection to" : "cannot take a connection from",
			  &conn->peer, cause);
}

void nfsrdma_log_refusal(const struct sockaddr_storage *peer, enum nfsrdma_reason reason)
{
	log_cause("cannot take a connection from", peer,
		  &(struct nfsrdma_cause){ .reason = reason });
}

void nfsrdma_log_fault(struct nfsrdma_conn *conn, u32 xid, enum nfsrdma_fault fault)
{
	nfsrdma_count(conn, NFSRDMA_BAD_MESSAGES, 1);
	if (__ratelimit(&conn->fault_limit) && __ratelimit(&fault_limit))
		pr_warn("bad message from %pISpc (XID 0x%08x): %s\n", &conn->peer, xid,
			nfsrdma_fault_text(fault));
}
EXPORT_SYMBOL_GPL(nfsrdma_log_fault);
