#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a driver does only now and then, or only with some setting, brought about on its model.

# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/lib/profiles.sh"

# read_at_once COUNT: that many READs of 64 KiB.
read_at_once() {
	quietly iocheck random --size 2M --filled --writes 0 --min 64K --max 64K \
		--depth "$1" --count "$1" "$CLIENT_DIR/data"
}

mount_with_data() {
	mount_nfs vers=3,nolock,noacl
	quietly iocheck fill --size 2M "$SERVER_DIR/data"
}

# An MR then ends in the middle of a DMA entry.
short_registrations() {
	set_sysctl client rdma_max_mr_pages 3
	mount_nfs vers=3,nolock
	checked_queue data --max 128K --count 220
	assert_steady
}

# The pieces of a mapping share one MR, and a piece that fails undoes those before it.
behind_an_iommu() {
	local before

	set_file /sys/module/rdma_shim/parameters/iommu Y
	# A Reply with an ACL would take a registration too.
	mount_nfs vers=3,nolock,noacl
	before=$(status_sum registrations conn role=client)
	defer shim_set faults
	shim_set faults dma_map_sg=3
	quietly iocheck fill --size 2M --direct "$CLIENT_DIR/data"
	assert_eq "the count of registrations" \
		$(($(status_sum registrations conn role=client) - before)) "$(op_stat WRITE)"
	checked_queue queue --max 1M --count 220
	assert_steady
}

# It matters where the kernel's pages are larger than 4 KiB.
page_size_suits() {
	mount_nfs vers=3,nolock
	checked_sweep sweep --io direct --step 599
	assert_used read_chunks write_chunks
	assert_steady
}

# rides_out CALL: in each direction, the client's call fails, and then the server's if it has one.
rides_out() {
	local visit

	mount_with_data
	read_at_once 2
	defer shim_set faults
	for visit in 1 2; do
		shim_set faults "$1=$visit"
		quietly iocheck fill --size 2M --seed "$visit" --direct "$CLIENT_DIR/new"
		assert_match "the failed call" "$(<"$SHIM/faults")" "$1"
		shim_set faults "$1=$visit"
		quietly iocheck verify --size 2M --seed "$visit" --direct "$CLIENT_DIR/new"
	done
	assert_steady
}

# With no delegation, a GETATTR follows the data, and lies alone in the sink's last MR.
writes_wait_for_their_reads() {
	local leases=/proc/sys/fs/leases-enable

	defer write_to "$leases" "$(<"$leases")"
	write_to "$leases" 0
	mount_nfs vers=4.2
	quietly iocheck fill --size 24M "$CLIENT_DIR/data"
	quietly iocheck verify --size 24M "$SERVER_DIR/data"
	assert_number "the count of LOCAL_INVs" "$(counter local_inv)" -gt \
		"$(xprt_stat local_invalidations)"
	assert_steady
}

# Once the device has refused an MR, idle ones go within 4 s.  A few small RPCs keep the keepalive
# away meanwhile, whose completion would retire the REG_MRs.  More would ask for one themselves.
mrs_outlive_their_requests() {
	local destroyed

	mount_with_data
	defer shim_set faults
	for _ in 1 2 3; do
		shim_set faults alloc_mr=1
		read_at_once 16
		read_at_once 8
		destroyed=$(counter mrs_destroyed)
		for _ in 1 2; do
			sleep 1.6
			quietly stat --file-system "$MNT"
		done
		wait_until 10 counter_exceeds mrs_destroyed "$destroyed"
		sleep 2
	done
}

mrs_stay_between_bursts() {
	set_peer_timeouts 3
	mount_with_data
	read_at_once 32
	shim_set counters
	for _ in 1 2; do
		sleep 2
		read_at_once 16
	done
	assert_eq "the count of MRs made under the send lock" "$(counter mrs_under_send_lock)" 0
	assert_eq "the count of MRs destroyed" "$(counter mrs_destroyed)" 0
}

# One more READ waits each time, so demand never jumps.
mrs_are_made_ahead() {
	local count

	mount_with_data
	for count in {1..12}; do
		read_at_once "$count"
	done
	assert_number "the count of MRs made" "$(counter mrs_allocated)" -gt 8
	assert_eq "the count of MRs made under the send lock" "$(counter mrs_under_send_lock)" 0
}

long_reads_go_into_an_mr() {
	mount_nfs vers=3,nolock
	quietly iocheck fill --size 4M --direct "$CLIENT_DIR/data"
	quietly iocheck verify --size 4M "$SERVER_DIR/data"
	assert_number "the count of RDMA Reads" "$(counter rdma_read)" -gt 0
	assert_eq "the count of Reads above max_sgl_rd" "$(counter wide_reads)" 0
}

ord_stays_within_ird() {
	local ord

	set_sysctl client rdma_max_inbound_read_requests 12
	mount_nfs vers=3,nolock
	ord=$(grep -Eo ' ord=[0-9]+' "$SHIM/queue_pairs" | cut -d= -f2 | sort -n | tail -n 1)
	assert_eq "the ORD in the server's adapter" "$ord" 8
}

read_depths_agree() {
	set_sysctl client rdma_max_inbound_read_requests 4
	mount_nfs vers=3,nolock
	assert_eq "the client's IRD" "$(status_field ird conn role=client)" 4
	assert_eq "the server's ORD" "$(status_field ord conn role=server)" 4
}

# Each attempt makes a queue pair, and would ask the subnet manager for a path.
attempts_slow_down() {
	local before

	mount_nfs vers=3,nolock
	before=$(counter qps_created)
	stop_nfsd
	start_job waiter stat --file-system "$MNT"
	sleep 8
	figure "attempts in 8 s" $(($(counter qps_created) - before)) 8
	resume_nfsd
	job_succeeds waiter
}

closed_port_is_named() {
	mark_logs
	assert_exits "$MOUNT_FAILED" try_mount vers=4.2,retry=0,port=20050 2>/dev/null
	wait_until 5 logged "^nfsrdma: .*nothing listens"
}

unanswered_attempts_are_bounded() {
	local i

	set_sysctl client rdma_connect_timeout 1
	mount_nfs vers=3,nolock,nconnect=16
	shim_set limits answers=0
	force_disconnect
	for i in {1..16}; do
		start_job "waiter$i" stat --file-system "$MNT"
	done
	patiently counter_exceeds unanswered 31
	sleep 3
	assert_eq "the count of attempts that the device still holds" "$(counter unanswered)" 32
	shim_set limits
	for i in {1..16}; do
		job_succeeds "waiter$i"
	done
}

# Whole pages would take 12 KiB for each, or 64 KiB on some kernels.
buffers_are_packed() {
	local posted

	mount_nfs vers=3,nolock
	posted=$(status_field posted conn role=server)
	assert_number "the count of Receives" "$posted" -ge 64
	figure "bytes for each Receive" $(($(status_field memory conn role=server) / posted)) 11000
}

client_is_ours || skip "needs our modules"
export_fs tmpfs
add_on qedr,hns,bnxt_re "an MR may end inside a DMA entry" short_registrations
add_on irdma-roce,erdma "an MR has a page size that the device takes" page_size_suits
add_on hns,erdma "a registration that fails costs only a moment" rides_out map_mr_sg
if shim_bounces; then
	add_on mlx4 "a DMA mapping that fails costs only a moment" rides_out dma_map_sg
	add_on mlx5-roce "behind an IOMMU, 1 MiB is mapped in pieces" behind_an_iommu
fi
add_on mlx5-roce "MRs stay between bursts" mrs_stay_between_bursts
add_on mlx5-roce "MRs are made ahead of demand" mrs_are_made_ahead
add_on mlx5-roce "a long RDMA Read goes into an MR" long_reads_go_into_an_mr
add_on mlx5-roce "buffers are packed" buffers_are_packed
add_on mlx5-roce,mlx4 "ORD is not rounded up past the client's IRD" ord_stays_within_ird
add_on mlx5-ib "attempts to connect spare the subnet manager" attempts_slow_down
add_on irdma-iwarp,erdma,cxgb4 "the ends agree on IRD and ORD" read_depths_agree
add_on erdma "a WRITE waits for its Reads, not for a LOCAL_INV" writes_wait_for_their_reads
add_on cxgb4 "a closed port is named" closed_port_is_named
add_on irdma-iwarp "unanswered attempts do not pile up" unanswered_attempts_are_bounded
# Last, as MRs count as scarce for some seconds after it.
add_on qedr "an MR stays until its REG_MR has retired" mrs_outlive_their_requests
run_cases
