/* SPDX-License-Identifier: GPL-2.0 */
/* The hosts that an operand names: an address, a subnet, or every address of a name. */
#ifndef HOSTS_H
#define HOSTS_H

#include <netinet/in.h>

#include "records.h"

/* An address and a prefix length. An IPv4 address is mapped into IPv6. */
struct subnet {
	struct in6_addr ip;
	u32 prefix;
};

struct hosts {
	struct subnet *all;
	size_t count;
};

bool parse_ip(const char *address, struct in6_addr *ip);
void hosts_parse(struct hosts *hosts, const char *operand);
void hosts_add(struct hosts *hosts, const char *address);
void hosts_follow_rails(struct hosts *hosts, const struct snapshot *snapshot);
bool hosts_have(const struct hosts *hosts, const char *address);
void hosts_free(struct hosts *hosts);

#endif /* HOSTS_H */
