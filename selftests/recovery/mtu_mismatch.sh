#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A wrong MTU lets a connection be made, and then kills it at the first large
# transfer.  That must cause no storm of connects, and the log must point at it
# once there is evidence.  slow_link.sh sees that it does not do so without.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

WATCH_SECONDS=$(by_effort 4 20)
# The first few attempts come at once, so a short watch sees more than its share.
CONNECT_LIMIT=$(by_effort 14 30)

shrink_server_mtu() {
	MEND=(on_server host_set_mtu "$(on_server cat "/sys/class/net/$NFSRDMA_NETDEV/mtu")")
	defer "${MEND[@]}"
	on_server host_set_mtu 1500
}

drop_large_frames() {
	filter_ingress client
	filter_ingress server
	MEND=(on_both host_pass_large_frames)
	defer "${MEND[@]}"
	on_both host_drop_large_frames
}

# Refused attempts count too.
connect_requests() {
	cat "/sys/class/infiniband/${NFSRDMA_PROVIDER}0/ports/1/cm_tx_msgs/req"
}

# stays_calm FAULT fill|verify END...: one of those ends must mention the MTU.
stays_calm() {
	local before end

	mount_nfs vers=3,nolock
	on_server host_fill 1M file
	mark_logs
	"$1"
	before=$(connect_requests)
	start_job io iocheck "$2" --seed "$NFSRDMA_SEED" --size 1M --direct "$MNT/file"
	defer "${MEND[@]}"
	sleep "$WATCH_SECONDS"
	figure "connects in $WATCH_SECONDS s after $1" $(($(connect_requests) - before)) \
		"$CONNECT_LIMIT"
	assert_job_runs io
	# A connection whose small packets pass gets six times the usual patience.
	patiently on_server logged MTU
	for end in "${@:3}"; do
		says_why "$end" MTU
	done
	"${MEND[@]}"
	job_succeeds io
	quietly on_server iocheck verify --seed "$NFSRDMA_SEED" --size 1M "$EXPORT/file"
}

mount_is_refused() {
	shrink_server_mtu
	mark_logs
	start_mount vers=4.2,retry=0
	assert_eq "the status of mount.nfs" "$(job_status mount)" 32
	says_why client MTU
	says_why server MTU
}

[[ $NFSRDMA_PROVIDER == rxe ]] || skip "over iWARP, TCP finds the MTU"
(($(<"/sys/class/net/$NFSRDMA_NETDEV/mtu") > 4200)) || skip "needs jumbo frames"
hasten_timeouts "$(by_speed 10 1)"
serve tmpfs
add_case "a mount is refused when the server's MTU is smaller" mount_is_refused
add_case "the server's MTU shrinks under a READ" stays_calm shrink_server_mtu verify client server
add_case "the network loses the large frames of a READ" stays_calm drop_large_frames verify server
if full_effort; then
	add_case "the network loses the large frames of a WRITE" \
		stays_calm drop_large_frames fill server
fi
run_cases
