// SPDX-License-Identifier: GPL-2.0
/*
 * Says where the time of a mount's RPCs went while doctor watched.
 *
 * A program that asks for more than the mount can carry makes a queue somewhere, however healthy
 * the mount is. So a long part is a fault only if the mount's own load does not explain it.
 */
#include <inttypes.h>

#include "doctor.h"
#include "probe/params.h"

#define CHECK "speed"

/* RPCs that take less than this many microseconds get no advice. */
#define NOTABLE_US	10000
#define FEWEST_SLOW_RPCS	3
/* A limit on the Calls in flight is too low if it is under this. Every default is above it. */
#define FEW_CALLS	16
/* Calls wait because of other clients if nfsd gives this mount less than this share of a thread. */
#define STARVED_THREADS	0.1
/* A round trip is too long from this many microseconds, unless this many bytes queue within it. */
#define LATE_US		50000
#define QUEUED_BYTES	(256 * 1024)

/* What one set of transports did during the watch. */
struct sample {
	const char *name;
	double seconds;
	struct nfsrdma_latency latency;
	u64 rpcs;
	double means[NFSRDMA_PART_COUNT];
	u64 session_wait_us, slot_wait_us, credit_wait_us, most_requests;

	/*
	 * These come from its connections. @conn has the highest grant, or is NULL if none is left.
	 */
	const struct record *conn;
	u64 bytes, round_trip_us;
};

static const char *const operations[NFSRDMA_OP_COUNT] = { "reads", "writes", "metadata" };

static const struct {
	const char *place, *cure;
} parts[NFSRDMA_PART_COUNT] = {
	[NFSRDMA_PART_CLIENT] = { "in the client",
		"the programs ask for more at once than the mount carries, or this host's processors are busy; the next largest part sets the rate" },
	[NFSRDMA_PART_WIRE] = { "on the wire",
		"compare the rates in 'nfsrdma path' with the ports'; a full link needs another rail" },
	[NFSRDMA_PART_THREAD] = { "waiting for a thread",
		"run 'nfsrdma doctor' on the server, which says who has nfsd's threads and how many to run" },
	[NFSRDMA_PART_NFSD] = { "in nfsd", "look at the server's storage with 'iostat -x 1'" },
	[NFSRDMA_PART_SERVER] = { "on the server or in its transfers",
		"unless the link is full, look at the server's storage with 'iostat -x 1', and at whether its threads are all busy" },
};

static void add_conns(struct sample *sample, const struct record *xprt, const struct watch *watch)
{
	for_each_record(conn, &watch->after, CONN) {
		u64 round_trip_us = record_number(conn, ROUND_TRIP_US);
		const struct record *before;

		if (!streq(record_text(conn, XPRT), record_text(xprt, XPRT)) ||
		    !is_established(conn))
			continue;
		before = find_again(&watch->before, CONN, conn);
		sample->bytes += record_growth(conn, before, SENT_BYTES) +
				 record_growth(conn, before, RECEIVED_BYTES);
		if (round_trip_us)
			sample->round_trip_us = min(sample->round_trip_us ?: round_trip_us,
						    round_trip_us);
		/* A new connection has only one credit until its first Reply. */
		if (record_number(conn, CALLS) &&
		    (!sample->conn ||
		     record_number(conn, GRANTED) > record_number(sample->conn, GRANTED)))
			sample->conn = conn;
	}
}

static void take_sample(struct sample *sample, const struct mount_health *health,
			const struct watch *watch)
{
	struct nfsrdma_histogram total;

	*sample = (struct sample){
		health->mount ? health->mount->folder : health->server.text, watch->seconds
	};
	for (size_t i = 0; i < health->xprt_count; i++) {
		const struct record *before = find_again(&watch->before, XPRT_RECORD,
							 health->xprts[i]);
		const struct record *xprt = find_again(&watch->after, XPRT_RECORD,
						       health->xprts[i]);

		if (!xprt)
			continue;
		latency_add(&sample->latency, xprt, before);
		/*
		 * NFSv4.0 has no session, and its RPCs wait only for one another's OPEN and CLOSE.
		 */
		if (!health->mount || !streq(health->mount->version.text, "4.0"))
			sample->session_wait_us += record_growth(xprt, before, SESSION_WAIT_US);
		sample->slot_wait_us += record_growth(xprt, before, SLOT_WAIT_US);
		sample->credit_wait_us += record_growth(xprt, before, CREDIT_WAIT_US);
		sample->most_requests += record_number(xprt, MOST_REQUESTS);
		add_conns(sample, xprt, watch);
	}
	total = latency_of_part(&sample->latency, NFSRDMA_PART_TOTAL);
	sample->rpcs = histogram_count(&total);
	for (int part = 0; sample->rpcs && part < NFSRDMA_PART_COUNT; part++)
		sample->means[part] = (double)latency_of_part(&sample->latency, part).sum_us /
				      sample->rpcs;
}

/* Returns how many RPCs were in a part at once, on average, from its mean time (Little's law). */
static double at_once(const struct sample *sample, double mean_us)
{
	return mean_us * sample->rpcs / (sample->seconds * 1e6);
}

/* A rare slow operation, such as a COMMIT after many writes, is no cause of slowness. */
static bool is_steadily_slow(const struct nfsrdma_histogram *part, double seconds)
{
	return histogram_mean(part) >= SLOW_US && part->sum_us >= seconds * 1e6 / 3 &&
	       histogram_count_over(part, SLOW_US) >= FEWEST_SLOW_RPCS;
}

/*
 * Reports each kind of operation for which nfsd was slow during a watch of these @seconds. Returns
 * whether there is one. A server's own histograms serve as well as a client's.
 */
bool report_slow_storage(const char *name, const struct nfsrdma_latency *latency, double seconds)
{
	struct nfsrdma_histogram waits = latency_of_part(latency, NFSRDMA_PART_THREAD);
	double thread_us = histogram_mean(&waits);
	bool found = false;

	for (int op = 0; op < NFSRDMA_OP_COUNT; op++) {
		const struct nfsrdma_histogram *nfsd = &latency->of[op][NFSRDMA_PART_NFSD];

		if (!is_steadily_slow(nfsd, seconds))
			continue;
		finding(FAIL, CHECK, "slow_storage",
			"%s: the time is spent in nfsd, which takes %s for %s", name,
			format_latency(histogram_mean(nfsd)).text, operations[op]);
		cure("%s%s%s", parts[NFSRDMA_PART_NFSD].cure,
		     thread_us < SLOW_US ? "" : "; Calls also wait for a thread, so ",
		     thread_us < SLOW_US ? "" : parts[NFSRDMA_PART_THREAD].cure);
		found = true;
	}
	return found;
}

static bool blame_threads(const struct sample *sample)
{
	if (sample->means[NFSRDMA_PART_THREAD] < SLOW_US ||
	    at_once(sample, sample->means[NFSRDMA_PART_NFSD]) >= STARVED_THREADS)
		return false;
	finding(FAIL, CHECK, "threads_busy", "%s: Calls wait %s for one of nfsd's threads, which "
		"other clients or mounts hold; nfsd then takes only %s", sample->name,
		format_latency(sample->means[NFSRDMA_PART_THREAD]).text,
		format_latency(sample->means[NFSRDMA_PART_NFSD]).text);
	cure("%s", parts[NFSRDMA_PART_THREAD].cure);
	return true;
}

/*
 * With a server that does not tell its parts, its time includes our own queue for its link. That
 * queue does not explain long gaps between the Replies.
 */
static bool blame_other_server(const struct sample *sample)
{
	const struct nfsrdma_histogram *worst = &sample->latency.of[0][NFSRDMA_PART_SERVER];
	double server_us = sample->means[NFSRDMA_PART_SERVER];
	const char *operation = operations[0];

	for (int op = 1; op < NFSRDMA_OP_COUNT; op++) {
		if (sample->latency.of[op][NFSRDMA_PART_SERVER].sum_us > worst->sum_us) {
			worst = &sample->latency.of[op][NFSRDMA_PART_SERVER];
			operation = operations[op];
		}
	}
	if (!is_steadily_slow(worst, sample->seconds) ||
	    server_us / max(at_once(sample, server_us), 1.0) < SLOW_US ||
	    server_us < sample->means[NFSRDMA_PART_WIRE])
		return false;
	finding(FAIL, CHECK, "slow_server",
		"%s: the server takes %s for %s; the network's round trip is %s", sample->name,
		format_latency(histogram_mean(worst)).text, operation,
		sample->round_trip_us ? format_latency(sample->round_trip_us).text :
					"unknown, and part of that");
	cure("%s", parts[NFSRDMA_PART_SERVER].cure);
	return true;
}

static void report_limit(const struct sample *sample, const char *reason, const char *what,
			 u64 limit)
{
	double client_us = sample->means[NFSRDMA_PART_CLIENT];

	finding(FAIL, CHECK, reason,
		"%s: Calls wait %s in the client for %s, which allow only about %" PRIu64
		" at once; once sent, they take %s",
		sample->name, format_latency(client_us).text, what, limit,
		format_latency(sample->means[NFSRDMA_PART_TOTAL] - client_us).text);
}

/* Reports the limit that keeps Calls in the client, if it is a low one. Returns whether it is. */
static bool blame_limit(const struct sample *sample)
{
	double client_us = sample->means[NFSRDMA_PART_CLIENT];
	double away_us = sample->means[NFSRDMA_PART_TOTAL] - client_us;
	u64 waited_us = sample->slot_wait_us + sample->credit_wait_us;
	u64 credits = record_number(sample->conn, CREDITS);
	u64 granted = record_number(sample->conn, GRANTED);

	if (client_us < away_us || at_once(sample, away_us) < 1.0 / 3 ||
	    waited_us + sample->session_wait_us < client_us * sample->rpcs / 2)
		return false;
	if (sample->session_wait_us > waited_us && sample->most_requests < FEW_CALLS &&
	    sample->most_requests < granted) {
		report_limit(sample, "small_session", "the NFSv4 session's slots",
			     sample->most_requests);
		cure("raise /sys/module/nfs/parameters/max_session_slots to 64 or more, and mount again; "
		     "if it is that high, the server has granted few for lack of memory");
	} else if (credits < FEW_CALLS && waited_us) {
		report_limit(sample, "few_slots", "the transport's slots", credits);
		cure("raise that limit, which is set by %s, to %u and mount again",
		     limit_source(false, CREDITS, record_text(sample->conn, CREDITS_BY)),
		     NFSRDMA_CREDITS_DEFAULT);
	} else if (granted < FEW_CALLS && sample->credit_wait_us) {
		report_limit(sample, "few_credits", "the server's credits", granted);
		cure("on the server, run 'sysctl sunrpc.svc_rdma.max_requests=%u'; then mount again",
		     NFSRDMA_CREDITS_DEFAULT);
	} else {
		return false;
	}
	return true;
}

static bool blame_network(const struct sample *sample)
{
	if (sample->round_trip_us < LATE_US || sample->means[NFSRDMA_PART_WIRE] < LATE_US ||
	    sample->bytes / sample->seconds * sample->round_trip_us / 1e6 >= QUEUED_BYTES)
		return false;
	finding(FAIL, CHECK, "slow_network",
		"%s: the network's round trip is %s, while it carries only %s/s", sample->name,
		format_latency(sample->round_trip_us).text,
		format_bytes(sample->bytes / sample->seconds).text);
	cure("look for a slow or congested link on the way to the server; 'ping' shows its round trip too");
	return true;
}

static enum nfsrdma_part largest_part(const struct sample *sample)
{
	enum nfsrdma_part largest = NFSRDMA_PART_CLIENT;

	for (enum nfsrdma_part part = largest; part < NFSRDMA_PART_COUNT; part++)
		if (sample->means[part] > sample->means[largest])
			largest = part;
	return largest;
}

static void report_parts(const struct sample *sample, bool has_fault)
{
	struct nfsrdma_histogram total = latency_of_part(&sample->latency, NFSRDMA_PART_TOTAL);
	bool notable = has_fault || histogram_mean(&total) >= NOTABLE_US;
	char list[NFSRDMA_PART_COUNT * 2 * sizeof(struct strbuf)], *end = list;

	*end = 0;
	for (int part = NFSRDMA_PART_CLIENT; part < NFSRDMA_PART_COUNT; part++)
		if (sample->means[part] >= 0.5)
			end += sprintf(end, "%s%s %s", end > list ? ", " : "",
				       format_latency(sample->means[part]).text, parts[part].place);
	finding(notable ? NOTE : GOOD, CHECK, notable ? "largest_part" : "ok",
		"%s: %s in %.0f s took %s each (99%% within %s), mostly %s: %s", sample->name,
		format_count(sample->rpcs, "RPC").text, sample->seconds,
		format_latency(histogram_mean(&total)).text,
		format_latency(histogram_p99(&total)).text, parts[largest_part(sample)].place,
		list);
	if (notable && !has_fault)
		cure("for more speed: %s", parts[largest_part(sample)].cure);
}

/*
 * The rates of the paths and the round trip are judged only if nothing else explains them, as a
 * lost packet or a stalled server spoils both.
 */
static void judge(const struct sample *sample, const struct server_paths *paths,
		  const struct watch *watch, bool loses_packets)
{
	bool explained = report_slow_storage(sample->name, &sample->latency, sample->seconds) ||
			 blame_threads(sample) || loses_packets;

	explained = explained || (paths && report_slow_paths(paths, watch)) ||
		    blame_network(sample) || blame_other_server(sample);
	report_parts(sample, (sample->conn && blame_limit(sample)) || explained);
}

/* A data server has no mount of its own, and counts for each mount that uses pNFS. */
static bool is_covered(const struct doctor_target *target, const struct mount_health *health)
{
	if (target->kind != TARGET_MOUNT)
		return target_covers(target, health->server.text);
	for_each_data_server(server, target->health)
		if (server == health)
			return true;
	return target->health->xprt_count && target->health->xprts[0] == health->xprts[0];
}

void check_speed(const struct doctor_target *target, const struct healths *healths,
		 const struct watch *watch, bool loses_packets)
{
	struct sample sample;
	struct paths paths;

	if (!watch->seconds)
		return;
	paths_sum(&paths, &watch->after);
	for_each_carrier(health, healths) {
		if (!is_covered(target, health))
			continue;
		take_sample(&sample, health->mount && target->mount ? target->health : health,
			    watch);
		if (sample.rpcs)
			judge(&sample, paths_of_server(&paths, health->server.text), watch,
			      loses_packets);
	}
	paths_free(&paths);
}
