#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The kernel's flexfiles client, with its file data on our transport.  nfsd is both the metadata
# server and, at a further address, the data server.  Its kernel needs CONFIG_NFSD_FLEXFILELAYOUT.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
need_rails 2

DATA_SERVER=192.0.2.9

data_server() {
	on_server ip address "$1" "$DATA_SERVER/24" dev "${NETDEVS[0]}"
}

# mount_pnfs OPTIONS: with the data server over RDMA.
mount_pnfs() {
	modprobe nfsv4
	modprobe data_server "address=$DATA_SERVER.$((PORT >> 8)).$((PORT & 255))"
	defer rmmod data_server
	mount_afresh "$1"
	assert_match "the layout driver" "$(mountstats)" pnfs=LAYOUT_FLEX_FILES
}

# of_mount FILTER: applies jq's filter to the mount's status.
of_mount() {
	nfsrdma status --json | jq -r ".mounts[] | $1"
}

# shows MOUNT_STATE DATA_SERVER_STATE; suits wait_until.
shows() {
	[[ $(of_mount '"\(.state) \(.data_servers[] | "\(.server) \(.proto) \(.state)")"') == \
		"$1 $DATA_SERVER rdma $2" ]]
}

data_transports() {
	count_records xprt "server=$DATA_SERVER:$PORT"
}

# carries_data OPTIONS TRANSPORTS
carries_data() {
	mount_pnfs "$1"
	start_io data "$MNT" --depth 4 --min 1 --max 64K
	patiently path_has_moved "$DATA_SERVER" 1048576
	while_paused data assert_eq "the data server's transports" "$(data_transports)" "$2"
	signal_job data STOP
	patiently shows up up
	assert_match "the status" "$(nfsrdma status "$MNT")" "$MNT from .*: up.*data server $DATA_SERVER: up"
	is_healthy client "$MNT"
	signal_job data CONT
	stop_io data
}

uses_both_rails() {
	mount_pnfs vers=4.2
	start_bulk data
	patiently path_has_moved "$DATA_SERVER" 262144
	paths_carry_data "${SERVERS[1]}"
	assert_number "the bytes of the data server's second path" \
		"$(status_sum sent_bytes path "server=$DATA_SERVER" "peer=${SERVERS[1]}")" -gt 65536
	break_rail 0 both:drop
	io_advances data
	io_advances data
	mend_rail 0 both:drop
	stop_io data
}

# Nothing listens on the port that doctor is given, as on a metadata server that has only TCP.
metadata_needs_no_rdma() {
	mount_pnfs vers=4.2,proto=tcp
	start_bulk data
	paths_carry_data "${SERVERS[1]}"
	signal_job data STOP
	patiently no_request_is_left
	assert_match "the status" "$(nfsrdma status "$MNT")" "$MNT from .*: up, with its metadata over tcp"
	is_healthy client --port $((PORT + 1)) "$MNT"
	finds ok ok "$DATA_SERVER has 2 paths"
	signal_job data CONT
	stop_io data
}

# outlasts_the_data_server OPTIONS
outlasts_the_data_server() {
	mount_pnfs "$1"
	start_io data "$MNT" --depth 2 --max 16K
	patiently path_has_moved "$DATA_SERVER" 131072
	defer data_server replace
	data_server delete
	patiently shows degraded down
	examine client "$MNT"
	assert_eq "doctor's exit status" "$STATUS" 1
	assert_match "the report" "$REPORT" "$MNT, of $NFSRDMA_SERVER, is degraded .*the data server $DATA_SERVER is down"
	data_server add
	io_advances data
	patiently shows up up
	stop_io data
}

# Without the test module, the layout names TCP, with the address and the port of the mount.
tcp_is_named() {
	on_server write_to /proc/fs/nfsd/portlist "tcp $PORT"
	mount_afresh vers=4.2
	start_io data "$MNT" --depth 1 --max 16K
	signal_job data STOP
	assert_eq "the data server" "$(of_mount '.data_servers[] | "\(.server) \(.proto)"')" "$NFSRDMA_SERVER tcp"
	assert_match "the status" "$(nfsrdma status)" "data server $NFSRDMA_SERVER: over tcp, not RDMA"
	examine client
	diagnoses data_server_tcp "$MNT asks for RDMA, but .* data server $NFSRDMA_SERVER over TCP" "metadata server"
	signal_job data CONT
	stop_io data
}

defer data_server delete
data_server add
serve tmpfs "$EXPORT" pnfs
add_case "checked I/O goes to the data server" carries_data vers=4.2 1
add_case "with nconnect, the data server gets as many transports" carries_data vers=4.1,nconnect=2 2
add_case "the metadata may go over TCP" carries_data vers=4.2,proto=tcp 1
add_case "the data server's I/O uses both rails, and outlives one" uses_both_rails
add_case "a data server goes away, is shown as down, and returns" outlasts_the_data_server vers=4.2
add_case "that also holds with the metadata over TCP" outlasts_the_data_server vers=4.2,proto=tcp
add_case "doctor tests the data server, and expects no RDMA of a metadata server on TCP" metadata_needs_no_rdma
add_case "a data server that is reached over TCP is named" tcp_is_named
run_cases
