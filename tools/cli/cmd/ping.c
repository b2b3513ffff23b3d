// SPDX-License-Identifier: GPL-2.0
/* nfsrdma ping: sends NULL RPCs from user space, and needs none of the modules. */
#include <ifaddrs.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "command.h"
#include "probe/null_rpc.h"
#include "probe/params.h"
#include "util/clock.h"
#include "util/json.h"

struct options {
	const char *host;
	const char *source;
	bool json;
	u32 port;
	u32 count;
	u32 size;	/* Zero means that the smallest Call is sent. */
	double interval;
	double timeout;
};

#define DEFAULT_TIMEOUT	5
#define DEFAULT_COUNT 4

static const struct nfsrdma_explanation too_large = {
	"too_large", "the server takes no Call of that size",
	"try a smaller --size, or see /proc/fs/nfsd/max_block_size there"
};

struct tally {
	u32 sent, answered;
	double least, sum, most;
};

/* Returns the size of each Call, rounded up to XDR's unit of four bytes. */
static u32 call_size(const struct options *options)
{
	return DIV_ROUND_UP(options->size ?: NFSRDMA_MIN_CALL, 4) * 4;
}

static struct strbuf format_source(const struct link *link)
{
	return format_host((const union address *)rdma_get_local_addr(link->id));
}

static void print_params(const struct link *link, const union address *server)
{
	const struct nfsrdma_params *params = &link->params;

	printf("Connected to %s from %s on ", format_address(server).text,
	       format_source(link).text);
	put_text(stdout, link_device(link));
	printf(". A mount would have:\n  credits   %u asked (%s)\n", params->credits,
	       client_limit_source(CREDITS, params->by.credits));
	printf("  reads     IRD %u (%s), ORD %u (%s)\n", params->ird,
	       client_limit_source(IRD, params->by.ird), params->ord,
	       client_limit_source(ORD, params->by.ord));
	printf("  inline    send %u (%s), receive %u (%s)%s\n", params->send_inline,
	       client_limit_source(SEND_INLINE, params->by.send_inline), params->recv_inline,
	       client_limit_source(RECV_INLINE, params->by.recv_inline),
	       link->server.has_private_data ? "" : "; the server names no sizes");
	printf("  rkeys     remote invalidation %s\n", params->remote_invalidation ? "on" : "off");
}

static void json_decided(const char *key, u32 value, enum nfsrdma_bound by)
{
	json_number(key, value);
	json_text(strf("%s_by", key).text, nfsrdma_bound_word(by));
}

static void json_params(const struct link *link)
{
	const struct nfsrdma_params *params = &link->params;

	json_text("local", format_source(link).text);
	json_text("device", link_device(link));
	json_decided("credits", params->credits, params->by.credits);
	json_decided("ird", params->ird, params->by.ird);
	json_decided("ord", params->ord, params->by.ord);
	json_decided("send_inline", params->send_inline, params->by.send_inline);
	json_decided("recv_inline", params->recv_inline, params->by.recv_inline);
	json_bool("remote_invalidation", params->remote_invalidation);
}

static void report_reply(struct tally *tally, const struct link_result *result, bool json)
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
		       format_latency(time).text, result->grant);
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
	struct link_result result = {};
	double due = 0;

	while (tally->sent < options->count &&
	       !poll_until(&interrupted, 1, due)) {
		due = now() + options->interval;
		tally->sent++;
		if (!null_rpc_of(link, call_size(options), &result)) {
			if (result.chunks_refused && options->size)
				link->fault = &too_large;
			break;
		}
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
		if (options->size)
			printf("Each Call has %u bytes, %s\n", call_size(options),
			       null_fits_inline(link, call_size(options)) ? "inline" :
									    "in a Read chunk");
		send_pings(link, &tally, options);
		printf("%u sent, %u answered", tally.sent, tally.answered);
		if (tally.answered)
			printf("; least %s, mean %s, most %s", format_latency(tally.least).text,
			       format_latency(tally.sum / tally.answered).text,
			       format_latency(tally.most).text);
		putchar('\n');
	}
	if (link->fault)
		complain("%s: %s%s; %s", format_address(server).text, link->fault->cause,
			 *link->detail.text ? strf(" (%s)", link->detail.text).text : "",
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
	json_text("peer", format_address(server).text);
	json_number("size", call_size(options));
	if (!link->fault) {
		json_bool("inline", null_fits_inline(link, call_size(options)));
		json_params(link);
	}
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

static bool is_own_address(const union address *address)
{
	struct ifaddrs *list;
	bool found = false;

	if (getifaddrs(&list))
		die(EXIT_UNKNOWN, "cannot list this host's addresses: %m");
	for (const struct ifaddrs *each = list; each && !found; each = each->ifa_next)
		found = each->ifa_addr && same_host((const void *)each->ifa_addr, address);
	freeifaddrs(list);
	return found;
}

static void parse_source(union address *source, const char *text, const union address *server)
{
	if (!*text || strchr(text, '/') || address_resolve(source, text, 0) ||
	    !is_own_address(source))
		die(EXIT_USAGE, "--source takes an address of this host, not '%s'", text);
	if (source->any.sa_family != server->any.sa_family)
		die(EXIT_USAGE, "of %s and %s, one is IPv4 and one IPv6", format_host(source).text,
		    format_host(server).text);
}

static enum exit_code run(const struct options *options)
{
	struct link_source source = {};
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
	if (options->source)
		parse_source(&source.address, options->source, &server);
	link_open_from(&link, &source, &server, options->timeout);
	if (options->json)
		ping_as_json(&link, &server, options);
	else
		ping_as_text(&link, &server, options);
	link_close(&link);

	if (!link.fault)
		return EXIT_GOOD;
	return link.only_user_space ? EXIT_UNKNOWN : EXIT_FAULT;
}

static struct options given = {
	.port = NFSRDMA_PORT, .count = DEFAULT_COUNT, .interval = 1, .timeout = DEFAULT_TIMEOUT,
};

static void parse_size(const char *text)
{
	size_t digits = strspn(text, "0123456789");
	const char *suffix = text + digits;
	u32 unit = !*suffix ? 1 : !strcasecmp(suffix, "K") ? 1024 :
		   !strcasecmp(suffix, "M") ? 1024 * 1024 : 0;
	u64 number;

	if (!unit || !parse_number(strf("%.*s", (int)digits, text).text, &number) ||
	    number > NFSRDMA_MAX_PAYLOAD / unit || number * unit < NFSRDMA_MIN_CALL)
		die(EXIT_USAGE, "--size takes bytes from %u to 1M, such as 4096 or 64K, not '%s'",
		    NFSRDMA_MIN_CALL, text);
	given.size = number * unit;
}

static const struct flag flags[] = {
	JSON_FLAG(&given.json),
	PORT_FLAG(&given.port),
	{ 'c', "count", "N", "stop after N pings (default 4)", .number = &given.count,
	  .highest = U32_MAX },
	{ 'i', "interval", "SECONDS", "the time between pings (default 1)",
	  .seconds = &given.interval },
	{ 'I', "source", "ADDRESS", "connect from this address, and so through its port",
	  .text = &given.source },
	{ 's', "size", "BYTES", "the size of each Call, from 40 (the default) to 1M",
	  .parse = parse_size },
	TIMEOUT_FLAG(&given.timeout, DEFAULT_TIMEOUT),
	{}
};

static enum exit_code start(char **operands)
{
	given.host = *operands;
	return run(&given);
}

const struct command ping_command = {
	.name = "ping",
	.operands = " HOST",
	.least_operands = 1,
	.most_operands = 1,
	.help = "Time NULL RPCs over RDMA, and show what a mount would negotiate",
	.flags = flags,
	.run = start,
};
