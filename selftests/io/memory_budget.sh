#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# However many connections a client has, its chunk data takes at most half of the
# server's budget in each direction.  Its Calls wait, and other clients' do not.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

LOAD_MIB=$(by_speed 24 96)
# Besides chunk data: a connection's Receives, and the objects of a Call.
CONNECTION_KIB=1100
CALL_KIB=48
SHARED_VARIABLES+=(MNT)

budget_kib() {
	on_server cat /proc/meminfo | awk '$1 == "MemTotal:" { print int($2 / 16) }'
}

# Spare pages go to whoever needs memory.
host_memory_held_kib() {
	echo 2 >/proc/sys/vm/drop_caches
	echo $(($(status_sum memory conn role=server) / 1024))
}

# Sets HELD_KIB.
memory_is_steady() {
	local before=${HELD_KIB:-0}

	sleep 0.5
	HELD_KIB=$(on_server host_memory_held_kib)
	((HELD_KIB <= before))
}

# An nfsd thread may hold one more transfer each.
keeps_to_budget() {
	patiently in_flight_reaches $((LOAD_MIB / 2))
	patiently memory_is_steady
	figure "memory of the server's connections, KiB" "$HELD_KIB" \
		$((BUDGET_KIB / 2 + NFSD_THREADS * 1024 + CONNECTIONS * CONNECTION_KIB +
		   LOAD_MIB * CALL_KIB))
	assert_number "the count of waits" "$(on_server status_sum budget_stalls conn role=server)" \
		-gt 0
}

# mount_with CONNECTIONS: a single one gets no limit of its own, so that the host's shows.
mount_with() {
	CONNECTIONS=$1
	((CONNECTIONS > 1)) || set_sysctl server svc_rdma.max_bulk_kb 1048576
	mount_nfs "vers=3,nolock,noacl,nocto,actimeo=600,nconnect=$CONNECTIONS"
	quietly stat --file-system "$MNT"{,}{,}{,}{,}
}

writes_to_frozen_export() {
	mount_with "$1"
	defer on_server rm "$EXPORT/new"
	: >"$MNT/new"
	defer kill_job writer
	freeze "$EXPORT"
	host_start_job writer dd if=/dev/zero of="$MNT/new" bs="${LOAD_MIB}M" count=1 oflag=direct \
		conv=notrunc,nocreat
	keeps_to_budget
	thaw "$EXPORT"
	job_succeeds writer
	assert_eq "the size of the file" "$(on_server stat -c %s "$EXPORT/new")" $((LOAD_MIB << 20))
	assert_steady
}

# The server's mount of itself is another client, with no slow link in its way.
host_read_as_other_client() {
	local status=0

	try_mount vers=3,nolock "$MNT-self"
	timeout 20 dd if="$MNT-self/old" of=/dev/null bs=2M count=1 iflag=direct status=none ||
		status=$?
	umount "$MNT-self"
	return "$status"
}

reads_over_slow_link() {
	mount_with 1
	on_server truncate --size "${LOAD_MIB}M" "$EXPORT/old"
	[[ -r $MNT/old ]]
	defer kill_job reader
	defer unsilence server
	on_server host_netem rate "$(by_speed 4 24)mbit"
	host_start_job reader dd if="$MNT/old" of=/dev/null bs="${LOAD_MIB}M" iflag=direct
	keeps_to_budget
	on_server host_read_as_other_client
	assert_job_runs reader
	unsilence server
	job_succeeds reader
	assert_steady
}

server_is_ours || skip "needs our modules on the server"
serve ext4 "$EXPORT" async
BUDGET_KIB=$(by_speed 8192 "$(budget_kib)")
[[ $BUDGET_KIB == "$(budget_kib)" ]] || set_sysctl server svc_rdma.max_host_bulk_kb "$BUDGET_KIB"
for connections in 1 $(by_speed 4 16); do
	add_case "WRITEs to a frozen export wait for the budget: nconnect=$connections" \
		writes_to_frozen_export "$connections"
done
add_case "READs over a slow link wait for the budget, and leave some" reads_over_slow_link
run_cases
