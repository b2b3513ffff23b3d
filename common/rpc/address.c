// SPDX-License-Identifier: GPL-2.0
/* An rpc_xprt's address and the strings that show it, for Calls and for callbacks. */
#include <linux/inet.h>
#include <linux/sunrpc/addr.h>

#include "rpc.h"

/* These address strings are allocated, and must be freed. Sysfs may replace the first. */
static const enum rpc_display_format_t owned_strings[] = {
	RPC_DISPLAY_ADDR, RPC_DISPLAY_HEX_ADDR, RPC_DISPLAY_PORT, RPC_DISPLAY_HEX_PORT,
};

#define PORT_STRING_SIZE	sizeof("65535")

void nfsrdma_address_free(struct rpc_xprt *xprt)
{
	for (size_t i = 0; i < ARRAY_SIZE(owned_strings); i++)
		kfree(xprt->address_strings[owned_strings[i]]);
}

/**
 * nfsrdma_address_set_port - the ->set_port of an rpc_xprt
 * @xprt: from nfsrdma_xprt_create(). Its strings change in place, as readers take no lock.
 * @port: the server's
 *
 * Context: Any.
 */
void nfsrdma_address_set_port(struct rpc_xprt *xprt, unsigned short port)
{
	rpc_set_port((struct sockaddr *)&xprt->addr, port);
	snprintf((char *)xprt->address_strings[RPC_DISPLAY_PORT], PORT_STRING_SIZE, "%u", port);
	snprintf((char *)xprt->address_strings[RPC_DISPLAY_HEX_PORT], PORT_STRING_SIZE, "%4x",
		 port);
}
EXPORT_SYMBOL_GPL(nfsrdma_address_set_port);

static char *hex_address(const struct sockaddr_storage *address)
{
	const struct sockaddr_in6 *ipv6 = (const void *)address;
	const struct sockaddr_in *ipv4 = (const void *)address;

	if (address->ss_family == AF_INET6)
		return kasprintf(GFP_KERNEL, "%pi6", &ipv6->sin6_addr);
	return kasprintf(GFP_KERNEL, "%08x", ntohl(ipv4->sin_addr.s_addr));
}

int nfsrdma_address_init(struct rpc_xprt *xprt, const struct xprt_create *args)
{
	unsigned short family = args->dstaddr->sa_family, port = rpc_get_port(args->dstaddr);
	const char **strings = xprt->address_strings;
	char text[INET6_ADDRSTRLEN + IPV6_SCOPE_ID_LEN];

	if (family != AF_INET && family != AF_INET6)
		return -EAFNOSUPPORT;
	if (args->addrlen > sizeof(xprt->addr))
		return -EINVAL;
	memcpy(&xprt->addr, args->dstaddr, args->addrlen);
	xprt->addrlen = args->addrlen;
	/* sunrpc uses this protocol to ask rpcbind for the port. */
	xprt->prot = IPPROTO_TCP;

	rpc_ntop(args->dstaddr, text, sizeof(text));
	strings[RPC_DISPLAY_ADDR] = kstrdup(text, GFP_KERNEL);
	strings[RPC_DISPLAY_HEX_ADDR] = hex_address(&xprt->addr);
	strings[RPC_DISPLAY_PORT] = kzalloc(PORT_STRING_SIZE, GFP_KERNEL);
	strings[RPC_DISPLAY_HEX_PORT] = kzalloc(PORT_STRING_SIZE, GFP_KERNEL);
	strings[RPC_DISPLAY_PROTO] = "rdma";
	strings[RPC_DISPLAY_NETID] = family == AF_INET6 ? "rdma6" : "rdma";
	for (size_t i = 0; i < ARRAY_SIZE(owned_strings); i++) {
		if (!strings[owned_strings[i]]) {
			nfsrdma_address_free(xprt);
			return -ENOMEM;
		}
	}

	nfsrdma_address_set_port(xprt, port);
	if (port)
		xprt_set_bound(xprt);
	return 0;
}
