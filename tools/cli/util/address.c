// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <unistd.h>

#include "address.h"
#include "clock.h"
#include "command.h"

/* A cure shows this word in its command if the interface's name is not known. */
#define NO_INTERFACE	"INTERFACE"

const struct nfsrdma_explanation unknown_host = {
	"unknown_host", "the host has no address",
	"check the spelling, /etc/hosts and DNS, or give the address itself"
};

/*
 * Copies @host without the brackets of an IPv6 address. Ends the command if @host is not a valid
 * name or address.
 */
static void check_host(char name[NI_MAXHOST], const char *host)
{
	size_t length = strlen(host);
	bool bracketed = length > 2 && *host == '[' && host[length - 1] == ']';
	const char *colon = strchr(host, ':');
	struct in_addr unused;

	if (!length || length >= NI_MAXHOST)
		die(EXIT_USAGE, "HOST is %s", length ? "too long" : "empty");
	if (strchr(host, '/'))
		die(EXIT_USAGE, "give the host alone, without a path: '%s'", host);
	if (strstr(host, "]:") || (colon && !strchr(colon + 1, ':')))
		die(EXIT_USAGE, "give the host alone, and a port with --port: '%s'", host);
	snprintf(name, NI_MAXHOST, "%.*s", (int)length - 2 * bracketed, host + bracketed);

	/*
	 * Digits and dots must form a whole IPv4 address, as the resolver would read 192.0.2 as
	 * 192.0.0.2, and 010 as 8.
	 */
	if (!name[strspn(name, "0123456789.")] && !inet_pton(AF_INET, name, &unused))
		die(EXIT_USAGE, "'%s' is not an IPv4 address", host);
	for (const char *c = name; *c; c++)
		if ((u8)*c <= ' ' || strchr("[]@,", *c))
			die(EXIT_USAGE, "'%s' is neither a host name nor an address", host);
}

/*
 * Looks @host up, and stores its address with @port. It prefers IPv4, as proto=rdma does. Returns
 * NULL if that worked, and otherwise a message that says why not.
 */
const char *address_resolve(union address *address, const char *host, u16 port)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list, *chosen;
	char name[NI_MAXHOST];
	int error;

	check_host(name, host);
	if (strchr(name, ':'))
		hints.ai_flags = AI_NUMERICHOST;
	error = getaddrinfo(name, NULL, &hints, &list);
	if (error && hints.ai_flags)
		die(EXIT_USAGE, "'%s' is not an IPv6 address", host);
	if (error)
		return gai_strerror(error);

	for (chosen = list; chosen && chosen->ai_family != AF_INET;)
		chosen = chosen->ai_next;
	chosen = chosen ?: list;
	*address = (union address){};
	memcpy(address, chosen->ai_addr, min(chosen->ai_addrlen, sizeof(*address)));
	*address = address_with_port(address, port);
	freeaddrinfo(list);
	if (address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr) &&
	    !address->v6.sin6_scope_id)
		die(EXIT_USAGE, "'%s' is link-local, so add %%INTERFACE to it", host);
	return NULL;
}

/*
 * Returns @address with another @port. It need not look at the family, since IPv4 and IPv6 socket
 * addresses keep the port at the same offset.
 */
union address address_with_port(const union address *address, u16 port)
{
	union address result = *address;

	result.v4.sin_port = htons(port);
	return result;
}

static bool is_v6(const union address *address)
{
	return address->any.sa_family == AF_INET6;
}

struct strbuf format_host(const union address *address)
{
	struct strbuf result = {};

	getnameinfo(&address->any, sizeof(*address), result.text, sizeof(result.text), NULL, 0,
		    NI_NUMERICHOST);
	return result;
}

struct strbuf format_address(const union address *address)
{
	return strf(is_v6(address) ? "[%s]:%u" : "%s:%u", format_host(address).text,
		    ntohs(address->v4.sin_port));
}

bool same_host(const union address *a, const union address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	if (is_v6(a))
		return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr) &&
		       a->v6.sin6_scope_id == b->v6.sin6_scope_id;
	return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
}

static struct strbuf interface_of(const union address *source)
{
	struct strbuf name = strf(NO_INTERFACE);
	struct ifaddrs *list;

	if (getifaddrs(&list))
		return name;
	for (const struct ifaddrs *each = list; each; each = each->ifa_next)
		if (each->ifa_addr && same_host((const void *)each->ifa_addr, source))
			name = strf("%.*s", (int)strcspn(each->ifa_name, ":"), each->ifa_name);
	freeifaddrs(list);
	return name;
}

/*
 * Finds the source address and the interface by which this host reaches @address. It connects a
 * datagram socket, which looks the route up and sends nothing.
 */
bool route_find(struct route *route, const union address *address)
{
	int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t address_size = sizeof(route->source), mtu_size = sizeof(route->mtu);
	bool found;

	*route = (struct route){};
	if (fd < 0)
		return false;
	found = !connect(fd, &address->any, sizeof(*address)) &&
		!getsockname(fd, &route->source.any, &address_size) &&
		!getsockopt(fd, is_v6(address) ? IPPROTO_IPV6 : IPPROTO_IP,
			    is_v6(address) ? IPV6_MTU : IP_MTU, &route->mtu, &mtu_size);
	close(fd);
	if (found)
		route->interface = interface_of(&route->source);
	return found;
}

bool tcp_answers(const union address *address, double timeout)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct pollfd ready = { fd, POLLOUT };
	bool answered;

	if (fd < 0)
		return false;
	answered = (!connect(fd, &address->any, sizeof(*address)) || errno == EINPROGRESS) &&
		   poll_until(&ready, 1, now() + timeout) > 0 && ready.revents == POLLOUT;
	close(fd);
	return answered;
}

/*
 * Returns whether @interface has @address. If @interface is NULL, any interface of this host
 * counts.
 */
bool host_has_address(const union address *address, const char *interface)
{
	struct strbuf owner = interface_of(address);

	return interface ? streq(owner.text, interface) : !streq(owner.text, NO_INTERFACE);
}
