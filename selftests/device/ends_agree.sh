#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# From the field: reads worked, but the first large write closed the connection,
# because the ends disagreed on credits or on IRD and ORD.  No setting on either
# end may bring that about.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "$0")/lib/shim.sh"

ends_agree() {
	local client server

	client=$(status_records conn role=client)
	server=$(on_server status_records conn role=server)
	at_most "$client" send_inline "$server" recv_inline
	at_most "$server" send_inline "$client" recv_inline
	at_most "$server" ord "$client" ird
	at_most "$client" ord "$server" ird
	at_most "$client" granted "$server" credits
}

# at_most RECORD KEY OTHER_RECORD OTHER_KEY
at_most() {
	[[ "$1 | $3" =~ \ $2=([0-9]+).*\|.*\ $4=([0-9]+) ]] || fail "no $2 or $4 in: $1 | $3"
	assert_number "$2, against the peer's $4," "${BASH_REMATCH[1]}" -le "${BASH_REMATCH[2]}"
}

mount_and_load() {
	mount_nfs vers=3,nolock
	full_queue_keeps_connection
	if client_is_ours && server_is_ours; then ends_agree; fi
}

# with_tunables SLOTS INLINE_READ INLINE_WRITE CREDITS SERVER_INLINE
with_tunables() {
	shrink_devices "" ""
	set_sysctl client rdma_slot_table_entries "$1"
	set_sysctl client rdma_max_inline_read "$2"
	set_sysctl client rdma_max_inline_write "$3"
	set_sysctl server svc_rdma.max_requests "$4"
	set_sysctl server svc_rdma.max_req_size "$5"
	mount_and_load
}

# with_read_depths CLIENT SERVER: each device's limit on both IRD and ORD.
with_read_depths() {
	local ord

	shrink_devices "ird=$1 ord=$1" "ird=$2 ord=$2"
	mount_and_load
	# What the queue pairs were given, whatever the status file says.
	ord=$(on_server shim_value queue_pairs ord)
	assert_number "the server's ORD" "$ord" -ge 1
	assert_number "the server's ORD" "$ord" -le "$(shim_value queue_pairs ird)"
	assert_number "RDMA Reads" "$(on_server shim_value counters rdma_read)" -gt 0
}

# without_reads END CLIENT_LIMITS SERVER_LIMITS
without_reads() {
	shrink_devices "$2" "$3"
	refused_by_name "$1" "RDMA Read"
}

two_hosts || skip "needs two hosts"
use_shim
serve tmpfs
# With more, stock asks Soft-RoCE for too large a CQ, and cannot connect to any peer.
if client_is_ours; then SLOTS=16384; else SLOTS=1024; fi
if server_is_ours; then CREDITS=16384; else CREDITS=1024; fi

add_case "smallest client, largest server" with_tunables 4 1024 1024 "$CREDITS" 65536
add_case "largest client, smallest server" with_tunables "$SLOTS" 65536 65536 4 4096
if full_effort; then
	add_case "smallest on both ends" with_tunables 4 1024 1024 4 4096
	add_case "largest on both ends" with_tunables "$SLOTS" 65536 65536 "$CREDITS" 65536
	add_case "32 slots, small Calls, large Replies" with_tunables 32 65536 1024 "$CREDITS" 65536
	add_case "32 credits, large Calls, small Replies" with_tunables "$SLOTS" 1024 65536 32 65536
fi

for pair in 1/128 16/2 $(by_effort "" "1/2 2/1 128/1 128/16"); do
	add_case "IRD and ORD of ${pair%/*} on the client, ${pair#*/} on the server" \
		with_read_depths "${pair%/*}" "${pair#*/}"
done

if client_is_ours; then
	add_case "a client with no IRD is refused by name" without_reads client ird=0 ""
fi
if server_is_ours; then
	add_case "a server with no ORD is refused by name" without_reads server "" ord=0
fi
run_cases
