// SPDX-License-Identifier: GPL-2.0
/*
 * Checks whether this machine's nfsd keeps up with its Calls. If not, it is either busy or stuck.
 */
#include <inttypes.h>

#include "doctor.h"
#include "probe/sizing.h"
#include "probe/tcp_rpc.h"

#define CHECK "threads"

/* A client over TCP does not show how many Calls it has waiting. This is its default limit. */
#define TCP_CALLS	64
#define MOST_THREADS	512U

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
	bool silent;		/* It has left a NULL RPC unanswered. */
	bool takes_calls;	/* It has begun some Call since the watch began. */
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
 * in stock.
 */
static bool own_nfsd_is_silent(double timeout)
{
	union address self = { .v4 = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } } };

	return nfsd_is_silent(&self, timeout);
}

/* Returns the Calls that nfsd's threads work on, over any transport. */
static struct backlog sum_threads(const struct snapshot *snapshot)
{
	struct backlog backlog = { snapshot->of[THREAD_RECORD].count };

	for_each_record(thread, snapshot, THREAD_RECORD) {
		if (record_number(thread, RUNNING_MS) / 1000 > backlog.oldest) {
			backlog.oldest = record_number(thread, RUNNING_MS) / 1000;
			backlog.client = record_text(thread, CLIENT);
		}
	}
	return backlog;
}

static bool most_threads_work(const struct load *load)
{
	return 2 * load->watch->holders.seen > load->watch->holders.readings * load->threads;
}

/* Storage that is merely slow answers long Calls now and then, which a frozen one does not. */
static bool has_ended_long_calls(const struct load *load)
{
	struct nfsrdma_histogram nfsd = latency_of_part(&load->latency, NFSRDMA_PART_NFSD);

	return histogram_count_over(&nfsd, 1000000);
}

static bool report_stuck(const struct load *load, double timeout)
{
	struct backlog all = sum_threads(&load->watch->after);
	const struct backlog *running = all.oldest >= STALLED_SECONDS ? &all : &load->running;
	struct strbuf threads = format_count(load->threads, "thread");
	const struct backlog *queued = &load->queued;

	if (running->oldest >= (has_ended_long_calls(load) ? STALLED_SECONDS : SLOW_SECONDS))
		finding(load->verdict, CHECK, "threads_stuck",
			"nfsd is stuck: Calls hold %" PRIu64 " of "
			"its %s, the oldest, from %s, for %s; it has %s queued",
			running->count, threads.text, running->client,
			format_duration(running->oldest).text,
			format_count(queued->count, "more Call").text);
	else if (queued->oldest >= SLOW_SECONDS && !(load->takes_calls && most_threads_work(load)))
		finding(load->verdict, CHECK, "no_free_thread",
			"nfsd is stuck: a Call from %s has waited %s for one of its %s",
			queued->client, format_duration(queued->oldest).text, threads.text);
	else if (load->silent && !load->takes_calls)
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
		if (!streq(holders->all[i].proto.text, "rdma") &&
		    holders->all[i].seen >= holders->readings)
			calls += TCP_CALLS;
	while ((threads <= calls || threads < suitable_nfsd_threads()) && threads < MOST_THREADS)
		threads *= 2;
	return threads;
}

/*
 * Calls that wait while the threads turn over quickly lack processors or a wider link. More threads
 * help only if most of them are held for long. An overdue Call is a fault in either case.
 */
static bool report_busy(const struct load *load, double timeout)
{
	struct nfsrdma_histogram waits = latency_of_part(&load->latency, NFSRDMA_PART_THREAD);
	double wait_us = max(histogram_mean(&waits), load->queued.oldest * 1e6);
	const struct holders *holders = &load->watch->holders;
	/* A Call that is seen at a random moment has had half its time, on average. */
	double held_us = 2000.0 * holders->running_ms / (holders->seen ?: 1);
	u32 more = threads_to_run(load);

	if (load->silent)
		wait_us = max(wait_us, timeout * 1e6);
	else if (load->queued.oldest < SLOW_SECONDS &&
		 (wait_us < SLOW_US || held_us < SLOW_US || !most_threads_work(load)))
		return false;
	finding(load->verdict, CHECK, "threads_busy",
		"nfsd is busy, not stuck: Calls wait %s for one of its %s%s%s",
		format_latency(wait_us).text, format_count(load->threads, "thread").text,
		holders->seen ? strf(", as each Call holds one for about %s; ",
				     format_latency(held_us).text).text : "",
		format_holders(holders));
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
	/* A NULL RPC is needed only if the watch has shown neither progress nor an overdue Call. */
	load.takes_calls = nfsd_calls_taken() != taken;
	if (is_the_target && !load.takes_calls &&
	    max(load.running.oldest, load.queued.oldest) < SLOW_SECONDS) {
		load.silent = own_nfsd_is_silent(timeout);
		load.takes_calls = nfsd_calls_taken() != taken;
	}
	if (report_stuck(&load, timeout) || report_busy(&load, timeout))
		return false;
	if (load.running.oldest >= SLOW_SECONDS) {
		finding(load.verdict, "speed", "slow_storage",
			"nfsd is not stuck, but has had a Call from %s for %s",
			load.running.client, format_duration(load.running.oldest).text);
		cure("look at the storage with 'iostat -x 1'");
		return false;
	}
	finding(GOOD, CHECK, "ok", "nfsd has %s, and no Call has waited long for one",
		format_count(load.threads, "thread").text);
	return !is_the_target || !report_slow_storage("this server", &load.latency, watch->seconds);
}
