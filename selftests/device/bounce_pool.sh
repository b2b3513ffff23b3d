#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a confidential VM all DMA goes through the kernel's bounce pool.  One that is too small
# for the load slows it down, and costs no connection.  The debug kernel checks each DMA call.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"

POOL=/sys/kernel/debug/swiotlb
DMA_DEBUG=/sys/kernel/debug/dma-api
CONNECTIONS=16
SHARED_VARIABLES+=(POOL DMA_DEBUG)

host_enter_pool() {
	host_remove_device
	modprobe rxe_swiotlb
	host_add_device
}

host_leave_pool() {
	host_remove_device
	wait_until 30 rmmod rxe_swiotlb
	host_add_device
}

host_slots_used() {
	echo "$(<"$POOL/io_tlb_used")"
}

# assert_stalled client|server: the pool did run out there.
assert_stalled() {
	assert_number "the $1's count of stalls" "$("on_$1" status_sum device_stalls conn)" -gt 0
}

# More is in flight than the whole pool holds.
too_small_a_pool() {
	local depth=$((2 * $(<"$POOL/io_tlb_nslabs") / 512)) result

	quietly on_server iocheck fill --size "$((2 * depth))M" "$EXPORT/large"
	result=$(iocheck random --filled --min 700K --max 1M --depth "$depth" \
		--count $((depth * $(by_speed 1 4))) --map "$MNT/large.map" "$MNT/large")
	assert_eq "the most I/Os in flight" "$(result_field most_in_flight "$result")" "$depth"
	check_on_server large
	assert_stalled client
	assert_steady
}

awkward_shapes() {
	checked_sweep sweep --io direct --step "$(by_speed 599 97)" --max "$(by_speed 16K 1M)"
	quietly on_server metacheck make directory "$EXPORT/listing" 24K
	quietly metacheck check directory "$MNT/listing" 24K
	assert_steady
}

# squeezed client|server
squeezed() {
	start_load "$1" --depth "$(by_speed 4 16)" --max 64K
	for _ in $(by_speed 1 "1 2"); do
		"on_$1" write_to /sys/module/rxe_swiotlb/parameters/squeeze "$(by_speed 3000 1000)"
	done
	stop_loads
	assert_stalled "$1"
	assert_steady
}

has_connected() {
	(($(xprt_stat connects) >= $1))
}

# Each is made while the others' buffers have taken their share of the pool.
connections_come_back() {
	force_disconnect
	start_load again --depth 64 --max 8K
	patiently has_connected $((2 * CONNECTIONS))
	stop_loads
}

host_pool_is_back() {
	(($(host_slots_used) <= $1))
}

all_is_returned() {
	unmount_nfs "$MNT"
	patiently host_pool_is_back "$CLIENT_SLOTS"
	patiently on_server host_pool_is_back "$SERVER_SLOTS"
}

host_no_dma_error() {
	assert_eq "whether DMA checking has switched itself off" "$(<"$DMA_DEBUG/disabled")" N
	assert_eq "the count of DMA-API errors" "$(<"$DMA_DEBUG/error_count")" 0
}

two_hosts || skip "needs two hosts"
[[ $NFSRDMA_PROVIDER == rxe && $(</proc/cmdline) == *swiotlb=*force* ]] ||
	skip "needs rxe, and the boot option swiotlb=SLOTS,force"
on_both host_enter_pool
defer on_both host_leave_pool
CLIENT_SLOTS=$(host_slots_used)
SERVER_SLOTS=$(on_server host_slots_used)
assert_number "the slots that the device's management layer took" "$CLIENT_SLOTS" -gt 0
CLIENT_DIR=$MNT
SERVER_DIR=$EXPORT

set_peer_timeouts "$(by_speed 60 10)"
serve tmpfs
mount_nfs "vers=3,nolock,nconnect=$CONNECTIONS"
add_case "$CONNECTIONS connections share a pool that is too small" too_small_a_pool
add_case "sizes and offsets that the pool does not keep aligned" awkward_shapes
add_case "another driver takes the client's whole pool for a while" squeezed client
add_case "another driver takes the server's whole pool for a while" squeezed server
add_case "connections are made while buffers are short" connections_come_back
add_case "every slot is returned" all_is_returned
if [[ -d $DMA_DEBUG ]]; then
	add_case "the DMA layer has found no mistake" on_both host_no_dma_error
fi
run_cases
