// SPDX-License-Identifier: GPL-2.0
/* Checks whether this machine's nfsd keeps up with its Calls. */
#include <inttypes.h>

#include "doctor.h"
#include "probe/tcp_rpc.h"

#define CHECK "threads"

/* The Calls of all RDMA clients that are at one stage: running in nfsd, or queued for it. */
struct backlog {
	u64 count;
	u64 oldest;		/* The age of the oldest Call, in seconds. */
	const char *client;	/* The client of the oldest Call. */
};

static struct backlog sum(const struct snapshot *snapshot, enum key count, enum key oldest)
{
	struct backlog backlog = {};

	for_each_record(client, snapshot, CLIENT_RECORD) {
		backlog.count += record_number(client, count);
		if (record_number(client, oldest) > backlog.oldest) {
			backlog.oldest = record_number(client, oldest);
			backlog.client = record_text(client, CLIENT);
		}
	}
	return backlog;
}

/*
 * Asks this host's own nfsd over TCP, since the status file does not show Calls that came over TCP
 * or through stock.
 */
static bool own_nfsd_is_silent(double timeout)
{
	union address self = { .v4 = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } } };

	return nfsd_is_silent(&self, timeout);
}

/* Returns whether it does. */
bool check_threads(const struct snapshot *snapshot, double timeout, bool is_the_target)
{
	struct backlog running = sum(snapshot, RUNNING, OLDEST_RUNNING);
	struct backlog queued = sum(snapshot, QUEUED, OLDEST_QUEUED);
	enum verdict verdict = is_the_target ? FAIL : NOTE;
	struct strbuf threads = format_count(nfsd_threads(), "thread");

	if (running.oldest >= SLOW_SECONDS) {
		finding(verdict, CHECK, "threads_stuck", "nfsd is stuck: Calls hold %" PRIu64 " of "
			"its %s, the oldest, from %s, for %s; it has %s queued", running.count,
			threads.text, running.client, format_duration(running.oldest).text,
			format_count(queued.count, "more Call").text);
	} else if (queued.oldest >= SLOW_SECONDS) {
		finding(verdict, CHECK, "no_free_thread",
			"nfsd is stuck: a Call from %s has waited "
			"%s for one of its %s",
			queued.client, format_duration(queued.oldest).text, threads.text);
	} else if (is_the_target && own_nfsd_is_silent(timeout)) {
		finding(verdict, CHECK, "no_free_thread",
			"nfsd is stuck: none of its %s took a NULL "
			"RPC within %g s",
			threads.text, timeout);
	} else {
		finding(GOOD, CHECK, "ok", "nfsd has %s, and no Call has waited long",
			threads.text);
		return true;
	}
	cure("see where they wait with 'ps -C nfsd -o pid,stat,wchan:32'; percpu_rwsem_wait means "
	     "a frozen file system, which 'fsfreeze --unfreeze FOLDER' thaws; or check the storage");
	return false;
}
