/* SPDX-License-Identifier: GPL-2.0 */
/* A server's address, and this host's IP route to it. */
#ifndef ADDRESS_H
#define ADDRESS_H

#include <netinet/in.h>

#include <nfsrdma/proto/reason.h>

#include "text.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct route {
	union address source;
	struct strbuf interface;
	int mtu;
};

extern const struct nfsrdma_explanation unknown_host;

const char *address_resolve(union address *address, const char *host, u16 port);
union address address_with_port(const union address *address, u16 port);
bool same_host(const union address *a, const union address *b);
struct strbuf format_host(const union address *address);
struct strbuf format_address(const union address *address);

bool host_has_address(const union address *address, const char *interface);
bool route_find(struct route *route, const union address *address);
bool tcp_answers(const union address *address, double timeout);

#endif /* ADDRESS_H */
