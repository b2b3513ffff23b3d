// SPDX-License-Identifier: GPL-2.0
/* Checks whether this machine's nfsd keeps up with its Calls. If not, it is either busy or stuck. */
#include <inttypes.h>

#include "doctor.h"
#include "probe/sizing.h"
#include "probe/tcp_rpc.h"

#define CHECK "threads"

/* A client over TCP does not show how many Calls it has waiting. This is its default limit. */
#define TCP_CALLS	64
#define MOST_THREADS	512U
/* This bucket and those above it hold the Calls that nfsd has had for over a second. */
#define LONG_BUCKET	17

/* The Calls of all RDMA clients that are at one stage: running in nfsd, or queued for it. */
struct backlog {
	u64 count;
	u64 oldest;		/* The age of the oldest Call, in seconds. */
	const char *client;	/* The client of the oldest Call. */
};

/* What nfsd did during the watch, and what it has left. */
struct load {
	enum verdict verdict;
	u32 threads;
	struct backlog running, queued;
	const struct watch *watch;
	struct nfsrdma_latency latency;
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
 * Asks this host's own nfsd over TCP, since the status file does not show Calls that wait there or
 * in stock. An nfsd that takes other Calls meanwhile is only busy.
 */
static bool own_nfsd_is_silent(double timeout)
{
	union address self = { .v4 = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } } };
	u64 taken = nfsd_calls_taken();

	return nfsd_is_silent(&self, timeout) && nfsd_calls_taken() == taken;
}

/* Storage that is merely slow answers long Calls now and then, which a frozen one does not. */
static bool has_ended_long_calls(const struct load *load)
{
	struct nfsrdma_histogram nfsd = latency_of_part(&load->latency, NFSRDMA_PART_NFSD);

	for (u32 i = LONG_BUCKET; i < NFSRDMA_BUCKETS; i++)
		if (nfsd.buckets[i])
			return true;
	return false;
}

static bool report_stuck(const struct load *load, bool takes_calls, double timeout)
{
	const struct backlog *running = &load->running, *queued = &load->queued;
	struct strbuf threads = format_count(load->threads, "thread");

	if (running->oldest >= (has_ended_long_calls(load) ? STALLED_SECONDS : SLOW_SECONDS))
		finding(load->verdict, CHECK, "threads_stuck", "nfsd is stuck: Calls hold %" PRIu64 " of "
			"its %s, the oldest, from %s, for %s; it has %s queued", running->count,
			threads.text, running->client, format_duration(running->oldest).text,
			format_count(queued->count, "more Call").text);
	else if (takes_calls)
		return false;
	else if (queued->oldest >= SLOW_SECONDS)
		finding(load->verdict, CHECK, "no_free_thread",
			"nfsd is stuck: a Call from %s has waited %s for one of its %s",
			queued->client, format_duration(queued->oldest).text, threads.text);
	else if (load->verdict == FAIL && own_nfsd_is_silent(timeout))
		finding(load->verdict, CHECK, "no_free_thread",
			"nfsd is stuck: none of its %s took a NULL RPC within %g s", threads.text,
			timeout);
	else
		return false;
	cure("see where they wait with 'ps -C nfsd -o pid,stat,wchan:32'; percpu_rwsem_wait means "
	     "a frozen file system, which 'fsfreeze --unfreeze FOLDER' thaws; or check the storage");
	return true;
}

/* Returns enough threads for each Call that runs or waits now, as a power of two. */
static u32 threads_to_run(const struct load *load)
{
	const struct holders *holders = &load->watch->holders;
	u64 calls = load->threads + load->queued.count;
	u32 threads = 1;

	for (size_t i = 0; i < holders->count; i++)
		if (!streq(holders->all[i].proto.text, "rdma") && holders->all[i].seen >= holders->readings)
			calls += TCP_CALLS;
	while (threads <= max(calls, (u64)suitable_nfsd_threads()) && threads < MOST_THREADS)
		threads *= 2;
	return threads;
}

/*
 * Calls that wait while the threads turn over quickly lack processors or a wider link. More threads
 * help only if most of them are held for long.
 */
static bool report_busy(const struct load *load)
{
	struct nfsrdma_histogram waits = latency_of_part(&load->latency, NFSRDMA_PART_THREAD);
	double wait_us = max(histogram_mean(&waits), load->queued.oldest * 1e6);
	const struct holders *holders = &load->watch->holders;
	u32 more = threads_to_run(load);

	if (wait_us < SLOW_US || 2 * holders->seen <= holders->readings * load->threads ||
	    holders->running_ms * 1000 < holders->seen * SLOW_US / 2)
		return false;
	finding(load->verdict, CHECK, "threads_busy", "nfsd is busy, not stuck: Calls wait %s for one "
		"of its %s, as each Call holds one for about %s; %s", format_latency(wait_us).text,
		format_count(load->threads, "thread").text,
		format_latency(2000.0 * holders->running_ms / holders->seen).text, format_holders(holders));
	if (more > load->threads)
		cure("run 'rpc.nfsd %u'; to make that last, set threads=%u under [nfsd] in /etc/nfs.conf; "
		     "and look at the storage with 'iostat -x 1'", more, more);
	else
		cure("more threads would only queue for the storage; look at that with 'iostat -x 1'");
	return true;
}

/* Returns whether nfsd keeps up. @taken is nfsd's count of Calls from before the watch. */
bool check_threads(const struct watch *watch, u64 taken, double timeout, bool is_the_target)
{
	struct load load = {
		.verdict = is_the_target ? FAIL : NOTE,
		.threads = nfsd_threads(),
		.running = sum(&watch->after, RUNNING, OLDEST_RUNNING),
		.queued = sum(&watch->after, QUEUED, OLDEST_QUEUED),
		.watch = watch,
	};

	for_each_record(nfsd, &watch->after, NFSD_RECORD)
		latency_add(&load.latency, nfsd, find_again(&watch->before, NFSD_RECORD, nfsd));
	if (report_stuck(&load, nfsd_calls_taken() != taken, timeout) || report_busy(&load))
		return false;
	finding(GOOD, CHECK, "ok", "nfsd has %s, and no Call has waited long",
		format_count(load.threads, "thread").text);
	return !is_the_target || !report_slow_storage("this server", &load.latency, watch->seconds);
}
