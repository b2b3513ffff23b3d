// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "reserved_port.h"
#include "tcp_rpc.h"
#include "util/clock.h"

#define LAST_FRAGMENT		0x80000000U
/* With its padding */
#define TIMESTAMP_OPTION	12

static bool fail(struct tcp_link *link, const char *fault)
{
	link->fault = fault;
	return false;
}

static bool fail_to_connect(struct tcp_link *link, int error)
{
	return fail(link, error == ECONNREFUSED ? "refuses connections" : "cannot be reached");
}

static bool bind_reserved_port(int fd, sa_family_t family)
{
	union address any = { .any.sa_family = family };

	for (int left = RESERVED_PORTS; left; left--) {
		any = address_with_port(&any, next_reserved_port());
		if (!bind(fd, &any.any, sizeof(any)))
			return true;
		if (errno != EADDRINUSE)
			break;
	}
	return false;
}

/* Call tcp_close() whatever this returns. */
bool tcp_open(struct tcp_link *link, const union address *server, u16 port, double timeout)
{
	union address address = address_with_port(server, port);
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	/* A closed socket would hold its reserved port for a minute. */
	struct linger reset = { .l_onoff = true };
	struct pollfd ready = { fd, POLLOUT };
	socklen_t size = sizeof(int);
	int error = 0;

	*link = (struct tcp_link){ .fd = fd, .timeout = timeout };
	if (fd < 0)
		return fail_to_connect(link, errno);
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	link->reserved_port = bind_reserved_port(fd, address.any.sa_family);
	if (connect(fd, &address.any, sizeof(address)) && errno != EINPROGRESS)
		return fail_to_connect(link, errno);
	if (poll_until(&ready, 1, now() + timeout) <= 0)
		return fail(link, "does not answer");
	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	return !error || fail_to_connect(link, error);
}

void tcp_close(struct tcp_link *link)
{
	if (link->fd >= 0)
		close(link->fd);
}

static bool receive(struct tcp_link *link, void *bytes, u32 length, double deadline)
{
	struct pollfd ready = { link->fd, POLLIN };

	for (u32 done = 0; done < length;) {
		ssize_t count;

		link->silent = now() > deadline || poll_until(&ready, 1, deadline) <= 0;
		if (link->silent)
			return fail(link, "takes a connection, but does not answer");
		count = read(link->fd, (u8 *)bytes + done, length - done);
		if (count <= 0)
			return fail(link, "hangs up");
		done += count;
	}
	return true;
}

static bool receive_record(struct tcp_link *link, u32 *length)
{
	double deadline = now() + link->timeout;
	u32 mark = 0, size;

	for (*length = 0; !(mark & LAST_FRAGMENT); *length += size) {
		if (!receive(link, &mark, sizeof(mark), deadline))
			return false;
		mark = ntohl(mark);
		size = mark & ~LAST_FRAGMENT;
		if (size > sizeof(link->bytes) - *length)
			return fail(link, "gives no good Reply");
		if (!receive(link, link->bytes + *length, size, deadline))
			return false;
	}
	return true;
}

/* If it succeeds, link->reply is at the results. */
bool tcp_call(struct tcp_link *link, const struct rpc_call *call)
{
	u32 mark = htonl(LAST_FRAGMENT | call->length), length;
	struct iovec parts[] = { { &mark, sizeof(mark) }, { (void *)call->bytes, call->length } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	/* The socket's buffer is empty, and holds any Call. */
	if (sendmsg(link->fd, &message, MSG_NOSIGNAL) != (ssize_t)sizeof(mark) + call->length)
		return fail(link, "hangs up");
	if (!receive_record(link, &length))
		return false;
	return !reply_begin(&link->reply, call, link->bytes, length) ||
	       fail(link, "gives no good Reply");
}

bool tcp_null(struct tcp_link *link, u32 program, u32 version)
{
	struct rpc_call call;

	call_begin(&call, program, version, RPC_NULL, FLAVOR_NONE);
	return tcp_call(link, &call);
}

/* The smaller of the two hosts' MTUs, which follows from the MSS. Zero if unknown. */
u32 tcp_mtu(const struct tcp_link *link)
{
	socklen_t size = sizeof(struct tcp_info), family_size = sizeof(int);
	struct tcp_info info;
	int family;

	if (getsockopt(link->fd, IPPROTO_TCP, TCP_INFO, &info, &size) ||
	    getsockopt(link->fd, SOL_SOCKET, SO_DOMAIN, &family, &family_size))
		return 0;
	return info.tcpi_snd_mss + sizeof(struct tcphdr) +
	       (info.tcpi_options & TCPI_OPT_TIMESTAMPS ? TIMESTAMP_OPTION : 0) +
	       (family == AF_INET6 ? sizeof(struct ip6_hdr) : sizeof(struct iphdr));
}

/* The kernel makes a TCP connection by itself, but even NULL needs a thread of nfsd. */
bool nfsd_is_silent(const union address *server, double timeout)
{
	struct tcp_link link;

	if (tcp_open(&link, server, NFS_TCP_PORT, timeout))
		tcp_null(&link, NFS_PROGRAM, 3);
	tcp_close(&link);
	return link.silent;
}
