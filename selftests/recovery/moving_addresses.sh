#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# An address that moves under a mount: to another port of a bond, and to another server.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

BOND=198.18.100
ONLY=192.0.2.51
SHARED=$EXPORT-shared
IMAGE=/var/tmp/nfsrdma-shared.img
SHARED_VARIABLES+=(BOND SHARED IMAGE)

# Bonds

# host_make_bond NUMBER: an adapter has one RDMA device for the bond, and none for its ports.
host_make_bond() {
	local rail

	modprobe bonding max_bonds=0
	ip link add bond0 mtu 9000 type bond mode active-backup miimon 100
	for rail in 0 1; do
		rdma link delete "$NFSRDMA_PROVIDER$rail"
		ip link set "${NETDEVS[rail]}" down
		ip link set "${NETDEVS[rail]}" master bond0
	done
	ip address add "$BOND.$1/24" dev bond0
	ip link set bond0 up
	# Until it sees that a port is down, a bond refuses packets, which Soft-RoCE does not survive.
	NFSRDMA_NETDEV=bond0 host_netem
	rdma link add bonded type "$NFSRDMA_PROVIDER" netdev bond0
}

host_remove_bond() {
	local rail

	rdma link delete bonded
	ip link delete bond0
	for rail in 0 1; do
		ip link set "${NETDEVS[rail]}" up
		host_revive_rail "$rail"
	done
}

host_bond_uses() {
	[[ $(</sys/class/net/bond0/bonding/active_slave) == "${NETDEVS[$1]}" ]]
}

# With no switch between the hosts, a cable that is pulled takes a port from each.
bond_fails_over() {
	local rail since

	defer on_both host_remove_bond
	on_server host_make_bond 1
	host_make_bond 2
	on_both patiently host_bond_uses 0
	mount_afresh vers=4.2 "$MNT" "$BOND.1:$EXPORT"
	start_io load "$MNT" --depth 2 --pause 20
	for rail in 0 1; do
		since=$(epoch_ms)
		on_both ip link set "${NETDEVS[rail]}" down
		on_both patiently host_bond_uses $((!rail))
		io_advances load
		figure "a bond's failover pauses I/O, ms" "$(longest_stall load "$since")" \
			"$(by_speed 30000 15000)"
		on_both ip link set "${NETDEVS[rail]}" up
	done
	stop_io load
}

# Floating addresses.  The client is the second server, and each has a copy of one file system,
# so that file handles agree.  A file's bytes tell which of them answers.

host_share() {
	local device

	mkdir -p "$SHARED"
	device=$(losetup --find --show "$IMAGE")
	mount "$device" "$SHARED"
	losetup --detach "$device"
	echo "$HOSTNAME" >"$SHARED/who"
	exportfs -o ro,insecure,no_subtree_check,fsid=77 "*:$SHARED"
}

host_unshare() {
	host_unexport "$SHARED"
	rm "$IMAGE"
}

# host_float add|delete ADDRESS/PREFIX
host_float() {
	ip address "$1" "$2" dev "${NETDEVS[0]}"
}

host_drop_floating() {
	[[ $(ip address show to "${1%/*}") != ?* ]] || host_float delete "$1"
}

answers() {
	assert_eq "the server that answers" \
		"$(timeout -s KILL 30 dd if="$MNT/who" iflag=direct bs=4k status=none)" "$1"
}

make_second_server() {
	mkdir "$TMP/tree"
	echo nobody >"$TMP/tree/who"
	mke2fs -q -t ext4 -O ^has_journal -d "$TMP/tree" "$IMAGE" 256k >/dev/null
	pipe_to_server dd of="$IMAGE" status=none <"$IMAGE"
	defer on_both host_unshare
	on_both host_share
	host_start_fresh_nfsd
	defer host_stop_nfsd
}

# follows_the_address ADDRESS/PREFIX PATHS: the first server's nfsd runs on, as in an
# active/active pair.
follows_the_address() {
	local since host=${1%/*} netid=rdma

	[[ $host != *:* ]] || host=[$host] netid=rdma6
	defer on_both host_drop_floating "$1"
	on_server host_float add "$1"
	forget_neighbours
	mount_afresh "vers=3,nolock,proto=$netid" "$MNT" "$host:$SHARED"
	answers server
	assert_eq "the paths" "$(count_records path)" "$2"
	since=$(epoch_ms)
	on_server host_float delete "$1"
	host_float add "$1"
	answers client
	figure "a mount follows its address, ms" $(($(epoch_ms) - since)) "$(by_speed 30000 15000)"
}

# Several times, as the transports of nconnect take turns.
is_answered_by() {
	for _ in 1 2 3 4; do (answers "$1") 2>/dev/null || return; done
}

# Until the other server has the address, this looks like the loss of a rail.
follows_the_only_address() {
	set_peer_timeouts "$(by_speed 10 2)"
	break_rail 0 server:address
	defer on_both host_drop_floating "$ONLY/24"
	on_server host_float add "$ONLY/24"
	forget_neighbours
	mount_afresh vers=3,nolock,nconnect=2 "$MNT" "$ONLY:$SHARED"
	answers server
	second_rail_is_tested
	on_server host_float delete "$ONLY/24"
	answers server
	host_float add "$ONLY/24"
	wait_until 30 is_answered_by client
	# Each READ may have fallen to the first transport.
	wait_until 30 rail_is_unused 1
}

# The new server forms no trunk, and so cannot vouch for any path itself.
added_path_stays_behind() {
	set_sysctl client svc_rdma.multipath 0
	add_path "$ONLY" "${SERVERS[1]}"
	follows_the_only_address
	host_float delete "$ONLY/24"
	assert_exits 137 timeout -s KILL 8 dd if="$MNT/who" iflag=direct bs=4k status=none
	on_server host_float add "$ONLY/24"
	forget_neighbours
	wait_until 30 is_answered_by server
}

need_rails 2
[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
serve tmpfs
add_case "I/O outlasts a bond's failover, there and back" bond_fails_over
add_step make_second_server
add_case "a mount with two rails follows a floating IPv4 address" follows_the_address 192.0.2.50/24 2
add_case "a mount with two rails follows a floating IPv6 address" follows_the_address 2001:db8::50/64 2
add_case "it also follows a port's only address, with nconnect" follows_the_only_address
add_case "an added path does not lead back to the old server" added_path_stays_behind
run_cases
