#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# From the field: the server hit a BUG in put_page while it released a receive context.
#
# Large READs and WRITEs are cut short in every way that a request can end.  A page
# released twice shows as wrong bytes or a kernel warning, at once on the debug
# kernel.  A page never released shows in the server's memory at the end.

# shellcheck source=selftests/lib_faults.sh
source "$(dirname "$0")/lib_faults.sh"

ROUNDS=$(by_effort 2 10)
# Several transfers are in progress at each fault, so any leak is many MiB.
SLACK_KIB=3072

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

# A soft mount gives up on a WRITE, and revokes its key while the server reads.
revoke_keys() {
	defer host_netem
	host_netem delay "$(by_speed 1200ms 150ms)"
	assert_fails dd if=/dev/zero of="$MNT-soft/soft" bs=1M count=20 oflag=direct conv=notrunc \
		2>/dev/null
	host_netem
}

# nfsd defers the Calls that came inline and drops the others.  The deferred ones
# come back to a connection that has closed.
defer_and_drop() {
	stall_exports
	sleep 2
	force_disconnect
	resume_exports
}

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
	defer unmount_nfs "$MNT-soft"
	# On a busy machine, the mount itself can time out.
	patiently try_mount "vers=3,nolock,soft,timeo=$(by_speed 10 1),retrans=0,nosharecache" \
		"$MNT-soft"
	start_io large "$MNT" --min "$(by_speed 32K 256K)" --max "$(by_speed 128K 1M)" --depth 6
	while_paused large start_io small "$MNT" --max 16K --depth 8
}

end_io() {
	stop_io large small
	unmount_nfs "$MNT-soft"
	unmount_nfs
	patiently server_has_closed
	# A page of a file shows as leaked only once the file has gone.
	on_server rm -f "$EXPORT"/{large,small,soft}
}

pages_are_back() {
	on_server exportfs -f
	on_server host_memory_returns pages "$PAGES_BEFORE" "$SLACK_KIB"
}

hasten_timeouts "$(by_speed 10 2)"
serve tmpfs
PAGES_BEFORE=$(on_server host_memory_kib pages)
begin_io
run_case "the client disconnects in mid-transfer" survives disconnect $((2 * ROUNDS))
run_case "the client revokes keys in mid-transfer" survives revoke_keys $((ROUNDS / 2))
run_case "Calls are deferred and dropped" survives defer_and_drop $((ROUNDS / 2))
if notices_silence; then
	run_case "the client vanishes in mid-transfer" survives vanish "$(by_effort 1 2)"
fi
run_case "nfsd stops in mid-transfer" survives restart $((ROUNDS / 2))
run_case "the server's device goes in mid-transfer" survives lose_device $((ROUNDS / 2))
run_case "every byte is right" end_io
run_case "the server has every page back" pages_are_back
finish
