// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "rates.h"

static struct rate measure(const struct record *conn, const struct record *before, double seconds)
{
	return (struct rate){
		.host = format_ip(record_host(conn)),
		.conn = conn,
		.connections = 1,
		.in_flight = record_number(conn, IN_FLIGHT),
		.granted = record_number(conn, GRANTED),
		.rpcs = record_growth(conn, before, CALLS) / seconds,
		.latency_us = record_growth(conn, before, LATENCY_US) / seconds,
		.sent = record_growth(conn, before, SENT_BYTES) / seconds,
		.received = record_growth(conn, before, RECEIVED_BYTES) / seconds,
		.credit_stalls = record_growth(conn, before, CREDIT_STALLS) / seconds,
		.send_queue_stalls = record_growth(conn, before, SEND_QUEUE_STALLS) / seconds,
		.parts_us[NFSRDMA_PART_THREAD] = record_growth(conn, before, THREAD_US) / seconds,
		.parts_us[NFSRDMA_PART_NFSD] = record_growth(conn, before, NFSD_US) / seconds,
	};
}

void rate_add(struct rate *sum, const struct rate *rate)
{
	sum->connections += rate->connections;
	sum->in_flight += rate->in_flight;
	sum->granted += rate->granted;
	sum->rpcs += rate->rpcs;
	sum->latency_us += rate->latency_us;
	sum->sent += rate->sent;
	sum->received += rate->received;
	sum->credit_stalls += rate->credit_stalls;
	sum->send_queue_stalls += rate->send_queue_stalls;
	for (int part = 0; part < NFSRDMA_PART_COUNT; part++)
		sum->parts_us[part] += rate->parts_us[part];
}

/*
 * Orders rates by host and by role, so that a host which is both our client and our server gets two
 * lines.
 */
static int compare_hosts(const void *a, const void *b)
{
	const struct rate *first = a, *second = b;

	return strverscmp(first->host.text, second->host.text) ?:
	       strcmp(record_text(first->conn, ROLE), record_text(second->conn, ROLE));
}

static int busiest_first(const void *a, const void *b)
{
	const struct rate *first = a, *second = b;

	if (first->rpcs != second->rpcs)
		return first->rpcs < second->rpcs ? 1 : -1;
	return compare_hosts(a, b) ?: (first->conn > second->conn) - (first->conn < second->conn);
}

static void sum_hosts(struct rates *rates)
{
	size_t count = 0;

	qsort(rates->all, rates->count, sizeof(*rates->all), compare_hosts);
	for_each_rate(rate, rates) {
		if (count && !compare_hosts(&rates->all[count - 1], rate))
			rate_add(&rates->all[count - 1], rate);
		else
			rates->all[count++] = *rate;
	}
	rates->count = count;
}

/* Replaces the parts of a server's RPCs with those that the histograms of its transports have. */
static void take_histograms(struct rate *rate, const struct snapshot *snapshot,
			    const struct snapshot *before)
{
	struct nfsrdma_latency latency = {};
	struct nfsrdma_histogram total;

	for_each_record(xprt, snapshot, XPRT_RECORD)
		if (streq(format_ip(record_host(xprt)).text, rate->host.text))
			latency_add(&latency, xprt, find_again(before, XPRT_RECORD, xprt));
	total = latency_of_part(&latency, NFSRDMA_PART_TOTAL);
	rate->p99_us = histogram_p99(&total);
	for (int part = NFSRDMA_PART_CLIENT; rate->p99_us && part < NFSRDMA_PART_COUNT; part++)
		rate->parts_us[part] = latency_of_part(&latency, part).sum_us * rate->rpcs /
				       histogram_count(&total);
}

void rates_measure(struct rates *rates, const struct snapshot *snapshot,
		   const struct snapshot *before, double seconds, bool by_host)
{
	*rates = (struct rates){ need(calloc(snapshot->of[CONN].count + 1, sizeof(*rates->all))) };
	for_each_record(conn, snapshot, CONN)
		if (is_established(conn))
			rates->all[rates->count++] = measure(conn, find_again(before, CONN, conn),
							     seconds);
	if (by_host)
		sum_hosts(rates);
	for (struct rate *rate = rates->all; by_host && rate < rates->all + rates->count; rate++)
		if (rate->rpcs && streq(record_text(rate->conn, ROLE), "client"))
			take_histograms(rate, snapshot, before);
	qsort(rates->all, rates->count, sizeof(*rates->all), busiest_first);
}

void rates_free(struct rates *rates)
{
	free(rates->all);
}
