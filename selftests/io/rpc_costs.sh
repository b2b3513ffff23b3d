#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What each end does for one RPC stays within its budget.  Counts, unlike times,
# hardly depend on how busy the machine is.  lib/counts.sh defines them.

# shellcheck source=selftests/lib/counts.sh
source "$(dirname "$0")/lib/counts.sh"

# within_budget PATTERN SIZE RPCS NAME=MOST...: at depth 1, where nothing is batched.
within_budget() {
	local figures budget name value overruns=

	figures=$(count_per_rpc "$3" "${ENDLESS_FIO[@]}" --ioengine=libaio --direct=1 --norandommap \
		"--rw=$1" "--bs=$2" "--filename=$MNT/data" --name=job)
	note "$figures"
	# An RPC takes a Send and a Receive on each end, so this finds a dead counter.
	for name in {client,server}_{work_requests,completions}; do
		value=$(result_field "$name" "$figures")
		assert_number "$name in hundredths" $((10#${value/./})) -ge 95
	done
	for budget in "${@:4}"; do
		name=${budget%=*}
		value=$(result_field "$name" "$figures")
		((10#${value/./} <= 10#${budget//[!0-9]/})) || overruns+=" $name=$value"
	done
	[[ -z $overruns ]] || fail "over budget:$overruns"
	assert_steady
}

two_hosts || skip "needs two hosts, to tell the ends apart"
[[ -e /sys/kernel/tracing/events/sched/sched_wakeup/hist ]] || skip "needs CONFIG_HIST_TRIGGERS"
hash fio || skip "needs fio"

need_soft_device
on_both host_load_counting_shim
defer on_both host_unload_shim
serve tmpfs
on_server dd if=/dev/zero "of=$EXPORT/data" bs=1M count=4 status=none
mount_nfs vers=3,nolock

# Each budget has two decimals.  It stays below one more for each RPC, but allows for
# keep-alives, and for pools that were trimmed while the load was stopped.
common=({client,server}_transport_allocations=0.90 client_doorbells=1.30
	client_completions=1.50 client_local_invalidations=0.00)
small=("${common[@]}" client_registrations=0.00 {client,server}_work_requests=1.20
	server_completions=1.50 server_doorbells=1.30 server_nfsd_wakeups=1.50 server_work_items=0.50)
# On a software device, the server asks for a completion after each 128 KiB.
large=("${common[@]}" client_registrations=1.00 client_work_requests=2.50
	server_completions=9.50)

add_case "a 4 KiB READ" within_budget randread 4k 200 "${small[@]}"
add_case "a 4 KiB WRITE" within_budget randwrite 4k 200 "${small[@]}"
add_case "a 1 MiB READ" within_budget read 1m 20 "${large[@]}" server_work_requests=18.50
# Its sink is runs of adjacent pages, so only those 128 KiB limit an RDMA Read.
add_case "a 1 MiB WRITE" within_budget write 1m 20 "${large[@]}" server_work_requests=14.50
run_cases
