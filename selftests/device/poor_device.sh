#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# From the field: the client crashed on soft-iWARP, a device with no parent on a bus
# and, at the time, no fast registration.  Mounts must work on such a device, or
# be refused by name; all of memory is never exposed instead, which rdma_shim
# would record as a violation.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "$0")/lib/shim.sh"

works_without_parent() {
	[[ ! -e /sys/class/infiniband/${NFSRDMA_PROVIDER}0/device ]] ||
		fail "the device has a parent, so this case proves nothing"
	shrink_devices "" ""
	mount_nfs vers=4.2
	full_queue_keeps_connection
	assert_number registrations "$(shim_value counters reg_mr)" -gt 0
}

client_needs_fast_registration() {
	shrink_devices fast_reg=0 ""
	refused_by_name client "fast regist"
	assert_eq "queue pairs created" "$(shim_value counters qps_created)" 0
}

# iWARP registers the sink of an RDMA Read; the others need no MR on the server.
server_without_fast_registration() {
	shrink_devices "" fast_reg=0
	if [[ $NFSRDMA_PROVIDER == siw ]]; then
		refused_by_name server "fast regist"
	else
		mount_nfs vers=3,nolock
		full_queue_keeps_connection
	fi
}

# Extra attempts are for a silent server.  Here they would add to the device's backlog.
slow_device_is_not_hurried() {
	local before

	set_sysctl client rdma_connect_timeout 30
	shrink_devices "" ""
	mount_nfs vers=3,nolock
	shim_set limits qps_per_minute=20
	before=$(shim_value counters qps_created)
	force_disconnect
	quietly stat --file-system "$MNT"
	assert_eq "the count of connects" "$(xprt_stat connects)" 2
	sleep 3
	assert_number "queue pairs created" $(($(shim_value counters qps_created) - before)) -le 3
}

# reconnects_although_slow client|server: that end needs longer than either's connect timeout.
reconnects_although_slow() {
	set_sysctl client rdma_connect_timeout 1
	if server_is_ours; then set_sysctl server svc_rdma.accept_timeout 1; fi
	shrink_devices "" ""
	mount_nfs vers=3,nolock
	"on_$1" shim_set limits qps_per_minute=30
	force_disconnect
	timeout -s KILL 30 stat --file-system "$MNT" >/dev/null
}

# ack_timeout_is PEER_TIMEOUT EXPONENT: the wait is 4096 ns times two to that power.
ack_timeout_is() (
	begin_scope
	set_sysctl client rdma_peer_timeout "$1"
	shrink_devices "" ""
	mount_nfs vers=3,nolock
	assert_eq "the ack timeout for a peer timeout of $1" \
		"$(shim_value queue_pairs ack_timeout)" "$2"
)

# The values are either side of each step in docs/reference/recovery.md.
resends_fit_in_peer_timeout() {
	ack_timeout_is 4 17
	ack_timeout_is 5 18
	ack_timeout_is 8 18
	ack_timeout_is 9 19
	ack_timeout_is 3600 19
}

use_shim
serve tmpfs
# With kmemleak, guests on a busy host take 8 s and more for 1 MiB: too long for the default.
set_peer_timeouts "$(by_speed 60 10)"
add_case "a mount works on $NFSRDMA_PROVIDER, which has no parent device" works_without_parent
if client_is_ours; then
	add_case "a client with no fast registration is refused by name" \
		client_needs_fast_registration
fi
if client_is_ours && two_hosts; then
	add_case "a device that is slow to connect is not hurried" slow_device_is_not_hurried
	add_case "a client that is slower than the connect timeout reconnects" \
		reconnects_although_slow client
fi
if client_is_ours && two_hosts && [[ $NFSRDMA_PROVIDER == rxe ]]; then
	add_case "a server that is slower than the connect timeout is reached" \
		reconnects_although_slow server
	add_case "Soft-RoCE resends well within the peer timeout" resends_fit_in_peer_timeout
fi
if server_is_ours && two_hosts; then
	add_case "a server with no fast registration works or is refused by name" \
		server_without_fast_registration
fi
run_cases
