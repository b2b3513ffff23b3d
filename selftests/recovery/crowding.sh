#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A host that no export admits cannot lock others out, however many connections it opens.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

STRANGER=192.0.2.66

has_said() {
	[[ $(job_output "$1") == *"$2"* ]]
}

# start_crowd KIND COUNT: it stays until this scope ends, whatever the server's timeouts.
start_crowd() {
	start_job crowd setpriv --reuid 65534 env "JOINCHECK_FROM=$STRANGER:0" \
		joincheck crowd "$NFSRDMA_SERVER" "$@"
	wait_until $((4 * NFSRDMA_PATIENCE)) has_said crowd connections=
	note "the crowd has $(job_output crowd)"
}

# on_a_new_server COMMAND...: the crowd's goodbyes may get lost, but a restart ends its connections.
on_a_new_server() {
	start_nfsd
	"$@"
}

newcomer_mounts() {
	mount_afresh "vers=$1,retry=0"
	quietly stat --file-system "$MNT"
}

# The backlog holds 256.  The nfsd of Linux 6.1 is full sooner, at 220 connections.
half_open_connections() {
	local backlog

	start_crowd half-open 270
	backlog=$(on_server status_field backlog listener "local=0.0.0.0:$PORT")
	assert_number "the backlog" "$backlog" -ge 220
	assert_number "the backlog" "$backlog" -le 256
	newcomer_mounts 4.2
	on_server has_record closed reason=displaced
}

full_trunks() {
	start_crowd trunks 40
	newcomer_mounts 3,nolock
	start_bulk load
	paths_carry_data "${SERVERS[@]}"
	stop_io load
}

# On Linux 6.1, nfsd itself would close the oldest connection, which is the first mount's.
idle_connections() {
	newcomer_mounts 3,nolock
	start_crowd idle 240
	mount_nfs vers=4.2,retry=0 "$MNT-second"
	quietly stat --file-system "$MNT" "$MNT-second"
	assert_steady
}

need_rails 2
[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
defer ip address delete "$STRANGER/24" dev "${NETDEVS[0]}"
ip address add "$STRANGER/24" dev "${NETDEVS[0]}"
# Without udev, the device files belong to root alone.
chmod a+rw /dev/infiniband/*
set_sysctl server svc_rdma.accept_timeout 120
set_sysctl server svc_rdma.peer_timeout 3600
# So that hundreds of connections take an emulated guest little time.
set_sysctl server svc_rdma.max_req_size 1024
set_sysctl server svc_rdma.spare_receives 8
admit_only_the_client
export_fs tmpfs
add_case "unfinished handshakes make way for a newcomer" on_a_new_server half_open_connections
add_case "full trunks leave others their further connections" on_a_new_server full_trunks
add_case "idle connections make way, and a working one stays" on_a_new_server idle_connections
run_cases
