#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A server's connections share their Receives where the adapter allows.  An empty queue only
# delays them, and a queue that fails is replaced.

# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/lib/profiles.sh"

# mount_several COUNT [DIR]: all but the first connection are made on first use.
mount_several() {
	local i

	mount_nfs "vers=3,nolock,nconnect=$1" "${2:-$MNT}"
	for ((i = 0; i < 2 * $1; i++)); do quietly stat --file-system "${2:-$MNT}"; done
}

rnr_waits() {
	sed -n 's/^rnr_waits=//p' /sys/kernel/debug/rdma_offload
}

connections_pin_at_most() {
	(($(status_field memory conn role=server | sort -n | tail -1) <= $1))
}

# Its own Receives would take 600 KiB.
idle_connections() {
	mount_several 4
	server_shares 1
	assert_eq "the grants" "$(status_field granted conn role=client | sort -u)" 128
	assert_match "the status" "$(nfsrdma status --verbose)" "receive shared"
	patiently connections_pin_at_most 32768
}

keeps_its_own() {
	mount_several 2
	server_shares 0
	checked_queue queue --count 220
}

switched_off() {
	set_sysctl server svc_rdma.shared_receives 0
	keeps_its_own
}

no_queue_to_be_had() {
	defer shim_set faults
	shim_set faults create_srq=1
	mount_several 1
	server_shares 0
	checked_queue queue --count 220
}

# One mount keeps 128 Calls in flight, at a queue of four Receives.  The other has its own port.
greedy_client() {
	local other=$MNT-other since

	shim_set limits srq_wr=4
	echo "rdma $((PORT + 1))" >/proc/fs/nfsd/portlist
	mount_nfs "vers=3,nolock,port=$((PORT + 1))" "$other"
	mount_several 1
	server_shares 1
	mark_logs
	start_io greedy "$MNT" --depth 128 --max 16K
	start_io modest "$other" --depth 1 --max 4K
	since=$(epoch_ms)
	wait_until 30 waits_exceed $(($(rnr_waits) + 200))
	io_advances modest
	figure "longest delay of the other client, ms" "$(longest_stall modest "$since")" 5000
	stop_io modest greedy
	assert_fails logged '^nfsrdma: '
}

waits_exceed() {
	(($(rnr_waits) > $1))
}

has_left() {
	lacks_record conn "id=$1"
}

# The queue refuses its only Receive, and so would stay empty for good.
broken_queue() {
	local id

	shim_set limits srq_wr=1
	mount_several 1
	id=$(status_field id conn role=server)
	start_load load --depth 8 --max 4K
	defer shim_set faults
	shim_set faults post_srq_recv=1
	patiently has_left "$id"
	stop_loads
	server_shares 1
}

cannot_be_forced() {
	set_sysctl server svc_rdma.shared_receives 2
	mount_several 2
	server_shares 0
}

# Hard-irq events end connections one by one, and a restart ends the queue.
members_come_and_go() {
	mount_several 4
	start_load load --depth 32 --max 32K
	defer shim_set strikes
	shim_set strikes "count=$(by_effort 10 40) seed=1 window_ms=200"
	wait_until 200 grep -qx 0 "$SHIM/strikes"
	restart_nfsd
	stop_loads
	server_shares 1
}

export_fs tmpfs "$EXPORT"
add_sharing_on mlx5-roce "idle connections have their full credits, and no Receives" idle_connections
add_sharing_on mlx5-roce "a greedy client and an empty queue only delay another" greedy_client
add_sharing_on mlx5-roce "a queue that takes no Receive is replaced" broken_queue
add_sharing_on mlx5-roce "connections fail and come back under load" members_come_and_go
add_sharing_on mlx5-roce "without a queue, a connection has Receives of its own" no_queue_to_be_had
add_sharing_on mlx5-roce "the sysctl switches it off" switched_off
add_sharing_on irdma-roce,irdma-gen3,qedr,ocrdma "it keeps Receives of its own" keeps_its_own
add_sharing_on irdma-gen3 "no setting shares on a driver that would crash" cannot_be_forced
run_cases
