#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A mount that cannot work fails soon and says why, with an errno after which
# mount.nfs tries again if it was told to.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

FAIL_LIMIT_MS=20000

no_listener() {
	stop_nfsd
	on_server host_start_nfsd_without_rdma
	defer add_listener
}

host_add_listener() {
	[[ $(</proc/fs/nfsd/portlist) == *rdma* ]] || echo "rdma $PORT" >/proc/fs/nfsd/portlist
	host_end_grace
}

add_listener() {
	on_server host_add_listener
}

no_route() {
	ip route add throw "$NFSRDMA_SERVER"
	defer ip route delete throw "$NFSRDMA_SERVER"
}

# fails_and_says OPTIONS MESSAGE CAUSE [FAULT...]: MESSAGE is that of mount.nfs.
fails_and_says() {
	"${@:4}"
	mark_logs
	start_mount "retry=0,$1"
	time_job mount "$CASE" "$JOB_STARTED" "$FAIL_LIMIT_MS"
	note "$(job_output mount)"
	assert_eq "the status of mount.nfs" "$(job_status mount)" 32
	assert_match "what mount.nfs says" "$(job_output mount)" "$2"
	says_why client "$3"
	wait_until 10 host_holds_no cm_id qp cq mr pd
}

is_mounted() {
	[[ $(</proc/self/mounts) == *" $MNT nfs"* ]]
}

retries_until_device_appears() {
	remove_device client
	mark_logs
	start_mount vers=4.2,retry=1
	says_why client "no RDMA device"
	assert_job_runs mount
	restore_device client
	job_succeeds mount
	assert_used receives
}

goes_on_in_background() {
	no_listener
	start_mount vers=4.2,bg,retry=1
	job_succeeds mount
	assert_fails is_mounted
	add_listener
	patiently is_mounted
	assert_used receives
}

UNREACHABLE="No route to host|Network is unreachable|timed out"
REFUSED=("Connection refused" "nothing listens there")
NO_RDMA=("$UNREACHABLE" "did not answer")
# Over iWARP the server's TCP answers, whether there is a device or not.
[[ $NFSRDMA_PROVIDER != siw ]] || NO_RDMA=("${REFUSED[@]}")

serve tmpfs
for version in $(by_effort 4.2 "4.2 3,nolock"); do
	name="NFS ${version%,*} fails"
	add_case "$name at a wrong port" fails_and_says "vers=$version,port=$((PORT + 1))" \
		"${REFUSED[@]}"
	add_case "$name when the server has no RDMA" fails_and_says "vers=$version" \
		"${NO_RDMA[@]}" remove_device server
	add_case "$name when the client has no RDMA" fails_and_says "vers=$version" \
		"$UNREACHABLE" "no RDMA device" remove_device client
done
# NFSv3 would fail earlier, when it asks mountd over TCP.
add_case "NFS 4.2 fails when the server is absent" fails_and_says vers=4.2 \
	"$UNREACHABLE" "no host answers" hide_server
add_case "NFS 4.2 fails without a route" fails_and_says "vers=4.2,clientaddr=$NFSRDMA_CLIENT" \
	"$UNREACHABLE" "no route" no_route
add_case "retry= waits for a device" retries_until_device_appears
add_case "bg waits for a listener" goes_on_in_background
run_cases
