// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <rpc/rpc.h>
#include <signal.h>
#include <unistd.h>

#include "reserved_port.h"
#include "tcp_rpc.h"
#include "util/clock.h"

/* TCP's timestamp option takes this many bytes of each segment, with its padding. */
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

/* Connects to @port of @server over TCP. The caller must call tcp_close(), even if this fails. */
bool tcp_open(struct tcp_link *link, const union address *server, u16 port, double timeout)
{
	union address address = address_with_port(server, port);
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	/*
	 * The socket is reset when it closes, as it would otherwise hold its reserved port for a
	 * minute.
	 */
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

static void cut_connection(union sigval fd)
{
	shutdown(fd.sival_int, SHUT_RDWR);
}

static bool_t code_part(XDR *xdr, ...)
{
	const struct rpc_part *part;
	va_list arguments;

	va_start(arguments, xdr);
	part = va_arg(arguments, const struct rpc_part *);
	va_end(arguments);
	return !part->coder || part->coder(xdr, part->object);
}

/*
 * Makes an RPC that ends by the link's deadline. libtirpc's timeout holds for each read, and it
 * blocks all signals meanwhile, so a server that trickles bytes could keep it for ever. A timer's
 * thread therefore cuts the connection at the deadline.
 */
static enum clnt_stat call_in_time(struct tcp_link *link, CLIENT *client, struct tcp_call *call)
{
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD,
		.sigev_notify_function = cut_connection,
		.sigev_value.sival_int = link->fd,
	};
	struct timespec timeout = { link->timeout, (link->timeout - (time_t)link->timeout) * 1e9 };
	enum clnt_stat status;
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer))
		need(NULL);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value = timeout }, NULL);
	status = clnt_call(client, call->procedure, code_part, &call->arguments, code_part,
			   &call->results, ((struct timeval){ timeout.tv_sec + 1 }));
	timer_delete(timer);
	return status;
}

bool tcp_call(struct tcp_link *link, struct tcp_call call)
{
	/* The socket is connected already, so libtirpc has no use for an address. */
	CLIENT *client = clnt_vc_create(link->fd, &(struct netbuf){}, call.program, call.version, 0,
					0);
	double deadline = now() + link->timeout;
	sighandler_t on_broken_pipe;
	enum clnt_stat status;

	if (!client)
		return fail(link, "hangs up");
	if (call.as_user)
		client->cl_auth = need(authunix_create("", geteuid(), getegid(), 0, NULL));
	on_broken_pipe = signal(SIGPIPE, SIG_IGN);
	status = call_in_time(link, client, &call);
	signal(SIGPIPE, on_broken_pipe);
	auth_destroy(client->cl_auth);
	clnt_destroy(client);

	if (status == RPC_SUCCESS)
		return true;
	link->silent = now() >= deadline;
	if (link->silent)
		return fail(link, "takes a connection, but does not answer");
	return fail(link, status == RPC_CANTSEND || status == RPC_CANTRECV ? "hangs up" :
									     "gives no good Reply");
}

static u32 mtu_from_mss(const struct tcp_link *link)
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

/* Returns the smaller of this host's MTU and the server's, or zero if TCP does not get through. */
u32 nfsd_path_mtu(const union address *server, double timeout)
{
	struct tcp_link link;
	u32 mtu = tcp_open(&link, server, NFS_TCP_PORT, timeout) ? mtu_from_mss(&link) : 0;

	tcp_close(&link);
	return mtu;
}

/*
 * Returns whether nfsd takes a TCP connection but answers no NULL RPC. The kernel accepts a
 * connection by itself, but an RPC needs a thread of nfsd.
 */
bool nfsd_is_silent(const union address *server, double timeout)
{
	struct tcp_link link;

	if (tcp_open(&link, server, NFS_TCP_PORT, timeout))
		tcp_call(&link, (struct tcp_call){ NFS_PROGRAM, 3, NULLPROC });
	tcp_close(&link);
	return link.silent;
}
