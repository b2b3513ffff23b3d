// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "null_rpc.h"
#include "path_probe.h"

/*
 * Returns the server's port for @path. A path's record has none, so it comes from a connection of
 * the same mount.
 */
static u16 port_of(const struct record *path, const struct snapshot *snapshot)
{
	for_each_record(xprt, snapshot, XPRT_RECORD) {
		const char *colon = strrchr(record_text(xprt, SERVER), ':');

		if (colon && streq(record_text(xprt, XPRT), record_text(path, XPRT)))
			return atoi(colon + 1);
	}
	return NFSRDMA_PORT;
}

/*
 * Sends a small RPC, a large Call and a request for a large Reply over @link. Returns NULL if all
 * were answered, and otherwise the cause of the failure.
 */
static const struct nfsrdma_explanation *send_rpcs(struct link *link)
{
	struct link_result result;

	if (!null_rpc(link, NULL_SMALL, &result))
		return link->fault;
	if (null_rpc(link, NULL_LARGE_CALL, &result) && null_rpc(link, NULL_LARGE_REPLY, &result))
		return NULL;
	return link->only_user_space ? link->fault : nfsrdma_explain(NFSRDMA_LARGE_TRANSFERS);
}

/*
 * Tests a path from user space. It opens a connection of its own between the two addresses of the
 * @path record, and leaves the mount's connections alone.
 */
struct path_probe probe_path(const struct record *path, const struct snapshot *snapshot,
			     double timeout)
{
	const char *peer = record_text(path, PEER), *local = record_text(path, LOCAL);
	struct link_source source = { .reserved_port = true };
	struct path_probe probe = {};
	union address server;
	struct link link;

	address_resolve(&server, peer, port_of(path, snapshot));
	if (!streq(local, "-"))
		address_resolve(&source.address, local, 0);
	probe.fault = link_open_from(&link, &source, &server, timeout) ? send_rpcs(&link) :
									 link.fault;
	if (probe.fault) {
		/* If nfsd itself is silent, that is no fault of this path. */
		probe.verdict = link.only_user_space || probe.fault == &nfsd_silent ? NOTE : FAIL;
		snprintf(probe.text, sizeof(probe.text), "the path to %s from %s %s: %s", peer,
			 local, probe.verdict == FAIL ? "fails" : "is untested",
			 probe.fault->cause);
	}
	link_close(&link);
	return probe;
}
