// SPDX-License-Identifier: GPL-2.0
/* The way to a server: the route, the listener, small and large RPCs, and the limits. */
#include <net/ethernet.h>

#include "doctor.h"
#include "probe/host_fault.h"
#include "probe/null_rpc.h"
#include "probe/params.h"
#include "probe/tcp_rpc.h"
#include "util/clock.h"

/* The inline size that 4 KiB of data and its headers need, rounded up to a multiple of 1024. */
#define SMALL_IO_INLINE		5120U
/* The smallest round Ethernet MTU that holds 4096 bytes and RoCE's headers. */
#define JUMBO_MTU		4200
#define AT_ONCE_SECONDS		1.0

struct path {
	union address server;
	struct route route;
	struct link link;
};

static u16 port_of(const struct path *path)
{
	return ntohs(path->server.v4.sin_port);
}

static void report_fault(const struct path *path, const char *check)
{
	const struct link *link = &path->link;

	finding(link->only_user_space ? UNKNOWN : FAIL, check, link->fault->word, "%s: %s%s",
		format_address(&path->server).text, link->fault->cause,
		*link->detail.text ? strf(" (%s)", link->detail.text).text : "");
}

static void report_with_usual_cure(const struct path *path, const char *check)
{
	report_fault(path, check);
	cure("%s", path->link.fault->cure ?: "try again");
}

static void report_mtu(const struct path *path, const char *check, enum nfsrdma_reason reason,
		       const char *symptom)
{
	const char *word = nfsrdma_explain(reason)->word, *interface = path->route.interface.text;
	u32 ours = path->route.mtu, theirs = nfsd_path_mtu(&path->server, path->link.timeout);
	struct strbuf host = format_host(&path->server);

	if (theirs && theirs < ours) {
		finding(FAIL, check, word, "%s: %s has MTU %u, and %s has MTU %u", symptom,
			interface, ours, host.text, theirs);
		cure("run 'ip link set %s mtu %u' here, or raise the server's MTU and every "
		     "switch's to %u", interface, theirs, ours);
	} else if (theirs && reason == NFSRDMA_LARGE_TRANSFERS) {
		finding(FAIL, check, word, "%s: %s has MTU %u, and %s no less, so suspect a "
			"switch between them", symptom, interface, ours, host.text);
		cure("raise every switch's MTU to %u; until then, run 'ip link set %s mtu %u' here",
		     ours, interface, min(ours, ETH_DATA_LEN));
	} else {
		finding(FAIL, check, word, "%s: %s has MTU %u, and TCP port %u of %s does not show "
			"the server's", symptom, interface, ours, NFS_TCP_PORT, host.text);
		cure("see 'ip link' on the server, and raise its MTU and every switch's to %u, "
		     "or run 'ip link set %s mtu N' here with the lowest of theirs", ours, interface);
	}
}

static bool check_route(struct path *path)
{
	struct strbuf host = format_host(&path->server);

	if (!route_find(&path->route, &path->server)) {
		finding(FAIL, "route", nfsrdma_explain(NFSRDMA_NO_ROUTE)->word,
			"there is no route to %s", host.text);
		cure("give the RDMA interface an address in that network, "
		     "or run 'ip route add %s via GATEWAY'", host.text);
		return false;
	}
	finding(GOOD, "route", "ok", "%s from %s on %s, MTU %d", host.text,
		format_host(&path->route.source).text, path->route.interface.text, path->route.mtu);
	return true;
}

/* Returns whether @server answers a NULL RPC of this @size, on a new connection. */
static bool answers_null(const union address *server, double timeout, enum null_size size)
{
	struct link_result result;
	struct link link;
	bool answers = link_open(&link, server, timeout) && null_rpc(&link, size, &result);

	link_close(&link);
	return answers;
}

/* Returns another port on which NFS answers over RDMA, or zero. Only the usual ones are tried. */
static u16 find_other_port(const struct path *path)
{
	static const u16 usual[] = { NFSRDMA_PORT, NFS_TCP_PORT };
	/* Port 2049 is not tried on iWARP, where it is nfsd's TCP socket. */
	size_t count = is_iwarp(path->link.id->verbs) ? 1 : ARRAY_SIZE(usual);

	for (size_t i = 0; i < count; i++) {
		union address other = address_with_port(&path->server, usual[i]);

		if (usual[i] != port_of(path) &&
		    answers_null(&other, path->link.timeout, NULL_SMALL))
			return usual[i];
	}
	return 0;
}

static bool nfs_answers_over_tcp(const struct path *path)
{
	union address tcp = address_with_port(&path->server, NFS_TCP_PORT);

	return tcp_answers(&tcp, path->link.timeout);
}

static bool report_wrong_port(const struct path *path)
{
	u16 other = find_other_port(path);

	if (!other)
		return false;
	finding(FAIL, "connect", "wrong_port", "%s listens for RDMA on port %u, not %u",
		format_host(&path->server).text, other, port_of(path));
	cure("mount with port=%u", other);
	return true;
}

static void report_no_listener(const struct path *path)
{
	const char *word = path->link.fault->word;
	struct strbuf host = format_host(&path->server);

	if (nfs_answers_over_tcp(path)) {
		finding(FAIL, "connect", word, "%s serves NFS over TCP, but has no RDMA listener "
			"on port %u", host.text, port_of(path));
		cure("on the server, " LISTEN_NOW "; 'nfsrdma doctor' there tells how to keep it, "
		     "or names the port in use", port_of(path));
	} else {
		finding(FAIL, "connect", word, "%s has no RDMA listener on port %u, and serves "
			"no NFS over TCP", host.text, port_of(path));
		cure("on the server, " LISTEN_ALWAYS " and run 'systemctl restart nfs-server'",
		     port_of(path));
	}
}

/*
 * Reports a server that answers over TCP but not over RDMA. Its nfsd may be stuck, since stock's
 * server needs an nfsd thread even to accept a connection.
 */
static void report_only_tcp(const struct path *path)
{
	struct strbuf host = format_host(&path->server);

	if (nfsd_is_silent(&path->server, path->link.timeout)) {
		finding(FAIL, "connect", nfsd_silent.word, "%s, over TCP: %s; over RDMA, it takes "
			"no connection", host.text, nfsd_silent.cause);
		cure("%s", nfsd_silent.cure);
		return;
	}
	finding(FAIL, "connect", path->link.fault->word, "%s answers over TCP, but not over RDMA",
		host.text);
	cure("run 'nfsrdma doctor' on the server, and let RoCE (UDP port 4791) or iWARP "
	     "(TCP port %u) through any firewall", port_of(path));
}

static void report_no_connection(const struct path *path)
{
	const struct link *link = &path->link;
	const char *interface = path->route.interface.text;

	if (link_failed_for(link, NFSRDMA_NO_LISTENER)) {
		if (!report_wrong_port(path))
			report_no_listener(path);
	} else if (link_failed_for(link, NFSRDMA_PATH_MTU)) {
		report_mtu(path, "connect", NFSRDMA_PATH_MTU, link->fault->cause);
	} else if (link_failed_for(link, NFSRDMA_NO_DEVICE) && in_first_namespace()) {
		report_fault(path, "connect");
		cure("%s has no RDMA device: use the server's address on the RDMA network, "
		     "or run 'rdma link add NAME type rxe netdev %s'", interface, interface);
	} else if (link_failed_for(link, NFSRDMA_NO_DEVICE)) {
		report_fault(path, "connect");
		cure("%s has no RDMA device: %s", interface, port_elsewhere.cure);
	} else if (link_failed_for(link, NFSRDMA_NO_ANSWER) && link->id &&
		   is_iwarp(link->id->verbs) && report_wrong_port(path)) {
		/* A TCP service on that port takes the connection and says nothing. */
	} else if (link_failed_for(link, NFSRDMA_NO_ANSWER) && nfs_answers_over_tcp(path)) {
		report_only_tcp(path);
	} else {
		report_with_usual_cure(path, "connect");
	}
}

static bool died_unexplained(const struct link *link)
{
	return link_failed_for(link, NFSRDMA_PEER_SILENT) ||
	       link_failed_for(link, NFSRDMA_FLUSHED) || link_failed_for(link, NFSRDMA_PEER_CLOSED);
}

/*
 * Sends a large RPC, and blames the MTU if it fails. Lost packets show as a timeout. A server whose
 * own interface refuses the packets disconnects at once, but so does one that is short of memory.
 * So a disconnect counts only if it happens twice.
 */
static bool send_large(struct path *path, enum null_size size, struct link_result *result)
{
	struct link *link = &path->link;
	double start = now();
	bool hung_up;

	if (null_rpc(link, size, result))
		return true;
	hung_up = !link_failed_for(link, NFSRDMA_PEER_SILENT) && now() - start < AT_ONCE_SECONDS;
	if (!died_unexplained(link) || !answers_null(&path->server, link->timeout, NULL_SMALL) ||
	    (hung_up && answers_null(&path->server, link->timeout, size))) {
		report_with_usual_cure(path, "transfer");
		return false;
	}
	report_mtu(path, "transfer", NFSRDMA_LARGE_TRANSFERS,
		   "small RPCs pass but large ones are lost, the sign of an MTU mismatch");
	return false;
}

static bool check_transfers(struct path *path)
{
	struct link_result call, reply;

	if (!send_large(path, NULL_LARGE_CALL, &call) ||
	    !send_large(path, NULL_LARGE_REPLY, &reply))
		return false;
	if (call.chunks_refused || reply.chunks_refused)
		finding(NOTE, "transfer", "untested", "the server declines a large %s of NULL, so "
			"that direction is untested", call.chunks_refused ? "Call" : "Reply");
	else
		finding(GOOD, "transfer", "ok", "a Call of %u bytes and a Reply of %u bytes arrived",
			call.call_bytes, reply.reply_bytes);
	return true;
}

static void check_packet_size(const struct path *path)
{
	const struct rdma_cm_id *id = path->link.id;
	struct ibv_port_attr port;

	if (is_iwarp(id->verbs) || ibv_query_port(id->verbs, id->port_num, &port) ||
	    port.link_layer != IBV_LINK_LAYER_ETHERNET || port.active_mtu >= port.max_mtu)
		return;
	finding(NOTE, "limits", "small_mtu", "RoCE packets hold %u bytes, of a possible %u",
		128 << port.active_mtu, 128 << port.max_mtu);
	cure("for speed, set an MTU of %d or more on both hosts and every switch", JUMBO_MTU);
}

static void check_limits(const struct path *path)
{
	const struct nfsrdma_params *params = &path->link.params;
	bool send_is_less = params->send_inline < params->recv_inline;
	enum nfsrdma_bound by = send_is_less ? params->by.send_inline : params->by.recv_inline;

	finding(GOOD, "limits", "ok",
		"credits %u (%s), IRD %u (%s), send %u (%s), receive %u (%s)",
		params->credits, client_limit_source(CREDITS, params->by.credits),
		params->ird, client_limit_source(IRD, params->by.ird),
		params->send_inline, client_limit_source(SEND_INLINE, params->by.send_inline),
		params->recv_inline, client_limit_source(RECV_INLINE, params->by.recv_inline));

	if (min(params->send_inline, params->recv_inline) < SMALL_IO_INLINE) {
		finding(NOTE, "limits", "small_inline", "4 KiB I/O does not fit inline");
		cure("for speed, set %s to %u", by == NFSRDMA_BY_PEER ?
		     "the server's sunrpc.svc_rdma.max_req_size" :
		     "sunrpc.rdma_max_inline_read and sunrpc.rdma_max_inline_write",
		     NFSRDMA_INLINE_DEFAULT);
	}
	check_packet_size(path);
}

static bool check_connection(struct path *path)
{
	struct link_result result;
	bool works;

	finding(GOOD, "connect", "ok", "%s accepts a connection through %s",
		format_address(&path->server).text, link_device(&path->link));
	if (!null_rpc(&path->link, NULL_SMALL, &result)) {
		report_with_usual_cure(path, "rpc");
		return false;
	}
	finding(GOOD, "rpc", "ok", "a NULL RPC took %s; the first grant is %u credits",
		format_latency(result.microseconds).text, result.grant);
	works = check_transfers(path);
	check_limits(path);
	return works;
}

/*
 * Connects to the target's server and sends it RPCs of several sizes, reporting each step. Returns
 * whether all were answered.
 */
bool check_server(const struct doctor_target *target, double timeout)
{
	/* The link takes a reserved port, as a mount does, so that a 'secure' export admits it. */
	const struct link_source source = { .reserved_port = true };
	struct path path = { .server = target->server };
	bool works = false;

	if (!check_route(&path))
		return false;
	if (link_open_from(&path.link, &source, &path.server, timeout))
		works = check_connection(&path);
	else
		report_no_connection(&path);
	if (works)
		check_versions(target, &path.link);
	link_close(&path.link);
	return works;
}
