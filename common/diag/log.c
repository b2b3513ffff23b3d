// SPDX-License-Identifier: GPL-2.0
/*
 * The log line for a connection's end. It may hold numbers that the peer sent, but never the peer's
 * text.
 */
#include <linux/ratelimit.h>

#include "diag.h"

static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, NFSRDMA_LOG_LINES);

/**
 * nfsrdma_log_cause - log one rate-limited line with the peer, the cause and the cure
 * @what: the words before the peer's address
 * @peer: that address
 * @cause: why
 *
 * Context: Any.
 */
void nfsrdma_log_cause(const char *what, const struct sockaddr_storage *peer,
		       struct nfsrdma_cause cause)
{
	const struct nfsrdma_explanation *why = nfsrdma_explain(cause.reason);
	char detail[64] = "";

	if (!__ratelimit(&limit))
		return;
	if (cause.detail)
		snprintf(detail, sizeof(detail), " (%s)", cause.detail);
	else if (cause.error)
		snprintf(detail, sizeof(detail), " (error %d)", cause.error);

	pr_warn("%s %pISpc: %s%s%s%s%s\n", what, peer,
		cause.from_server ? "the server refused, saying: " : "", why->cause, detail,
		why->cure ? "; " : "", why->cure ?: "");
}
EXPORT_SYMBOL_GPL(nfsrdma_log_cause);
