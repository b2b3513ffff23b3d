#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Calls that wait for one file system stop nothing else on their connection, and
# take no more of the server's memory than its budget.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

NFSD_THREADS=64
OTHER=$EXPORT-other
# Both mounts share their connections.
OTHER_MNT=$MNT-other

mount_both() {
	mount_nfs "vers=$1"
	mount_nfs "vers=$1" "$OTHER_MNT" "$NFSRDMA_SERVER:$OTHER"
}

# start_stuck_writes COUNT SIZE: that many WRITEs at once, of a mount with that wsize.
start_stuck_writes() {
	quietly iocheck fill --size $(($1 * $2)) "$TMP/data"
	on_server truncate --size $(($1 * $2)) "$EXPORT/stuck"
	exec 9<>"$MNT/stuck"
	defer kill_job writer
	freeze "$EXPORT"
	# shellcheck disable=SC2016
	host_start_job writer bash -c 'exec dd if="$0" bs="$1" oflag=direct status=none >&9' \
		"$TMP/data" $(($1 * $2))
	exec 9>&-
}

finish_stuck_writes() {
	assert_job_runs writer
	thaw "$EXPORT"
	job_succeeds writer
	pipe_to_server cmp - "$EXPORT/stuck" <"$TMP/data"
}

other_export_works() {
	timeout "$(by_speed 30 5)" stat --file-system "$OTHER_MNT" >/dev/null
	timeout "$(by_speed 60 10)" iocheck fill --size 2M --direct "$OTHER_MNT/file" >/dev/null
}

# slow_calls VERSION COUNT SIZE
slow_calls() {
	mount_both "$1,wsize=$3"
	# However few Calls the connection has lately carried.
	quietly stat --file-system "$MNT"{,}{,}{,}{,}{,}
	start_stuck_writes "$2" "$3"
	(wait_until "$(by_speed 30 5)" in_flight_reaches "$2") || note "only some Calls were sent"
	other_export_works
	finish_stuck_writes
	assert_steady
}

host_stuck_threads() {
	pgrep --count --exact --runstates D nfsd
}

# The first Call on the new connection must not be one that gets no Reply.
resent_calls() {
	local since

	mount_both "$1,wsize=65536"
	start_stuck_writes 4 65536
	patiently in_flight_reaches 4
	force_disconnect
	other_export_works
	assert_eq "the number of nfsd threads that wait" "$(on_server host_stuck_threads)" 4
	since=$(epoch_ms)
	finish_stuck_writes
	time_job writer "from the thaw until the resent WRITEs end" "$since" "$(by_speed 20000 5000)"
	assert_eq "the count of connects" "$(xprt_stat connects)" 2
}

# After a reconnect, the NFSv4.1 client would hold every new Call back until the thaw.
outlasts_the_slow_call_timeout() {
	local timeout

	timeout=$(by_speed 10 4)
	set_sysctl client rdma_slow_call_timeout "$timeout"
	mount_both 4.2,timeo=10,wsize=4096
	start_stuck_writes 4 4096
	patiently in_flight_reaches 4
	sleep $((timeout + 2))
	other_export_works
	finish_stuck_writes
	assert_eq "the count of connects" "$(xprt_stat connects)" 1
}

# The WRITEs would take every credit of the first grant, and leave none to ask after them.
outlasts_it_with_a_full_window() {
	local timeout

	timeout=$(by_speed 10 4)
	set_sysctl client rdma_slow_call_timeout "$timeout"
	set_sysctl server svc_rdma.spare_receives 16
	mount_nfs vers=3,nolock,noacl,timeo=10,wsize=4096
	start_stuck_writes 16 4096
	patiently in_flight_reaches 15
	sleep $((timeout + 2))
	finish_stuck_writes
	assert_eq "the count of connects" "$(xprt_stat connects)" 1
}

export_fs tmpfs "$OTHER"
serve ext4 "$EXPORT" async
for version in $(by_effort 3,nolock,noacl "3,nolock,noacl 4.2"); do
	add_case "16 small WRITEs of NFS ${version%%,*} that wait stop no other Call" \
		slow_calls "$version" 16 4096
done
add_case "20 large WRITEs that wait stop no other" slow_calls 3,nolock,noacl 20 1048576
if client_is_ours; then
	# After a reconnect, the NFSv4.1 client itself holds new Calls back: see isolation.sh.
	for version in 3,nolock,noacl 4.0; do
		add_case "resent WRITEs of NFS ${version%%,*} stop no other Call, and end at the thaw" \
			resent_calls "$version"
	done
fi
if client_is_ours && server_is_ours; then
	add_case "NFS 4.2 keeps its connection however long the freeze" outlasts_the_slow_call_timeout
	add_case "so does a mount whose WRITEs fill its window" outlasts_it_with_a_full_window
fi
run_cases
