#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Reconnects and failovers go on when no memory is left, not even for another worker thread.
# NFSRDMA_SWAP_RUNS is how often the case with real swapping runs.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

: "${NFSRDMA_SWAP_RUNS:=1}"
NFSD_LEASE=90
MEMORY_MIB=$(awk '$1 == "MemTotal:" { print int($2 / 1024) }' /proc/meminfo)

host_load_ordered() {
	host_unload_modules
	modprobe nfsrdma_core ordered_workqueues=1
}

# fail_over RAIL JOB...
fail_over() {
	break_rail "$1" both:drop
	patiently rail_is_unused "$1"
	io_advances "${@:2}"
	mend_rail "$1" both:drop
}

# A workqueue whose rescuer is its only worker runs one work at a time, as an ordered one does.
one_worker_is_enough() {
	local round

	defer on_both host_unload_modules
	on_both host_load_ordered
	start_nfsd
	mount_nfs vers=3,nolock "$MNT-3"
	mount_nfs vers=4.2
	start_bulk three "$MNT-3"
	while_paused three start_bulk four
	for ((round = 0; round < $(by_effort 4 20); round++)); do
		force_disconnect
		io_advances three four
	done
	fail_over 0 three four
	fail_over 1 three four
	stop_io three four
}

pages_swapped_in() {
	awk '$1 == "pswpin" { print $2 }' /proc/vmstat
}

has_swapped_in() {
	assert_job_runs swapper
	(($(pages_swapped_in) >= $1))
}

swapping_advances() {
	patiently has_swapped_in $(($(pages_swapped_in) + 1024))
}

swaps_through_failures() {
	local rail

	start_nfsd
	mount_afresh vers=4.2
	on_server fallocate --length $((2 * MEMORY_MIB))M "$EXPORT/swap"
	chmod 600 "$MNT/swap"
	mkswap --quiet "$MNT/swap"
	swapon --priority 32767 "$MNT/swap"
	defer swapoff "$MNT/swap"
	start_job swapper swapcheck "$MEMORY_MIB" until-stopped
	swapping_advances
	for rail in 0 1; do
		break_rail "$rail" both:drop
		patiently rail_is_unused "$rail"
		swapping_advances
		mend_rail "$rail" both:drop
		force_disconnect
		swapping_advances
	done
	signal_job swapper TERM
	job_succeeds swapper
	note "$(job_output swapper) failures=$(status_sum failures path)"
}

need_number NFSRDMA_SWAP_RUNS
need_rails 2
export_fs ext4 "$EXPORT" async
add_case "one worker for each workqueue is enough" one_worker_is_enough
if ((MEMORY_MIB <= 256)); then
	for ((run = 1; run <= NFSRDMA_SWAP_RUNS; run++)); do
		add_case "all of memory swaps through failovers and reconnects, run $run" \
			swaps_through_failures
	done
fi
run_cases
