#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Between two of our ends, a plain mount finds every rail and uses it under load, although
# the export admits only the client's first address, and only from a reserved port.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

uses_every_rail() {
	mount_afresh "vers=$1"
	second_rail_is_tested
	wait_until 5 holds_connections client 1
	mark_logs
	start_bulk load
	paths_carry_data "${SERVERS[@]}"
	patiently has_record conn use=control
	assert_eq "the clients that nfsd sees" "$(on_server status_field client conn | sort -u)" \
		"$NFSRDMA_CLIENT"
	stop_io load
	assert_steady
	assert_fails logged nfsrdma:
	on_server assert_fails logged nfsrdma:
}

idle_again() {
	uses_every_rail "$1"
	patiently holds_connections client 1
	patiently holds_connections server 1
	assert_eq "the connection that stays" "$(status_field peer conn)" "$NFSRDMA_SERVER:$PORT"
	assert_fails logged nfsrdma:
}

over_ipv6() {
	[[ $NFSRDMA_SERVER6 && $NFSRDMA_LAB ]] || skip "needs the lab's IPv6 addresses"
	exportfs_for "[2001:db8::2]"
	mount_afresh vers=4.2,proto=rdma6 "$MNT" "[$NFSRDMA_SERVER6]:$EXPORT"
	start_bulk load
	paths_carry_data "$NFSRDMA_SERVER6" 2001:db8:1::1
	stop_io load
}

host_enter_vrf() {
	modprobe vrf
	ip link add storage up type vrf table 10
	# Soft-iWARP's sockets belong to no VRF.
	echo 1 >/proc/sys/net/ipv4/tcp_l3mdev_accept
	ip link set "${NETDEVS[1]}" master storage
}

host_leave_vrf() {
	ip link delete storage
	echo 0 >/proc/sys/net/ipv4/tcp_l3mdev_accept
}

# Outside its VRF, the mounted address would seem to have floated away.
address_in_a_vrf() {
	[[ $NFSRDMA_SERVER6 && $NFSRDMA_LAB ]] || skip "needs the lab's IPv6 addresses"
	exportfs_for "[2001:db8:1::2]"
	defer on_server host_leave_vrf
	on_server host_enter_vrf
	mount_afresh vers=4.2,proto=rdma6 "$MNT" "[2001:db8:1::1]:$EXPORT"
	start_bulk load
	paths_carry_data 2001:db8:1::1 "$NFSRDMA_SERVER6"
	stop_io load
	assert_steady
}

exportfs_for() {
	defer on_server exportfs -u "$1:$EXPORT"
	on_server exportfs -o rw,no_root_squash,no_subtree_check,fsid=77 "$1:$EXPORT"
}

# A small RPC has a connection of its own, where it waits for no READ or WRITE.
small_rpcs_overtake() {
	local start

	set_sysctl client rdma_interfaces "${NETDEVS[0]}"
	set_sysctl client rdma_slot_table_entries 8
	mount_afresh vers=3,nolock
	start_io load "$MNT" --depth 32 --min 32K --max 32K --writes 0
	patiently has_record conn use=control
	trace_events client nfsrdma/nfsrdma_client_call
	start=$(op_stat FSSTAT)
	quietly stat --file-system "$MNT"{,}{,}{,}
	assert_op FSSTAT calls -ge $((start + 8))
	assert_number "the Calls on the control connection" \
		"$(count_events client "conn=$(status_field id conn use=control) .* kind=new")" -ge 8
	assert_eq "the chunks of the control connection" \
		"$(status_field write_chunks conn use=control)" 0
	assert_number "the time that FSSTAT queued, beside a READ's" \
		$((4 * $(op_stat FSSTAT queue_ms) / $(op_stat FSSTAT))) -le \
		$(($(op_stat READ queue_ms) / $(op_stat READ)))
	stop_io load
}

# stays_on_one_rail END SYSCTL VALUE CONNECTIONS
stays_on_one_rail() {
	set_sysctl "$1" "$2" "$3"
	mount_afresh vers=3,nolock
	start_bulk load
	paths_carry_data "$NFSRDMA_SERVER"{,,}
	patiently holds_connections client "$4"
	stop_io load
	assert_eq "the paths" "$(status_field peer path)" "$NFSRDMA_SERVER"
}

bad_lists_are_refused() {
	local file list

	file=$(sysctl_path rdma_interfaces)
	set_sysctl client rdma_interfaces $'ib0, ib1\tens*\r'
	for list in 'e*0' eth0/1 '"eth0"' 0123456789abcdef "$(printf 'eth0 %.0s' {1..60})"; do
		assert_fails write_to "$file" "$list" 2>/dev/null
	done
	assert_match "the list" "$(<"$file")" '^ib0, ib1.ens\*'
}

# Each keeps its main connection on the mounted rail, and one of them takes the other rail.
siblings_divide_the_rails() {
	local version

	version=$(nconnect_version 4.2)
	mount_afresh "vers=$version,nolock,nconnect=2"
	start_bulk load
	paths_carry_data "${SERVERS[@]}"
	patiently holds_connections client 4
	assert_eq "the main connections" "$(count_records conn use=main "peer=${SERVERS[0]}:$PORT")" 2
	assert_eq "the paths" "$(count_records path)" 2
	stop_io load
}

# Addresses in the first rail's subnet, as GPU hosts have on all their ports.
host_share_subnet() {
	ip address "$1" "192.0.2.$2/24" dev "${NETDEVS[1]}"
}

ports_of_one_subnet_pair_up() {
	[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
	defer host_share_subnet delete 12
	defer on_server host_share_subnet delete 11
	host_share_subnet add 12
	on_server host_share_subnet add 11
	mount_afresh vers=3,nolock
	start_bulk load
	paths_carry_data 192.0.2.1 192.0.2.11
	stop_io load
	assert_eq "the second port's source" "$(status_field local path peer=192.0.2.11)" 192.0.2.12
	assert_eq "the paths" "$(count_records path)" 3
}

# rail_comes_later FAILURE
rail_comes_later() {
	break_rail 1 "$1"
	mount_afresh vers=3,nolock
	start_bulk load
	patiently has_record conn use=control
	assert_eq "the paths" "$(count_records path)" 1
	mend_rail 1 "$1"
	paths_carry_data "${SERVERS[1]}"
	stop_io load
}

# A new trunk must not be created from the second rail's address, which the export refuses.
server_reboots() {
	mount_afresh vers=3,nolock
	add_path "$NFSRDMA_SERVER" "${SERVERS[1]}"
	start_bulk load
	paths_carry_data "${SERVERS[@]}"
	stop_nfsd
	on_server host_unload_modules
	break_rail 0 both:drop
	resume_nfsd
	patiently has_record path "peer=${SERVERS[1]}" reason=unknown_group
	mend_rail 0 both:drop
	paths_carry_data "${SERVERS[@]}"
	stop_io load
}

shows() {
	assert_match "the output of '${*:2}'" "$(nfsrdma "${@:2}" || true)" "$1"
}

tools_show_a_lost_rail() {
	local down="path_down\{server=\"$NFSRDMA_SERVER\",peer=\"${SERVERS[1]}\",[^}]*\}"

	mount_afresh vers=3,nolock
	start_bulk load
	paths_carry_data "${SERVERS[@]}"
	signal_job load STOP
	shows "${SERVERS[1]} +${CLIENTS[1]} +${NFSRDMA_PROVIDER}1 +up +discovered" path
	shows "${NFSRDMA_PROVIDER}1 +data" top --verbose --count 1 --interval 0.1
	shows "ok +paths +$NFSRDMA_SERVER has ${#SERVERS[@]} paths" doctor
	assert_match "the server's status" "$(on_server nfsrdma status --verbose)" "client +$NFSRDMA_CLIENT, to nfsd"
	signal_job load CONT

	mark_logs
	break_rail 1 both:drop
	patiently rail_is 1 down
	signal_job load STOP
	says_why client "is silent, while another one answers" "${SERVERS[1]}"
	shows "degraded .* since .*: 1 of 2 paths down, no redundancy left" status
	shows "1 path down" top --count 1 --interval 0.1
	shows "$down 1" metrics
	shows "\"reason\": \"no_redundancy\"" doctor --json
	assert_eq "the paths that are down, as an ordinary user sees them" \
		"$(setpriv --reuid 65534 nfsrdma path --json | jq '.servers[0].down')" 1
	if full_effort; then nfsrdma metrics | promtool check metrics; fi

	mend_rail 1 both:drop
	signal_job load CONT
	paths_carry_data "${SERVERS[1]}"
	patiently logged "connected to ${SERVERS[1]}:$PORT again"
	shows "$down 0" metrics
	stop_io load
}

need_rails 2
admit_only_the_client
serve tmpfs
add_case "NFS 4.2 uses every rail" uses_every_rail 4.2
add_case "NFS 3 uses every rail, and then keeps one connection" idle_again 3,nolock
add_case "a small RPC waits for no data, on one rail" small_rpcs_overtake
add_case "the tools and the log show a lost rail" tools_show_a_lost_rail
add_case "the transports of nconnect divide the rails" siblings_divide_the_rails
add_case "ports in one subnet pair up" ports_of_one_subnet_pair_up
add_case "IPv6" over_ipv6
# Soft-RoCE drops all that comes through a VRF.
if [[ $NFSRDMA_PROVIDER != rxe ]]; then
	add_case "a server's address in a VRF keeps its trunk" address_in_a_vrf
fi
add_case "a rebooted server is joined afresh, from the first address" server_reboots
for failure in $(by_effort server:address "server:address client:address server:device client:device"); do
	add_case "a rail that comes later is found: $failure" rail_comes_later "$failure"
done
add_case "the client can switch it off" stays_on_one_rail client rdma_multipath 0 1
add_case "the server can switch it off" stays_on_one_rail server svc_rdma.multipath 0 1
add_case "the server can limit its interfaces" stays_on_one_rail server svc_rdma.interfaces \
	"ib*,${NETDEVS[0]}" 2
add_case "a bad list of interfaces changes nothing" bad_lists_are_refused
run_cases
