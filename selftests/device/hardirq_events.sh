#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# From the field: under the I/O of virtual machine disks the connection dropped again
# and again, a queue pair event in hard-irq context hung the mount, and the server
# logged nothing.
#
# NFSRDMA_DISCONNECTS sets the number of forced disconnects, and NFSRDMA_SEED
# their moments and kinds.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "$0")/lib/shim.sh"

: "${NFSRDMA_DISCONNECTS:=$(by_effort 10 500)}" "${NFSRDMA_SEED:=1}"
DISK_IO=(--min 512 --max 64K --align 512)

mount_disk() {
	shrink_devices "" ""
	mount_nfs vers=3,nolock
}

keeps_one_connection() {
	mount_disk
	mark_logs
	checked_queue disk "${DISK_IO[@]}" --seconds "$(by_effort 2 20)"
	assert_steady
	on_both assert_fails logged '^nfsrdma: '
}

strikes_are_over() {
	[[ $(<"$SHIM/strikes") == 0 ]]
}

# strike COUNT: returns when this host's device has dealt them all.
strike() {
	shim_set strikes "count=$1 seed=$NFSRDMA_SEED window_ms=200"
	wait_until $((20 + 5 * $1)) strikes_are_over
	assert_number "events in hard-irq context" "$(shim_value counters hardirq_events)" -ge "$1"
}

# under_load COMMAND...: checked I/O runs throughout, and must end well.
under_load() {
	start_load disk "${DISK_IO[@]}" --depth 32 --seconds $((100 + 5 * NFSRDMA_DISCONNECTS))
	defer on_both shim_set strikes
	"$@"
	stop_loads
}

# has_closed ID: whether that connection's end is on record, with a reason.
has_closed() {
	[[ $(status_field reason closed "id=$1" 2>/dev/null) ]]
}

# explained_on_both_ends END: the end whose device raised the event.  A server cannot
# tell a client that failed between two Calls from one that unmounted, so it may keep
# that out of the log.
explained_on_both_ends() {
	local id

	# With a control connection beside it, the one that is struck would be a matter of chance.
	if client_is_ours; then set_sysctl client rdma_multipath 0; fi
	mount_disk
	if server_is_ours; then id=$(on_server status_field id conn role=server); fi
	mark_logs
	under_load "on_$1" strike 1
	assert_eq "the number of connects" "$(xprt_stat connects)" 2
	if client_is_ours; then
		wait_until 15 logged "^nfsrdma: .*$NFSRDMA_SERVER"
	fi
	server_is_ours || return 0
	wait_until 15 on_server has_closed "$id"
	if [[ $1 == server ]]; then
		wait_until 15 on_server logged "^nfsrdma: .*$NFSRDMA_CLIENT"
	fi
}

# ended_connections ROLE: how many have a reason on record, attempts included.
ended_connections() {
	if has_record closed "role=$1"; then status_sum repeats closed "role=$1"; else echo 0; fi
}

connections_have_ended() {
	(($(ended_connections "$1") >= $2))
}

# strike_end client|server COUNT: each event must end a connection of its own.
strike_end() {
	local before

	if "$1_is_ours"; then before=$("on_$1" ended_connections "$1"); fi
	"on_$1" strike "$2"
	"$1_is_ours" || return 0
	wait_until 15 "on_$1" connections_have_ended "$1" $((before + $2))
}

strike_both_ends() {
	strike_end client $((NFSRDMA_DISCONNECTS / 2))
	strike_end server $(((NFSRDMA_DISCONNECTS + 1) / 2))
}

survives_many() {
	mount_disk
	under_load strike_both_ends
	# Some strike an attempt, or a connection that has failed already.  Our client's mount may
	# have another meanwhile, and strike_end has counted its losses.
	client_is_ours || assert_number "the number of connects" "$(xprt_stat connects)" \
		-gt $((NFSRDMA_DISCONNECTS / 2))
}

[[ $NFSRDMA_DISCONNECTS =~ ^[1-9][0-9]{0,5}$ ]] || fail "NFSRDMA_DISCONNECTS must be 1 to 999999"
SHARED_VARIABLES+=(NFSRDMA_SEED)
use_shim
serve tmpfs
add_case "scattered direct I/O keeps one connection" keeps_one_connection
add_case "an event on the client is explained on both ends" explained_on_both_ends client
if two_hosts; then
	add_case "an event on the server is explained on both ends" explained_on_both_ends server
fi
add_case "$NFSRDMA_DISCONNECTS events in hard-irq context lose no byte" survives_many
run_cases
