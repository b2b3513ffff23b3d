#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# From the field: the server hit a BUG in put_page while it released a receive context.
#
# Large READs and WRITEs are cut short in every way that a request can end.  A page
# released twice shows as wrong bytes or a kernel warning, at once on the debug
# kernel.  A page never released shows in the server's memory at the end.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

ROUNDS=$(by_effort 2 4)
# The measure wanders by half the slack, so two faults strike with much more than that at stake.
SLACK_KIB=3072
HELD_MIB=$(by_speed 2 16)

disconnect() {
	force_disconnect
}

restart() {
	restart_nfsd
}

lose_device() {
	remove_device server
	restore_device server
}

server_has_closed() {
	on_server host_holds_no qp
}

# The server's RDMA Reads and Writes run out of retries.
vanish() {
	silence client
	patiently server_has_closed
	unsilence client
}

# A forced unmount gives up on the WRITEs, and revokes their keys while the server reads.  It
# then fails, as the file is open.
revoke_keys() (
	begin_scope
	exec 9>"$MNT-forced/forced"
	trace_events server nfsrdma/nfsrdma_server_read
	defer host_netem
	host_netem delay "$(by_speed 1200ms 150ms)"
	start_job writer bash -c "exec dd if=/dev/zero bs=${HELD_MIB}M count=1000 oflag=direct >&9"
	patiently has_events server length=1048576
	patiently force_writer_to_fail
	assert_number "the status of the writer" "$(job_status writer)" -ne 0
)

# The writer may be between two of its writes.
force_writer_to_fail() {
	assert_exits "$MOUNT_FAILED" umount --force --no-canonicalize --internal-only "$MNT-forced" 2>/dev/null
	job_has_ended writer
}

# nfsd defers the Calls that came inline and drops the others.  The deferred ones
# come back to a connection that has closed.
defer_and_drop() (
	begin_scope
	trace_events server sunrpc/svc_defer
	stall_exports
	patiently has_events server svc_defer:
	force_disconnect
	resume_exports
)

# The WRITEs' data is all there, and waits for nfsd.
drop_held_writes() (
	begin_scope
	exec 9>"$MNT/held"
	trace_events server nfsrdma/nfsrdma_server_read_done
	stall_exports
	start_job writer bash -c "dd if=/dev/zero bs=${HELD_MIB}M count=1 oflag=direct >&9"
	patiently has_events server length=1048576 $((HELD_MIB * 3 / 4))
	force_disconnect
	resume_exports
	job_succeeds writer
)

# The Replies hold the file's pages, and are never acknowledged.
drop_held_reads() (
	begin_scope
	exec 9<"$MNT/held"
	trace_events server nfsrdma/nfsrdma_server_reply
	ignore_acks
	start_job reader bash -c "dd of=/dev/null bs=${HELD_MIB}M count=1 iflag=direct <&9"
	patiently has_events server length=1048576 $((HELD_MIB / 2))
	silence client
	patiently server_has_closed
	heed_acks
	unsilence client
	job_succeeds reader
)

# survives FAULT ROUNDS
survives() {
	local round connects

	connects=$(xprt_stat connects)
	for ((round = 0; round < $2; round++)); do
		"$1"
		io_advances large small
	done
	[[ $1 == revoke_keys ]] ||
		assert_number "the count of connects" "$(xprt_stat connects)" -gt "$connects"
}

begin_io() {
	mount_nfs vers=3,nolock
	mount_nfs vers=3,nolock,nosharecache "$MNT-forced"
	start_io large "$MNT" --min "$(by_speed 32K 256K)" --max "$(by_speed 128K 1M)" --depth 6
	while_paused large start_io small "$MNT" --max 16K --depth 8
}

end_io() {
	stop_io large small
	unmount_nfs "$MNT-forced"
	unmount_nfs
	patiently server_has_closed
	# A page of a file shows as leaked only once the file has gone.
	on_server rm -f "$EXPORT"/{large,small,forced,held}
}

pages_are_back() {
	on_server exportfs -f
	on_server host_memory_returns pages "$PAGES_BEFORE" "$SLACK_KIB"
}

hasten_timeouts "$(by_speed 10 2)"
filter_ingress server
serve tmpfs
PAGES_BEFORE=$(on_server host_memory_kib pages)
begin_io
add_case "the client disconnects in mid-transfer" survives disconnect $((2 * ROUNDS))
add_case "the client revokes keys in mid-transfer" survives revoke_keys $((ROUNDS / 2))
add_case "Calls are deferred and dropped" survives defer_and_drop $((ROUNDS / 2))
add_case "the connection ends with many WRITEs fetched" survives drop_held_writes 1
if notices_silence; then
	add_case "the connection ends with many Replies queued" survives drop_held_reads 1
	add_case "the client vanishes in mid-transfer" survives vanish "$(by_effort 1 2)"
fi
add_case "nfsd stops in mid-transfer" survives restart $((ROUNDS / 2))
add_case "the server's device goes in mid-transfer" survives lose_device $((ROUNDS / 2))
add_case "every byte is right" end_io
add_case "the server has every page back" pages_are_back
run_cases
