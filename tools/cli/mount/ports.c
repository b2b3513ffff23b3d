// SPDX-License-Identifier: GPL-2.0
/*
 * Parses the lists of addresses in remoteports= and localports=, in the syntax of VAST's client and
 * of eNFS, and looks names up in DNS.
 */
#include <ctype.h>
#include <net/if.h>
#include <netdb.h>
#include <stdlib.h>

#include "helper.h"

#define SYNTAX	"write ADDRESS or FIRST-LAST, and join several with '~'"

/* Adds @address to the list @ports. Returns false if the list is full. */
bool ports_add(struct ports *ports, const union address *address)
{
	for (size_t i = 0; i < ports->count; i++)
		if (same_host(&ports->all[i], address))
			return true;
	if (ports->count == MAX_PORTS)
		return false;
	ports->all[ports->count++] = *address;
	return true;
}

static u8 *bytes_of(union address *address, size_t *size)
{
	bool ipv4 = address->any.sa_family == AF_INET;

	*size = ipv4 ? sizeof(address->v4.sin_addr) : sizeof(address->v6.sin6_addr);
	return ipv4 ? (u8 *)&address->v4.sin_addr : address->v6.sin6_addr.s6_addr;
}

static bool add_range(struct ports *ports, union address each, union address last,
		      struct objection *objection)
{
	size_t size;
	u8 *end = bytes_of(&last, &size), *bytes = bytes_of(&each, &size);

	if (each.any.sa_family != last.any.sa_family)
		return object(objection, "one end of a range is IPv4 and one is IPv6");
	if (memcmp(bytes, end, size) > 0)
		return object(objection, "the range from %s runs backwards",
			      format_host(&each).text);
	while (ports_add(ports, &each)) {
		if (!memcmp(bytes, end, size))
			return true;
		for (size_t i = size; i-- && !++bytes[i];)
			;
	}
	return object(objection, "there are more than %d addresses", MAX_PORTS);
}

static bool add_item(struct ports *ports, char *item, struct objection *objection)
{
	union address first, last;
	char *dash = strchr(item, '-');

	/*
	 * The item is first tried as one address, since a dash may be part of a link-local
	 * address's interface and not mark a range.
	 */
	if (rule_parse_address(&first, item, objection))
		return add_range(ports, first, first, objection);
	if (!dash)
		return false;
	*dash++ = 0;
	if (strchr(dash, '-'))
		return object(objection, "a range has two ends");
	return rule_parse_address(&first, item, objection) &&
	       rule_parse_address(&last, dash, objection) &&
	       add_range(ports, first, last, objection);
}

static bool is_interface(const char *item)
{
	return isalpha((u8)*item) && !item[strspn(item, NFSRDMA_NAME_CHARACTERS)] &&
	       strlen(item) < IF_NAMESIZE;
}

/*
 * Parses @list, which is the value of the mount option @name, and modifies it. If that option was
 * given before, the new list replaces the old.
 */
void ports_parse(struct request *request, const char *name, char *list)
{
	bool local = !strncmp(name, "local", strlen("local"));
	struct ports *ports = local ? &request->local : &request->remote;
	struct objection objection;

	ports->count = 0;
	if (local) {
		free(request->interfaces);
		request->interfaces = NULL;
	} else {
		request->remote_by_dns = streq(list, "dns");
		if (request->remote_by_dns)
			return;
	}
	for (char *item; (item = strsep(&list, "~"));) {
		if (local && is_interface(item)) {
			if (mnt_optstr_append_option(&request->interfaces, item, NULL))
				die(MNT_EX_SYSERR, "out of memory");
		} else if (!add_item(ports, item, &objection)) {
			die(MNT_EX_USAGE, "%s=: %s; " SYNTAX, name, objection.text);
		}
	}
}

/*
 * Adds the addresses of the server's name, all of one family: that of proto=, and otherwise IPv4
 * if it has any. Returns an error of getaddrinfo().
 */
int ports_look_up(struct ports *ports, const struct request *request)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list;
	int family = AF_INET6, error;

	if (request->netid && strchr(request->netid, '6'))
		hints.ai_family = AF_INET6;
	error = getaddrinfo(request->server.name, NULL, &hints, &list);
	if (error)
		return error;
	for (const struct addrinfo *each = list; each; each = each->ai_next)
		if (each->ai_family == AF_INET)
			family = AF_INET;
	for (const struct addrinfo *each = list; each; each = each->ai_next) {
		union address address = {};

		memcpy(&address, each->ai_addr, min(each->ai_addrlen, sizeof(address)));
		if (each->ai_family == family)
			ports_add(ports, &address);
	}
	freeaddrinfo(list);
	return ports->count ? 0 : EAI_NONAME;
}
