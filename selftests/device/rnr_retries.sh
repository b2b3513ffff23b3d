#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# On the wire, any client waits out an empty shared receive queue: the server's answer has set its
# RNR retry count.  All I/O here is inline, as Soft-RoCE would repeat a registration.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "$0")/lib/shim.sh"

rnr_naks() {
	cat "/sys/class/infiniband/${NFSRDMA_PROVIDER}0/ports/1/hw_counters/rcvd_rnr_err"
}

server_shares() {
	assert_eq "shared_receives" "$(on_server status_field shared_receives conn role=server)" "$1"
}

not_by_default() {
	mount_nfs vers=3,nolock
	server_shares 0
}

waits_it_out() {
	local before

	set_sysctl server svc_rdma.shared_receives 2
	shrink_devices "" srq_wr=1
	mount_nfs vers=3,nolock
	server_shares 1
	before=$(rnr_naks)
	checked_queue queue --min 512 --max 512 --align 512 --count 600
	assert_number "the RNR NAKs" $(($(rnr_naks) - before)) -gt 20
	assert_steady
}

server_is_ours || skip "needs our modules on the server"
[[ $NFSRDMA_PROVIDER == rxe ]] || skip "needs Soft-RoCE"
use_shim
serve tmpfs
add_case "Soft-RoCE shares no Receives by default" not_by_default
add_case "a client waits out an empty shared queue" waits_it_out
run_cases
