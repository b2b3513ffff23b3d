#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Soft-RoCE uses a queue pair after it has given up its reference for an arriving
# packet.  A teardown that overtakes such a packet would crash the host.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "$0")/lib/shim.sh"

host_stall_outcome() {
	cat /sys/module/rxe_stall/parameters/outcome
}

host_stall_is_over() {
	[[ $(host_stall_outcome) != 0 ]]
}

host_stall_a_packet() {
	local outcome

	modprobe rxe_stall
	wait_until 30 host_stall_is_over
	outcome=$(host_stall_outcome)
	rmmod rxe_stall
	[[ $outcome == 1 ]] || fail "the queue pair was destroyed under a packet"
}

# Now and then the teardown waits behind the stall by chance, so there are several.
outlives_packet() {
	local round

	[[ $NFSRDMA_PROVIDER == rxe ]] || skip "needs Soft-RoCE"
	mount_nfs vers=3,nolock
	start_load data --depth 4 --max 4K
	for ((round = 1; round <= 2; round++)); do
		"on_$1" host_stall_a_packet
	done
	stop_loads
	assert_number "the number of connects" "$(xprt_stat connects)" -ge 3
}

serve tmpfs
add_case "the client's queue pair outlives a stalled packet" outlives_packet client
add_case "the server's queue pair outlives a stalled packet" outlives_packet server
run_cases
