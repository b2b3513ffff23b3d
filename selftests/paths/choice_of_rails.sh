#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which paths a mount makes and uses, and how many connections that takes.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"
# shellcheck source=selftests/lib/helper.sh
source "$HERE/lib/helper.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

# Samples the connections until each address has carried data.
sixteen_by_sixteen() {
	local address most=0 now

	set_sysctl server svc_rdma.multipath "$1"
	spare_addresses 15
	set_sysctl client rdma_interfaces "${NETDEVS[0]}"
	patiently no_transport_is_left
	defer nfsrdma path load --config /dev/null
	defer patiently no_transport_is_left
	helper_mount "vers=3,nolock,nconnect=16,remoteports=$NFSRDMA_SERVER~192.0.2.101-192.0.2.115"
	start_io load "$MNT" --depth 32 --min 16K --max 32K
	for address in 192.0.2.{1,{101..115}}; do
		patiently path_has_moved "$address" 262144
		now=$(count_records conn state=established)
		((now < most)) || most=$now
	done
	figure "the connections" "$most" 32
	figure "their memory on the server, MiB" $(($(on_server status_sum memory conn) >> 20))
	stop_io load
}

# host_set_speed RAIL MBIT: a device reads its port's speed when that comes up.
host_set_speed() {
	ethtool -s "${NETDEVS[$1]}" speed "$2" duplex full
	rdma link delete "$NFSRDMA_PROVIDER$1"
	host_revive_rail "$1"
}

# paths_for_speed SERVER_MBIT PATHS: the client has two ports of 25 Gbit/s in the subnet of its one.
paths_for_speed() {
	[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
	patiently no_transport_is_left
	defer ip address delete 192.0.2.12/24 dev "${NETDEVS[1]}"
	ip address add 192.0.2.12/24 dev "${NETDEVS[1]}"
	host_set_speed 0 25000
	host_set_speed 1 25000
	on_server host_set_speed 0 "$1"
	mount_afresh vers=3,nolock
	patiently has_record path "peer=${SERVERS[1]}"
	assert_eq "the paths to the first address" "$(count_records path "peer=$NFSRDMA_SERVER")" "$2"
}

has_main_on() {
	[[ $(status_field peer conn use=main "server=$1:$PORT" 2>/dev/null) == "$1:$PORT" ]]
}

trunks_keep_their_addresses() {
	local address

	mount_afresh vers=4.2,max_connect=2
	mount_nfs vers=4.2,max_connect=2 "$MNT-second" "${SERVERS[1]}:$EXPORT"
	assert_eq "the mount's transports" "$(mountstats | grep -c xprt:)" 2
	start_bulk load
	paths_carry_data "${SERVERS[@]::2}" "${SERVERS[@]::2}"
	stop_io load
	for address in "${SERVERS[@]::2}"; do
		has_main_on "$address" || fail "$address has lost its transport: $(status_records conn)"
	done
}

standby_waits_for_a_failure() {
	mount_afresh vers=3,nolock
	second_rail_is_tested
	defer nfsrdma path load --config /dev/null
	nfsrdma path standby --temporary "$NFSRDMA_SERVER" "${SERVERS[1]}" from "${NETDEVS[1]}"
	rail_is 1 standby
	start_bulk load
	paths_carry_data "$NFSRDMA_SERVER"{,,}
	assert_eq "the standby's RPCs" "$(status_field calls path "peer=${SERVERS[1]}")" 0
	break_rail 0 both:drop
	paths_carry_data "${SERVERS[1]}"
	mend_rail 0 both:drop
	patiently rail_is 1 standby
	nfsrdma path add --temporary "$NFSRDMA_SERVER" "${SERVERS[1]}" from "${NETDEVS[1]}"
	assert_eq "the rules" "$(count_records rule)" 0
	paths_carry_data "${SERVERS[@]::2}"
	stop_io load
}

follows_an_interface() {
	local other=${CLIENTS[1]%.*}.77

	[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
	set_sysctl server svc_rdma.multipath 0
	add_path "$NFSRDMA_SERVER" "${SERVERS[1]}" from "${NETDEVS[1]}"
	assert_match "the list" "$(nfsrdma path)" "add $NFSRDMA_SERVER ${SERVERS[1]} from ${NETDEVS[1]}"
	mount_afresh vers=4.2
	patiently has_record path "peer=${SERVERS[1]}" "local=${CLIENTS[1]}"
	renumber_rail client 1 "$other"
	wait_until 30 has_record path "peer=${SERVERS[1]}" "local=$other"
	start_bulk load
	paths_carry_data "${SERVERS[@]::2}"
	stop_io load
	assert_eq "the paths" "$(count_records path)" 2
}

one_rule_changes_at_a_time() {
	local first

	add_path 198.18.9.1 198.18.9.2
	first=$(status_field id rule)
	add_path 198.18.9.1 198.18.9.3
	nfsrdma path del --temporary 198.18.9.1 198.18.9.3
	nfsrdma path load --config <(printf 'add 198.18.9.1 198.18.9.%s\n' 4 2)
	assert_eq "the rule that stays" "$(status_field id rule peer=198.18.9.2)" "$first"
	assert_eq "the rules" "$(count_records rule)" 2
}

last_path_stays() {
	local message

	mount_afresh vers=3,nolock
	patiently has_record path "peer=${SERVERS[1]}"
	defer nfsrdma path load --config /dev/null
	nfsrdma path del --temporary "$NFSRDMA_SERVER" "$NFSRDMA_SERVER"
	if message=$(nfsrdma path del --temporary "$NFSRDMA_SERVER" "${SERVERS[1]}" 2>&1); then
		fail "the last path was switched off"
	fi
	assert_match "the complaint" "$message" "last path"
	assert_eq "the rules" "$(count_records rule)" 1

	nfsrdma path load --config <(printf "del $NFSRDMA_SERVER %s\n" "${SERVERS[@]}")
	quietly stat --file-system "$MNT"
	examine client
	diagnoses all_off "every path of $NFSRDMA_SERVER" "path add"
}

doctor_names_what_matches_nothing() {
	patiently no_transport_is_left
	defer nfsrdma path load --config /dev/null
	defer patiently no_transport_is_left
	helper_mount "vers=3,nolock,localports=$NFSRDMA_CLIENT~192.0.2.99"
	said "192.0.2.99 of localports= is not an address of this host"
	set_sysctl client rdma_interfaces "${NFSRDMA_PROVIDER}1"
	examine client
	diagnoses unknown_source "from 192.0.2.99, which is not an address" localports=
	diagnoses unknown_interface "rdma_interfaces names ${NFSRDMA_PROVIDER}1" "ip link"
	set_sysctl server svc_rdma.interfaces "${NETDEVS[0]},ib*,!${NETDEVS[1]}"
	examine server
	finds note excluded_interface "svc_rdma.interfaces keeps NFS off ${NETDEVS[1]}"
	finds note unknown_interface "svc_rdma.interfaces names ib"
}

states_are_traced() {
	local id state

	trace_events client nfsrdma/nfsrdma_path_state
	mount_afresh vers=3,nolock
	start_bulk load
	paths_carry_data "${SERVERS[1]}"
	id=$(status_field id path "peer=${SERVERS[1]}")
	break_rail 1 both:drop
	patiently rail_is 1 down
	stop_io load
	for state in connecting probation active suspect backing_off; do
		assert_number "the moves to $state" "$(count_events client "path=$id .* to=$state ")" -ge 1
	done
}

# server_counts_down COUNT
server_counts_down() {
	on_server has_record client "client=$NFSRDMA_CLIENT" "paths_down=$1"
}

# Only the first mount has the dead path, and both send a membership Call every few seconds.
mounts_differ() {
	local end

	spare_addresses 1
	add_path "$NFSRDMA_SERVER" 192.0.2.102
	mount_afresh vers=3,nolock,nconnect=2
	mount_nfs vers=3,nolock "$MNT-other" "192.0.2.101:$EXPORT"
	patiently path_is 192.0.2.102 down
	touch "$MNT"/differ.{1..4} "$MNT-other/differ"
	patiently server_counts_down 1
	for ((end = SECONDS + 8; SECONDS < end; )); do
		server_counts_down 1 || fail "the server has forgotten the path that is down"
		sleep 0.1
	done
	nfsrdma path del --temporary "$NFSRDMA_SERVER" 192.0.2.102
	wait_until 10 server_counts_down 0
}

need_rails 2
serve_greeting
add_case "nconnect=16 with 16 remoteports of another server has 32 connections" sixteen_by_sixteen 0
if full_effort; then
	add_case "the same holds with our server" sixteen_by_sixteen 1
fi
add_case "a second port gets no path to a server port of its own speed" paths_for_speed 25000 1
add_case "it gets one to a faster server port" paths_for_speed 100000 2
add_case "each transport of max_connect stays on its own address" trunks_keep_their_addresses
add_case "a standby carries data only while no other path works" standby_waits_for_a_failure
add_case "a path from an interface follows that one's address" follows_an_interface
add_case "rules change one at a time" one_rule_changes_at_a_time
add_case "the last path cannot be deleted" last_path_stays
add_case "doctor names a source and an interface that this host lacks" doctor_names_what_matches_nothing
add_case "the server counts a dead path that only one of a client's mounts has" mounts_differ
add_case "each change of a path's state is traced" states_are_traced
run_cases
