#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Calls that nfsd puts aside until it has looked up the export keep their chunks.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

# Without mountd, nfsd waits up to 5 s for an export and then defers the Call.
host_forget_exports() {
	host_signal_mountd STOP
	echo 1 >/proc/net/rpc/nfsd.fh/flush
	echo 1 >/proc/net/rpc/nfsd.export/flush
}

host_signal_mountd() {
	# shellcheck disable=SC2046
	kill -s "$1" $(pidof rpc.mountd)
}

# Only NFSv3 Calls are deferred, and only those that came inline.  nfsd answers a
# WRITE with a Read chunk by asking for it again.
deferred_calls() {
	local lister

	quietly on_server metacheck make directory "$SERVER_DIR/names" 16K
	start_load large-reads --depth 2 --writes 0 --min 32K
	start_load small-io --depth 2 --max 256
	if full_effort; then
		start_load large-writes --depth 1 --writes 100 --min 32K
		RESENT=WRITE
	fi
	# With these cached, the first thing that the listing sends is a READDIR.
	[[ -r $CLIENT_DIR/names/1 && -x $CLIENT_DIR/names ]]
	trace_events server sunrpc/svc_defer sunrpc/svc_defer_recv

	defer on_server host_signal_mountd CONT
	on_server host_forget_exports
	metacheck check directory "$CLIENT_DIR/names" 16K >/dev/null &
	lister=$!
	defer end_process "$lister"
	wait_until 30 has_events server 'svc_defer:' 5
	on_server host_signal_mountd CONT

	wait "$lister"
	stop_loads
	assert_number "the number of Calls replayed" "$(count_events server svc_defer_recv:)" -ge 5
	assert_op READDIRPLUS round_trip_ms -ge 1000
}

add_across "deferred Calls" deferred_calls tmpfs/3/default/nocto,actimeo=600 \
	full: {tmpfs/3/default,ext4/3/1024}/nocto,actimeo=600
run_cases
