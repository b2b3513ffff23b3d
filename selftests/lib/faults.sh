# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# jobs.sh, and the faults themselves, with what the ends must say and hold afterwards.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"

two_hosts || skip "needs a server apart from the client"
need_soft_device

# Faults.  Each is undone by its partner, or at the latest when the scope ends.

host_restore_device() {
	[[ -e /sys/class/infiniband/${NFSRDMA_PROVIDER}0 ]] || host_add_device
}

# remove_device client|server
remove_device() {
	defer restore_device "$1"
	"on_$1" host_remove_device
}

restore_device() {
	"on_$1" host_restore_device
}

# Soft-RoCE fails a queue pair for good if the interface refuses one of its packets,
# even the queue pair that carries every handshake.  An interface does that while its
# qdisc is replaced, and when that is full.  So one roomy netem stays for the whole test.

# host_netem [NETEM_ARGUMENT...]: with none, the link is sound again.  A rate that
# is not named would stay as it was.
host_netem() {
	tc qdisc replace dev "$NFSRDMA_NETDEV" root handle 1: netem limit 1000000 rate 0 "$@"
}

host_set_mtu() {
	ip link set "$NFSRDMA_NETDEV" mtu "$1"
}

on_both host_netem
defer on_both host_mend_link

# silence client|server...: whatever that end sends is lost.
silence() {
	local end

	for end; do
		defer unsilence "$end"
		"on_$end" host_netem loss 100%
	done
}

unsilence() {
	local end

	for end; do
		"on_$end" host_netem
	done
}

# filter_ingress client|server: lets that end drop what it receives, until this scope ends.  Call it
# while the link is quiet, as for netem.
filter_ingress() {
	"on_$1" modprobe -qa sch_ingress cls_u32 act_gact || skip "needs the u32 classifier"
	"on_$1" tc qdisc add dev "$NFSRDMA_NETDEV" ingress
	defer "on_$1" tc qdisc delete dev "$NFSRDMA_NETDEV" ingress
}

# Like a switch with a small MTU: IPv4 packets of 2048 to 8191 bytes never arrive.
# It needs filter_ingress.
host_drop_large_frames() {
	local bit

	for bit in 0x0800 0x1000; do
		tc filter add dev "$NFSRDMA_NETDEV" ingress protocol ip \
			u32 match u16 "$bit" "$bit" at 2 action drop
	done
}

host_pass_large_frames() {
	tc filter delete dev "$NFSRDMA_NETDEV" ingress
}

# ignore_acks: until heed_acks, the server's device gets no acknowledgement from the client's, and
# so repeats its oldest packets for ever.  Everything else passes.  If the server were silenced
# instead, the client's Soft-RoCE would soon repeat a registration, and so end the connection.
# It needs "filter_ingress server".
ignore_acks() {
	defer heed_acks
	# RoCE's opcode follows the IPv4 and UDP headers.
	on_server tc filter add dev "$NFSRDMA_NETDEV" ingress protocol ip u32 \
		match ip dport 4791 0xffff match u8 0x11 0xff at 28 action drop
}

heed_acks() {
	on_server tc filter delete dev "$NFSRDMA_NETDEV" ingress
}

# hold_connections: no end that is ours gives up on a silent peer, until this scope ends.
hold_connections() {
	set_peer_timeouts 3600
}

# hide_server: as if no host had its address.
hide_server() {
	silence server
	defer forget_neighbours
	forget_neighbours
}

forget_neighbours() {
	ip neighbour flush dev "$NFSRDMA_NETDEV"
}

# stall_exports: nfsd can look up no export, so it defers or drops every Call.
stall_exports() {
	defer resume_exports
	on_server host_stall_exports
}

host_stall_exports() {
	kill -STOP "$(pidof rpc.mountd)"
	exportfs -f
}

resume_exports() {
	on_server host_resume_exports
}

host_resume_exports() {
	kill -CONT "$(pidof rpc.mountd)"
}

# Soft-iWARP hides a silent peer until TCP gives up, which takes minutes.
notices_silence() {
	[[ $NFSRDMA_PROVIDER != siw ]]
}

# hasten_timeouts SECONDS: at quick effort, our ends give up on a peer that soon.
hasten_timeouts() {
	full_effort || set_peer_timeouts "$1"
}

# What the ends say and hold

# says_why client|server REGEX [PEER]: since mark_logs, that end has named its peer and a cause.
says_why() {
	local peer=$NFSRDMA_SERVER

	[[ $1 == client ]] || peer=$NFSRDMA_CLIENT
	peer=${3:-$peer}
	("on_$1" wait_until 15 logged "^nfsrdma: .*$peer:[0-9]+.*($2)") 2>/dev/null ||
		fail "the $1 did not log '$2', only:"$'\n'"$("on_$1" log_since_mark | tail)"
}

# host_holds_no KIND...: no cm_id, qp, cq, mr or pd belongs to a transport.  A queue pair
# bears the name of the connection manager, which made it.
host_holds_no() {
	local held

	held=$(printf 'resource show %s\n' "$@" | rdma -b -) || fail "rdma resource failed"
	[[ ! $held =~ comm\ \[(nfsrdma_core|xprtrdma|svcrdma|rpcrdma|rdma_cm)\] ]]
}

# start_mount OPTIONS: as the job "mount".  It has no parent that a kill would miss.
start_mount() {
	mkdir -p "$MNT"
	defer unmount_nfs
	start_job mount mount.nfs "$NFSRDMA_SERVER:$EXPORT" "$MNT" -o "proto=rdma,port=$PORT,$1"
}
