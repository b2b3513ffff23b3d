// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>

#include "command.h"
#include "hosts.h"
#include "util/address.h"

#define IPV4_BITS	32
#define IPV6_BITS	128

/* Parses an address in the form in which the status file or the mount table has it. */
bool parse_ip(const char *address, struct in6_addr *ip)
{
	struct strbuf text = format_ip(address);

	*ip = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
	return inet_pton(AF_INET, text.text, &ip->s6_addr32[3]) ||
	       inet_pton(AF_INET6, text.text, ip);
}

static bool is_inside(const struct subnet *subnet, const struct in6_addr *ip)
{
	u32 bytes = subnet->prefix / 8, bits = subnet->prefix % 8;

	return !memcmp(&subnet->ip, ip, bytes) &&
	       (!bits || !((subnet->ip.s6_addr[bytes] ^ ip->s6_addr[bytes]) >> (8 - bits)));
}

bool hosts_have(const struct hosts *hosts, const char *address)
{
	struct in6_addr ip;

	if (!parse_ip(address, &ip))
		return false;
	for (size_t i = 0; i < hosts->count; i++)
		if (is_inside(&hosts->all[i], &ip))
			return true;
	return false;
}

static void add_subnet(struct hosts *hosts, struct subnet subnet)
{
	hosts->all = need(reallocarray(hosts->all, hosts->count + 1, sizeof(subnet)));
	hosts->all[hosts->count++] = subnet;
}

void hosts_add(struct hosts *hosts, const char *address)
{
	struct subnet subnet = { .prefix = IPV6_BITS };

	if (!hosts_have(hosts, address) && parse_ip(address, &subnet.ip))
		add_subnet(hosts, subnet);
}

static void parse_subnet(struct hosts *hosts, const char *operand, const char *slash)
{
	struct strbuf address = strf("%.*s", (int)(slash - operand), operand);
	u32 width = strchr(address.text, ':') ? IPV6_BITS : IPV4_BITS;
	struct subnet subnet;
	u64 prefix;

	if (!streq(format_ip(address.text).text, address.text) ||
	    !parse_ip(address.text, &subnet.ip) || !parse_number(slash + 1, &prefix) ||
	    prefix > width)
		die(EXIT_USAGE, "'%s' is no subnet, such as 192.0.2.0/24", operand);
	subnet.prefix = prefix + IPV6_BITS - width;
	add_subnet(hosts, subnet);
}

static void add_other_addresses(struct hosts *hosts, const char *name)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list;

	if (getaddrinfo(name, NULL, &hints, &list))
		return;
	for (const struct addrinfo *entry = list; entry; entry = entry->ai_next) {
		union address address = {};

		memcpy(&address, entry->ai_addr, min(entry->ai_addrlen, sizeof(address)));
		hosts_add(hosts, format_host(&address).text);
	}
	freeaddrinfo(list);
}

/* Fills @hosts from @operand, and ends the command if that names no host. */
void hosts_parse(struct hosts *hosts, const char *operand)
{
	const char *slash = strchr(operand, '/'), *why;
	union address address;

	*hosts = (struct hosts){};
	if (slash) {
		parse_subnet(hosts, operand, slash);
		return;
	}
	why = address_resolve(&address, operand, 0);
	if (why)
		die(EXIT_UNKNOWN, "%s has no address: %s", operand, why);
	hosts_add(hosts, format_host(&address).text);
	add_other_addresses(hosts, operand);
}

/*
 * Adds the first address of each host of which @hosts has a further rail, since the records know a
 * host by its first address.
 */
void hosts_follow_rails(struct hosts *hosts, const struct snapshot *snapshot)
{
	for_each_record(conn, snapshot, CONN)
		if (hosts_have(hosts, record_text(conn, PEER)))
			hosts_add(hosts, record_host(conn));
	for_each_record(path, snapshot, PATH_RECORD)
		if (hosts_have(hosts, record_text(path, PEER)))
			hosts_add(hosts, record_host(path));
}

void hosts_free(struct hosts *hosts)
{
	free(hosts->all);
}
