// SPDX-License-Identifier: GPL-2.0
/* nfsrdma disconnect: on a server, ends one client's connections, and can keep it out. */
#include <arpa/inet.h>
#include <errno.h>

#include <uapi/nfsrdma/netlink.h>

#include "command.h"
#include "kernel/genl.h"
#include "kernel/hosts.h"
#include "util/text.h"

struct options {
	const char *host;
	/* The client is refused for this long. Zero means that it may reconnect at once. */
	u32 ban_seconds;
	bool lift;
};

static void order(const struct genl *genl, u8 what, const struct in6_addr *client, u32 seconds)
{
	char buffer[128] = {};
	struct nlmsghdr *message = genl_begin(genl, buffer, what);

	mnl_attr_put(message, NFSRDMA_SERVER_A_CLIENT, sizeof(*client), client);
	if (what == NFSRDMA_SERVER_CMD_BAN)
		mnl_attr_put_u32(message, NFSRDMA_SERVER_A_SECONDS, seconds);
	if (genl_send(genl, message))
		return;
	if (errno == EPERM)
		die(EXIT_UNKNOWN, "only root can disconnect a client");
	if (errno == E2BIG)
		die(EXIT_UNKNOWN, "at most %d addresses can be kept out", NFSRDMA_MAX_BANS);
	die(EXIT_UNKNOWN, "the server refused the command: %m");
}

static struct strbuf format_client(const struct in6_addr *ip)
{
	struct strbuf text;

	if (IN6_IS_ADDR_V4MAPPED(ip))
		inet_ntop(AF_INET, &ip->s6_addr32[3], text.text, sizeof(text.text));
	else
		inet_ntop(AF_INET6, ip, text.text, sizeof(text.text));
	return text;
}

static size_t count_records(const struct snapshot *snapshot, enum record_type type,
			    const struct hosts *client)
{
	size_t count = 0;

	for_each_record(record, snapshot, type)
		count += hosts_have(client, record_text(record, CLIENT)) &&
			 (type == CONN ? is_established(record) :
					 record_number(record, SECONDS_LEFT));
	return count;
}

/*
 * Returns whether @address is only a further rail of some client. That is so if connections come
 * from it, and nfsd knows each of them by another address.
 */
static bool is_further_rail(const struct snapshot *snapshot, const struct hosts *address)
{
	if (count_records(snapshot, CONN, address))
		return false;
	for_each_record(conn, snapshot, CONN)
		if (is_established(conn) && conn->values[CLIENT] &&
		    hosts_have(address, record_text(conn, PEER)))
			return true;
	return false;
}

/*
 * Bans @address, lifts its ban or ends its connections. Returns whether there was anything to do.
 */
static bool act(const struct genl *genl, const struct options *options,
		const struct snapshot *snapshot, struct subnet *address)
{
	size_t count = count_records(snapshot, options->lift ? BAN_RECORD : CONN,
				     &(struct hosts){ address, 1 });
	struct strbuf client = format_client(&address->ip);

	/*
	 * A further rail gets no ban of its own. The ban on the client's first address covers that
	 * rail too, so a single --lift ends the whole ban.
	 */
	if (!options->lift && is_further_rail(snapshot, &(struct hosts){ address, 1 }))
		return false;
	/* The ban is set first, or the client could reconnect before the ban holds. */
	if (options->lift || options->ban_seconds)
		order(genl, NFSRDMA_SERVER_CMD_BAN, &address->ip, options->ban_seconds);
	if (!options->lift)
		order(genl, NFSRDMA_SERVER_CMD_DISCONNECT, &address->ip, 0);

	if (count && options->lift)
		printf("%s may connect again\n", client.text);
	else if (count)
		printf("Ended %s of %s\n", format_count(count, "connection").text, client.text);
	if (options->ban_seconds)
		printf("%s is kept out for %s\n", client.text,
		       format_duration(options->ban_seconds).text);
	return count || options->ban_seconds;
}

static enum exit_code run(const struct options *options)
{
	struct snapshot snapshot;
	struct hosts hosts;
	bool acted = false;
	struct genl genl;

	if (options->lift && options->ban_seconds)
		die(EXIT_USAGE, "give --for or --lift, not both");
	if (strchr(options->host, '/'))
		die(EXIT_USAGE, "give one client, by its name or address, not '%s'", options->host);
	hosts_parse(&hosts, options->host);
	snapshot_take(&snapshot, NULL);
	if (!genl_open(&genl))
		die(EXIT_UNKNOWN, "cannot open a netlink socket: %m");
	if (!genl_find(&genl, NFSRDMA_SERVER_GENL_NAME))
		die(EXIT_UNKNOWN, "the loaded server cannot disconnect clients; see 'nfsrdma doctor'");

	hosts_follow_rails(&hosts, &snapshot);
	for (size_t i = 0; i < hosts.count; i++)
		acted |= act(&genl, options, &snapshot, &hosts.all[i]);
	if (!acted)
		complain(options->lift ? "%s is not kept out" :
					 "%s has no connection to this server",
			 options->host);
	mnl_socket_close(genl.socket);
	snapshot_free(&snapshot);
	hosts_free(&hosts);
	return acted ? EXIT_GOOD : EXIT_FAULT;
}

static struct options given;

static const struct flag flags[] = {
	{ 'f', "for", "SECONDS", "also refuse the client for that long, at most a day",
	  .number = &given.ban_seconds, .highest = NFSRDMA_MAX_BAN_SECONDS },
	{ 'l', "lift", NULL, "let the client in again, and end nothing", .is_set = &given.lift },
	{}
};

static enum exit_code start(char **operands)
{
	given.host = *operands;
	return run(&given);
}

const struct command disconnect_command = {
	.name = "disconnect",
	.operands = " CLIENT",
	.least_operands = 1,
	.most_operands = 1,
	.help = "On a server, end the connections of one client, and perhaps keep it out",
	.flags = flags,
	.run = start,
};
