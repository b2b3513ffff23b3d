#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# From the field: a mount blocked after it had connected, a kernel thread spun, the
# device stayed busy, and neither kill -9 nor a reboot ended it.
#
# So in each state below, kill -9, umount -f and the removal of a device end soon.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

KILL_LIMIT_MS=20000
REMOVAL_LIMIT_MS=15000
SHARED_VARIABLES+=(REMOVAL_LIMIT_MS)

# Soft-iWARP then blocks in TCP's connect, and holds the device until that ends.
connects_by_tcp() {
	[[ $NFSRDMA_PROVIDER == siw ]]
}

has_queue_pair() {
	! host_holds_no qp
}

seeks_server() {
	[[ $(ip neighbour show "$NFSRDMA_SERVER") == *INCOMPLETE* ]]
}

# The states.  Those that block a program leave its name in BLOCKED.

# blocked_mount CONDITION: returns once it holds.
blocked_mount() {
	start_mount vers=4.2,retry=5
	BLOCKED=mount
	patiently "$1"
}

resolving() {
	hide_server
	blocked_mount seeks_server
}

# The hosts know each other's link addresses, and then the server's packets are lost.
lose_answers() {
	local address

	address=$(on_server cat "/sys/class/net/$NFSRDMA_NETDEV/address")
	ip neighbour replace "$NFSRDMA_SERVER" lladdr "$address" dev "$NFSRDMA_NETDEV"
	defer ip neighbour delete "$NFSRDMA_SERVER" dev "$NFSRDMA_NETDEV"
	quietly on_server ping -c 1 "$NFSRDMA_CLIENT"
	silence server
}

connecting() {
	if connects_by_tcp; then lose_answers; else remove_device server; fi
	blocked_mount has_queue_pair
}

# The server waits for the last message of the handshake.
accepting() {
	lose_answers
	blocked_mount has_queue_pair
	on_server patiently has_queue_pair
}

# As in the field: connected, to a server that answers no Call.
unanswered() {
	stall_exports
	blocked_mount has_queue_pair
}

listening() {
	:
}

idle() {
	mount_nfs vers=3,nolock
}

has_sent() {
	(($(op_stat "$1") > 0))
}

# Synchronous and direct, as only then does NFS itself let a writer be killed.
busy() {
	idle
	start_job writer dd if=/dev/zero of="$MNT/file" bs=1M count=400 oflag=direct
	BLOCKED=writer
	patiently has_sent WRITE
}

server_gone() {
	busy
	silence server client
}

# Between attempts to connect, which are refused.
refused() {
	busy
	stop_nfsd
	defer on_server host_start_fresh_nfsd
}

# The checks

nothing_spins() {
	local busy start

	start=$(epoch_ms)
	busy=$(host_busy_ms)
	sleep "$(by_effort 1 5)"
	figure "use of a processor while waiting, %" \
		$((($(host_busy_ms) - busy) * 100 / ($(epoch_ms) - start))) 70
}

is_unmounted() {
	[[ $(</proc/self/mounts) != *" $MNT nfs"* ]]
}

# The first call fails the RPCs, and may find that they still hold the mount.
# Without -i, umount.nfs would first wait to tell mountd over TCP.
force_unmount() {
	# shellcheck disable=SC2016
	start_job umount bash -c \
		'for _ in {1..100}; do umount -f -i -c "$0" && exit; sleep 0.1; done; false' "$MNT"
	time_job umount "umount -f when $1" "$JOB_STARTED" "$KILL_LIMIT_MS"
	job_succeeds umount
}

can_be_killed() {
	local start

	"$1"
	nothing_spins
	assert_job_runs "$BLOCKED"
	start=$(epoch_ms)
	signal_job "$BLOCKED" KILL
	time_job "$BLOCKED" "kill -9 when $1" "$start" "$KILL_LIMIT_MS"
	is_unmounted || force_unmount "$1"
	if connects_by_tcp && [[ $1 == connecting ]]; then unsilence server; fi
	patiently host_holds_no cm_id qp cq mr pd
	figure "from kill -9 when $1 until the device is free, ms" $(($(epoch_ms) - start)) \
		$((2 * KILL_LIMIT_MS))
}

host_time_removal() {
	host_start_job removal rdma link delete "${NFSRDMA_PROVIDER}0"
	time_job removal "$1" "$JOB_STARTED" "$REMOVAL_LIMIT_MS"
	job_succeeds removal
}

host_restore_after_removal() {
	patiently job_has_ended removal
	host_restore_device
}

# device_can_go client|server STATE
device_can_go() {
	"$2"
	defer "on_$1" host_restore_after_removal
	"on_$1" host_time_removal "removal of the $1's device when $2"
}

# It uses a file of its own, as NFS may still resend the last WRITE of a writer that was killed.
still_works() {
	mount_nfs vers=4.2
	quietly iocheck fill --size 1M --direct "$MNT/afterwards"
	quietly on_server iocheck verify --size 1M "$EXPORT/afterwards"
}

serve tmpfs
for state in connecting unanswered server_gone $(by_effort "" "resolving refused"); do
	add_case "kill -9 and umount -f end soon: $state" can_be_killed "$state"
done
for state in $(connects_by_tcp || echo connecting) server_gone \
	$(by_effort "" "resolving unanswered idle busy refused"); do
	add_case "the client's device can go: $state" device_can_go client "$state"
done
for state in $(connects_by_tcp || echo accepting) busy \
	$(by_effort "" "listening unanswered idle server_gone"); do
	add_case "the server's device can go: $state" device_can_go server "$state"
done
add_case "a mount works after all that" still_works
run_cases
