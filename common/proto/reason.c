// SPDX-License-Identifier: GPL-2.0
/* The words for why a connection ended. docs/reference/messages.md lists them. */
#include <nfsrdma/proto/reason.h>

static const struct nfsrdma_explanation explanations[NFSRDMA_REASON_COUNT] = {
	[NFSRDMA_OK] = {
		"ok", "nothing has failed", NULL },
	[NFSRDMA_CLOSED] = {
		"closed", "this host closed the connection", NULL },
	[NFSRDMA_PEER_CLOSED] = {
		"peer_closed", "the peer closed the connection",
		"if nobody stopped it, see its kernel log" },

	[NFSRDMA_NO_DEVICE] = {
		"no_device", "there is no RDMA device for this route",
		"check 'rdma link' and 'ip route get'" },
	[NFSRDMA_NO_ROUTE] = {
		"no_route", "there is no route to the peer",
		"check 'ip route get' and, on InfiniBand, the subnet manager" },
	[NFSRDMA_NO_HOST] = {
		"no_host", "no host answers at that address",
		"check the address, the link and that the peer is up" },
	[NFSRDMA_NO_LISTENER] = {
		"no_listener", "nothing listens there",
		"check the port, and that the server's /proc/fs/nfsd/portlist has an rdma line" },
	[NFSRDMA_NO_ANSWER] = {
		"no_answer", "the peer did not answer",
		"check that it is up, has an RDMA device, and that no firewall is in between" },
	[NFSRDMA_REJECTED] = {
		"rejected", "the peer refused the connection", "see its kernel log" },
	[NFSRDMA_SERVER_FULL] = {
		"server_full", "too many connections are waiting or open",
		"if this lasts, run more nfsd threads" },
	[NFSRDMA_PATH_MTU] = {
		"path_mtu", "the client's MTU is larger than the server's",
		"set the same MTU on both hosts" },
	[NFSRDMA_PORT_TAKEN] = {
		"port_taken", "TCP holds each local port that was tried",
		"widen net.ipv4.ip_local_port_range" },

	[NFSRDMA_NO_FAST_REGISTRATION] = {
		"no_fast_registration", "the device lacks fast registration of memory",
		"use another device" },
	[NFSRDMA_SHORT_REGISTRATION] = {
		"short_registration", "a registration holds too few pages for the inline sizes",
		"raise sunrpc.rdma_max_mr_pages or the inline sizes, or use another device" },
	[NFSRDMA_SHALLOW_QUEUES] = {
		"shallow_queues", "the device's queues are too shallow", "use another device" },
	[NFSRDMA_NO_SGES] = {
		"no_sges", "the device allows no SGE in a work request", "use another device" },
	[NFSRDMA_NO_READS] = {
		"no_reads", "the device allows no RDMA Read (IRD or ORD is 0)",
		"use another device" },
	[NFSRDMA_PEER_NO_READS] = {
		"peer_no_reads", "the client allows no RDMA Read (its IRD is 0)",
		"check the client's device and settings" },
	[NFSRDMA_NO_QUEUE_PAIR] = {
		"no_queue_pair", "the device cannot create even the smallest queue pair",
		"check 'rdma resource' and the driver's messages" },

	[NFSRDMA_PEER_SILENT] = {
		"peer_silent", "the peer did not answer in time",
		"check the link and that the peer is up; 'nfsrdma doctor SERVER' tests the path" },
	[NFSRDMA_HALF_OPEN] = {
		"stale", "the peer did not answer on this connection, but takes new ones",
		"expected after an outage; otherwise see its kernel log" },
	[NFSRDMA_LARGE_TRANSFERS] = {
		"large_transfers", "large transfers time out while small ones pass",
		"check the MTU of both hosts and of every switch between them" },
	[NFSRDMA_PEER_NO_RECEIVE] = {
		"peer_no_receive", "the peer had no Receive posted",
		"it granted credits that it did not have; report this to its maker" },
	[NFSRDMA_PEER_DENIED] = {
		"peer_denied", "the peer refused a Send or an RDMA operation",
		"expected after a client gives up on an RPC; otherwise see its kernel log" },
	[NFSRDMA_PEER_TRESPASSED] = {
		"peer_trespassed", "the peer sent a bad request or used a key that is not valid",
		"expected after a client gives up on an RPC; otherwise report it to its maker" },
	[NFSRDMA_OVERSIZED] = {
		"oversized", "the peer sent more than the agreed inline size",
		"report this to its maker" },
	[NFSRDMA_OVERRUN] = {
		"overrun", "the peer sent more Calls than it had credits for",
		"report this to its maker" },
	[NFSRDMA_WRONG_KEY] = {
		"wrong_key", "the peer invalidated the key of another RPC",
		"report this to its maker" },
	[NFSRDMA_CALL_LOST] = {
		"call_lost", "a Call has had no Reply, and only a new connection frees its credit",
		"check whether the server's storage is stuck" },
	[NFSRDMA_CALL_DROPPED] = {
		"call_dropped", "nfsd dropped a Call, which the client resends on a new connection",
		"check that rpc.mountd answers" },
	[NFSRDMA_NO_MEMORY] = {
		"no_memory", "this host ran out of memory", "check its memory use" },
	[NFSRDMA_NO_DEVICE_RESOURCES] = {
		"no_device_resources", "the device has no DMA mapping or MR to give",
		"enlarge the bounce pool with the boot option swiotlb=, or see 'rdma resource'" },
	[NFSRDMA_DEVICE_REMOVED] = {
		"device_removed", "the RDMA device was removed", NULL },
	[NFSRDMA_ADDRESS_CHANGED] = {
		"address_changed", "the local address moved to another device", NULL },
	[NFSRDMA_ADDRESS_REMOVED] = {
		"address_removed", "the local address was removed", NULL },
	[NFSRDMA_DEVICE_ERROR] = {
		"device_error", "the RDMA device reported an error", "see the driver's messages" },
	[NFSRDMA_FLUSHED] = {
		"flushed", "the queue pair failed, and the device gave no cause",
		"see the peer's kernel log; on Soft-RoCE, a lost or late packet can do this" },

	[NFSRDMA_PORT_DOWN] = {
		"port_down", "the RDMA port went down", "check 'rdma link' and the cable" },
	[NFSRDMA_PATH_SILENT] = {
		"path_silent", "this path is silent, while another one answers",
		"check its cables and switches" },
	[NFSRDMA_PEER_LEFT_PATH] = {
		"peer_left_path", "the peer gave this connection up, and said so on another",
		"see its kernel log" },
	[NFSRDMA_UNKNOWN_TRUNK] = {
		"unknown_group", "the connection asked to join a trunk that does not exist",
		"expected after the server reboots, or disconnects this client" },
	[NFSRDMA_WRONG_PROOF] = {
		"wrong_proof", "the proof of a trunk's secret was wrong",
		"find out which host has that address" },
	[NFSRDMA_REPLAYED_JOIN] = {
		"replayed_join", "the request to join a trunk is a copy, or out of date",
		"expected after a path held packets back; otherwise find out who sent it" },
	[NFSRDMA_OTHER_SERVER] = {
		"other_server", "the host there did not show that it is the mounted server",
		"check the address, or remove it with 'nfsrdma path del'" },

	[NFSRDMA_DISCONNECTED] = {
		"disconnected", "an administrator ended the connection", NULL },
	[NFSRDMA_BANNED] = {
		"banned", "an administrator keeps this client out for a while",
		"see 'nfsrdma status' on the server" },

	[NFSRDMA_JOIN_FORBIDDEN] = {
		"join_forbidden", "the server lets no connection join a trunk on this interface",
		"check svc_rdma.multipath and svc_rdma.interfaces on the server" },
	[NFSRDMA_UNRESERVED_PORT] = {
		"unreserved_port", "the trunk began on a reserved port, and this connection has none",
		"see which program holds the client's ports under 1024" },
	[NFSRDMA_FORGED_ADDRESS] = {
		"forged_address", "the request names another address than the one that it came from",
		"find out which host has the GID that the server's log names" },
	[NFSRDMA_DISPLACED] = {
		"displaced", "the server was full, and ended this connection to admit a new one",
		"if this lasts, run more nfsd threads, or see who opens this many connections" },
	[NFSRDMA_OTHER_CLASS] = {
		"other_class", "this port's default traffic class is not the mounted port's",
		"give both ports one default_roce_tos, or set sunrpc.rdma_traffic_class" },
};

const struct nfsrdma_explanation *nfsrdma_explain(enum nfsrdma_reason reason)
{
	return &explanations[reason];
}
