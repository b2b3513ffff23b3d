#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A Call that nfsd discards while rpc.mountd is stuck is answered as soon as that is over.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

# Each thread waits a second or more for mountd before it puts a Call aside.
NFSD_THREADS=200
# nfsd keeps 300, and then discards the oldest or the newest at random.
FLOOD=380

# A GETATTR of NFSv3, with an AUTH_SYS credential and no arguments, after its record mark.
flood_over_tcp() {
	local call="\\x80\\x00\\x00\\x3c" word i

	for word in 1 0 2 100003 3 1 1 20 0 0 0 0 0 0 0; do
		printf -v call '%s\\x00\\x%02x\\x%02x\\x%02x' "$call" $((word >> 16)) \
			$((word >> 8 & 255)) $((word & 255))
	done
	exec 8<>"/dev/tcp/$NFSRDMA_SERVER/2049"
	for ((i = 0; i < FLOOD; i++)); do printf %b "$call"; done >&8
}

discarded_call() {
	local since

	mount_nfs "$1"
	defer kill_job statfs
	trace_events server sunrpc/svc_defer sunrpc/svc_defer_drop
	stall_exports
	host_start_job statfs stat --file-system "$MNT"
	patiently has_events server svc_defer:
	flood_over_tcp
	patiently has_events server svc_defer_drop: 40
	assert_job_runs statfs
	resume_exports
	since=$(epoch_ms)
	exec 8>&-
	time_job statfs "from mountd's return until the Reply" "$since" 10000
	job_succeeds statfs
}

server_is_ours || skip "needs our modules on the server"
serve tmpfs
for options in $(by_effort vers=4.1 "vers=4.1 vers=3,nolock,soft"); do
	add_case "a discarded Call is answered: $options" discarded_call "$options"
done
run_cases
