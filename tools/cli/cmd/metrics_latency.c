// SPDX-License-Identifier: GPL-2.0
/*
 * The histograms of RPCs' times. A client has them for each set of transports, and a server only
 * for all its clients together, so their number does not grow with a fleet.
 */
#include <inttypes.h>

#include "prometheus.h"
#include "speed/latency.h"

/* Every second limit of the kernel's buckets is enough for a dashboard, and halves the series. */
#define BUCKET_STEP	2

/* These labels say whose a histogram is. A server's has none, so its NULL ends their list. */
struct owner {
	const char *server_label, *server, *xprt;
};

static struct strbuf format_limit(u32 bucket)
{
	if (bucket == NFSRDMA_BUCKETS - 1)
		return strf("+Inf");
	return strf("%.6f", nfsrdma_bucket_limit(bucket) / 1e6);
}

static void print_histogram(FILE *out, const char *name, const struct owner *owner, int op,
			    int part, const struct nfsrdma_histogram *histogram)
{
	const char *operation = operation_words[op], *place = part_words[part];
	u64 count = 0;

	for (u32 i = 0; i < NFSRDMA_BUCKETS; i++) {
		count += histogram->buckets[i];
		if (i % BUCKET_STEP)
			continue;
		print_series(out, strf("%s_bucket", name).text, "op", operation, "part", place,
			     "le", format_limit(i).text,
			     owner->server_label, owner->server, "xprt", owner->xprt, NULL);
		fprintf(out, "%" PRIu64 "\n", count);
	}
	print_series(out, strf("%s_sum", name).text, "op", operation, "part", place,
		     owner->server_label, owner->server, "xprt", owner->xprt, NULL);
	print_seconds(out, histogram->sum_us);
	print_series(out, strf("%s_count", name).text, "op", operation, "part", place,
		     owner->server_label, owner->server, "xprt", owner->xprt, NULL);
	fprintf(out, "%" PRIu64 "\n", count);
}

static void print_latency(FILE *out, const char *name, const struct owner *owner,
			  const struct nfsrdma_latency *latency)
{
	_Static_assert(NFSRDMA_BUCKETS % BUCKET_STEP == 1, "the last bucket is printed");

	for (int op = 0; op < NFSRDMA_OP_COUNT; op++)
		for (int part = 0; part < NFSRDMA_PART_COUNT; part++)
			if (histogram_count(&latency->of[op][part]))
				print_histogram(out, name, owner, op, part, &latency->of[op][part]);
}

static void print_waits(FILE *out, const struct healths *healths)
{
	static const char name[] = "rpc_wait_seconds_total";
	static const struct {
		enum key key;
		const char *word;
	} waits[] = {
		{ SESSION_WAIT_US, "session" },
		{ SLOT_WAIT_US, "slot" },
		{ CREDIT_WAIT_US, "credit" },
	};

	print_heading(out, name,
		      "Time that RPCs have waited in the client, by what they waited for");
	for_each_carrier(health, healths) {
		for (size_t kind = 0; kind < ARRAY_SIZE(waits); kind++) {
			u64 sum = 0;

			for (size_t i = 0; i < health->xprt_count; i++)
				sum += record_number(health->xprts[i], waits[kind].key);
			print_series(out, name, "resource", waits[kind].word, "server",
				     health->server.text, "xprt",
				     record_text(health->xprts[0], XPRT), NULL);
			print_seconds(out, sum);
		}
	}
}

/* The transports of a mount come and go together, so their sum never falls. */
void print_mount_latencies(FILE *out, const struct healths *healths)
{
	if (!next_carrier(healths, NULL))
		return;
	print_histogram_heading(out, "rpc_seconds",
				"The time of this client's RPCs, whole and in parts");
	for_each_carrier(health, healths) {
		struct owner owner = { "server", health->server.text,
				       record_text(health->xprts[0], XPRT) };
		struct nfsrdma_latency latency = {};

		for (size_t i = 0; i < health->xprt_count; i++)
			latency_add(&latency, health->xprts[i], NULL);
		print_latency(out, "rpc_seconds", &owner, &latency);
	}
	print_waits(out, healths);
}

void print_nfsd_latency(FILE *out, const struct record *nfsd)
{
	struct nfsrdma_latency latency = {};

	latency_add(&latency, nfsd, NULL);
	print_histogram_heading(out, "nfsd_call_seconds",
				"The time of Calls on this server, whole and in parts");
	print_latency(out, "nfsd_call_seconds", &(struct owner){}, &latency);
}
