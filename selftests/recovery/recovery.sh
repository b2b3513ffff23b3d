#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# When a fault ends, I/O resumes soon, with no error and no wrong byte, and the
# server can call the client back again.  A silent peer is noticed on an idle
# connection.  docs/reference/recovery.md has the figures.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

: "${NFSRDMA_ROUNDS:=1}"
# Longer than it takes to silence both ends, or one could still say goodbye.
QUICK_TIMEOUT=$(by_speed 6 2)
OUTAGE_SECONDS=$(by_effort $((2 * QUICK_TIMEOUT)) 20)
GAP_SECONDS=$(by_effort 0.2 5)
RESUME_LIMIT_MS=5000

# Each fault returns at the moment when it ends.

nfsd_restart() {
	stop_nfsd
	sleep "$GAP_SECONDS"
	resume_nfsd
}

outage() {
	silence client server
	sleep "$OUTAGE_SECONDS"
	unsilence server client
}

device_removal() {
	remove_device "$1"
	sleep "$GAP_SECONDS"
	"on_$1" host_add_device
}

host_new_file() {
	host_end_grace
	echo old >"$EXPORT/$1"
}

host_has_delegated() {
	grep -q "DELEG.*:$(stat -c %i "$EXPORT/$1") " /proc/locks
}

# nfsd grants no delegation while it believes that callbacks fail.  It also
# withholds a few at random, so each try takes a new file.
gain_delegation() {
	DELEGATED=delegated.$SRANDOM
	on_server host_new_file "$DELEGATED"
	exec 9<"$MNT/$DELEGATED"
	on_server host_has_delegated "$DELEGATED"
}

has_returned_more_than() {
	(($(op_stat DELEGRETURN) > $1))
}

callbacks_work() {
	local returned

	wait_until 20 gain_delegation
	returned=$(op_stat DELEGRETURN)
	# This waits for the recall, or for the end of the lease if the recall is lost.
	on_server write_to "$EXPORT/$DELEGATED" new
	wait_until 5 has_returned_more_than "$returned"
	assert_eq "the recalled file" "$(<"$MNT/$DELEGATED")" new
	exec 9<&-
}

# resumes_after FAULT...
resumes_after() {
	local round connects end v3 v4 slowest=0 limit=$RESUME_LIMIT_MS

	defer signal_job v3 CONT
	defer signal_job v4 CONT
	for ((round = 0; round < NFSRDMA_ROUNDS; round++)); do
		io_advances v3 v4
		connects=$(xprt_stat connects "$MNT-3")
		"$@"
		end=$(epoch_ms)
		v3=$(resumed_after v3 "$end")
		figure "NFS 3 resumes after $*, ms" "$v3"
		v4=$(resumed_after v4 "$end")
		figure "NFS 4.2 resumes after $*, ms" "$v4"
		while_paused "v3 v4" callbacks_work
		if [[ $1 != outage ]] || notices_silence; then
			assert_number "connects" "$(xprt_stat connects "$MNT-3")" -gt "$connects"
		else
			# The connection stayed, and TCP's back-off has grown as long as the outage.
			limit=$((RESUME_LIMIT_MS + OUTAGE_SECONDS * 1000))
		fi
		((slowest > v3)) || slowest=$v3
		((slowest > v4)) || slowest=$v4
	done
	assert_number "the longest wait of either version, in ms," "$slowest" -le "$limit"
}

# time_until_no_queue_pair END SINCE
time_until_no_queue_pair() {
	"on_$1" patiently host_holds_no qp
	figure "the $1 notices a silent peer, ms" $(($(epoch_ms) - $2)) \
		$(($(by_effort "$QUICK_TIMEOUT" 10) * 1500 + 5000))
}

idle_ends_notice_silence() {
	local since server connects

	# NFSv4 is never idle for long, as it renews its lease.
	unmount_nfs "$MNT"
	quietly stat --file-system "$MNT-3"
	connects=$(xprt_stat connects "$MNT-3")
	sleep "$(by_effort $((QUICK_TIMEOUT + 1)) 25)"
	assert_fails host_holds_no qp
	assert_eq "the count of connects" "$(xprt_stat connects "$MNT-3")" "$connects"
	mark_logs
	silence client server
	since=$(epoch_ms)
	time_until_no_queue_pair server "$since" &
	server=$!
	time_until_no_queue_pair client "$since"
	wait "$server"
	says_why client "did not answer"
	says_why server "did not answer"
}

need_number NFSRDMA_ROUNDS
hasten_timeouts "$QUICK_TIMEOUT"
serve tmpfs
mount_nfs vers=3,nolock "$MNT-3"
mount_nfs vers=4.2
start_io v3 "$MNT-3" --depth 4 --pause "$(by_effort 100 0)"
while_paused v3 start_io v4 "$MNT" --depth 4 --pause "$(by_effort 100 0)"
add_case "I/O resumes after nfsd restarts" resumes_after nfsd_restart
add_case "I/O resumes after an outage" resumes_after outage
for end in client server; do
	add_case "I/O resumes when the $end's device returns" resumes_after device_removal "$end"
done
add_case "no I/O failed, and every byte is right" stop_io v3 v4
if notices_silence; then
	add_case "both ends of an idle connection notice silence" idle_ends_notice_silence
fi
run_cases
