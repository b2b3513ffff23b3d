// SPDX-License-Identifier: GPL-2.0
/* nfsrdma ping: NULL RPCs from user space, with none of the modules. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "clock.h"
#include "command.h"
#include "json.h"
#include "null_rpc.h"

#define DEFAULT_COUNT 4

struct tally {
	u32 sent, answered;
	double least, sum, most;
};

static void print_params(const struct link *link, const union address *server)
{
	const struct nfsrdma_params *params = &link->params;

	printf("Connected to %s on ", label_address(server).text);
	put_text(stdout, link_device(link));
	printf(". A mount would have:\n  credits   %u asked (%s)\n", params->credits,
	       nfsrdma_bound_word(params->by.credits));
	printf("  reads     IRD %u (%s), ORD %u (%s)\n", params->ird,
	       nfsrdma_bound_word(params->by.ird), params->ord, nfsrdma_bound_word(params->by.ord));
	printf("  inline    send %u (%s), receive %u (%s)%s\n", params->send_inline,
	       nfsrdma_bound_word(params->by.send_inline), params->recv_inline,
	       nfsrdma_bound_word(params->by.recv_inline),
	       link->server.has_private_data ? "" : "; the server names no sizes");
	printf("  keys      remote invalidation %s\n", params->remote_invalidation ? "on" : "off");
}

static void json_decided(const char *key, u32 value, enum nfsrdma_bound by)
{
	json_number(key, value);
	json_text(label("%s_by", key).text, nfsrdma_bound_word(by));
}

static void json_params(const struct link *link)
{
	const struct nfsrdma_params *params = &link->params;

	json_text("device", link_device(link));
	json_decided("credits", params->credits, params->by.credits);
	json_decided("ird", params->ird, params->by.ird);
	json_decided("ord", params->ord, params->by.ord);
	json_decided("send_inline", params->send_inline, params->by.send_inline);
	json_decided("recv_inline", params->recv_inline, params->by.recv_inline);
	json_bool("remote_invalidation", params->remote_invalidation);
}

static void report_reply(struct tally *tally, const struct null_result *result, bool json)
{
	double time = result->microseconds;

	tally->least = tally->answered++ ? min(tally->least, time) : time;
	tally->most = max(tally->most, time);
	tally->sum += time;
	if (json) {
		json_open(NULL, '{');
		json_number("time_us", time + 0.5);
		json_number("granted", result->grant);
		json_close('}');
	} else {
		printf("Reply %u: %s, %u credits granted\n", tally->answered,
		       label_latency(time).text, result->grant);
	}
	fflush(stdout);
}

/* Returns a descriptor that becomes readable on Ctrl-C, so that the summary still appears. */
static int catch_interrupt(void)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	if (fd >= 0)
		sigprocmask(SIG_BLOCK, &set, NULL);
	return fd;
}

static void send_pings(struct link *link, struct tally *tally, const struct options *options)
{
	struct pollfd interrupted = { catch_interrupt(), POLLIN };
	struct null_result result;
	double due = 0;

	while (tally->sent < (options->count ?: DEFAULT_COUNT) &&
	       !poll_until(&interrupted, 1, due)) {
		due = now() + options->interval;
		tally->sent++;
		if (!null_rpc(link, NULL_SMALL, &result))
			break;
		report_reply(tally, &result, options->json);
	}
	close(interrupted.fd);
}

static void ping_as_text(struct link *link, const union address *server,
			 const struct options *options)
{
	struct tally tally = {};

	if (!link->fault) {
		print_params(link, server);
		send_pings(link, &tally, options);
		printf("%u sent, %u answered", tally.sent, tally.answered);
		if (tally.answered)
			printf("; least %s, mean %s, most %s", label_latency(tally.least).text,
			       label_latency(tally.sum / tally.answered).text,
			       label_latency(tally.most).text);
		putchar('\n');
	}
	if (link->fault)
		complain("%s: %s%s; %s", label_address(server).text, link->fault->cause,
			 *link->detail.text ? label(" (%s)", link->detail.text).text : "",
			 link->fault->cure ?: "try again");
}

static void json_fault(const struct nfsrdma_explanation *fault, const char *detail)
{
	json_text("reason", fault->word);
	json_text("text", fault->cause);
	json_text("detail", *detail ? detail : NULL);
	json_text("cure", fault->cure);
}

static void ping_as_json(struct link *link, const union address *server,
			 const struct options *options)
{
	struct tally tally = {};

	json_open(NULL, '{');
	json_text("peer", label_address(server).text);
	if (!link->fault)
		json_params(link);
	json_open("replies", '[');
	if (!link->fault)
		send_pings(link, &tally, options);
	json_close(']');
	json_number("sent", tally.sent);
	json_number("answered", tally.answered);
	if (link->fault)
		json_fault(link->fault, link->detail.text);
	json_close('}');
}

enum exit_code run_ping(const struct options *options)
{
	union address server;
	struct link link;
	const char *error = address_resolve(&server, options->host, options->port);

	if (error && options->json) {
		json_open(NULL, '{');
		json_text("peer", options->host);
		json_open("replies", '[');
		json_close(']');
		json_number("sent", 0);
		json_number("answered", 0);
		json_fault(&unknown_host, error);
		json_close('}');
		return EXIT_FAULT;
	}
	if (error)
		die(EXIT_FAULT, "%s has no address: %s", options->host, error);
	link_open(&link, &server, options->timeout);
	if (options->json)
		ping_as_json(&link, &server, options);
	else
		ping_as_text(&link, &server, options);
	link_close(&link);

	if (!link.fault)
		return EXIT_GOOD;
	return link.only_user_space ? EXIT_UNKNOWN : EXIT_FAULT;
}
