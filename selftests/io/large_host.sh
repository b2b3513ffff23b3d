#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What keeps us fast on a large host, as counts that do not depend on how busy the machine is: locks,
# wake-ups, polls, nfsd's pools and the shared receive queue.  It needs the lab's guest with six CPUs
# in two nodes, whose clock counts instructions.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"
# shellcheck source=selftests/lib/counts.sh
source "$HERE/lib/counts.sh"
# shellcheck source=selftests/lib/offload.sh
source "$HERE/lib/offload.sh"

# hundredths NAME FIGURES
hundredths() {
	local value

	value=$(result_field "$1" "$2")
	echo $((10#${value/./}))
}

# few_locks PATTERN SIZE: both ends together, with sunrpc's own, which are 19.
few_locks() {
	local figures

	mount_nfs vers=3,nolock
	count_locks_too
	figures=$(count_per_rpc 1000 "${ENDLESS_FIO[@]}" --ioengine=libaio --direct=1 --iodepth=32 \
		--norandommap "--rw=$1" "--bs=$2" "--filename=$MNT/data" --name=job)
	note "$figures"
	assert_number "locks in hundredths" "$(hundredths client_locks "$figures")" -ge 1900
	assert_number "locks in hundredths" "$(hundredths client_locks "$figures")" -le 3500
	assert_number "global locks in hundredths" "$(hundredths client_global_locks "$figures")" -le 10
}

# Prints the hundredths of a wake-up that each stat takes.
wake_ups() {
	hundredths client_wakeups "$(count_per_rpc 1000 rpcloop stat "$MNT" 600000)"
}

# polls ROLE
polls() {
	status_sum busy_polls conn "role=$1"
}

# A task does not poll on the CPU that takes its connection's interrupts, so the client's go to
# CPU 3, and its programs run on 4 and 5.
keep_clear_of_interrupts() {
	divide_host
	set_offload client_cpus 3,1
	quietly taskset --pid 30 "$BASHPID"
}

# The emulator's CPUs take turns, so a round trip without polling is close to the limit.  It can
# then take a while until one is quick enough to open the window.
begin_polling() {
	local try before

	for ((try = 0; try < 20; try++)); do
		before=$(polls client)
		quietly rpcloop stat "$MNT" 20
		(($(polls client) - before < 100)) || return 0
	done
	fail "the client has not begun to poll in $try runs"
}

# no_wake_ups NCONNECT
no_wake_ups() {
	keep_clear_of_interrupts
	mount_nfs "vers=3,nolock,nconnect=$1"
	begin_polling
	assert_number "wake-ups in hundredths" "$(wake_ups)" -le 100
	assert_number "the client's polls" "$(polls client)" -ge 1000
	assert_number "the server's polls" "$(polls server)" -ge 1000
	assert_steady
}

# switched_off ROLE SYSCTL OTHER_ROLE
switched_off() {
	keep_clear_of_interrupts
	set_sysctl "$1" "$2" 0
	mount_nfs vers=3,nolock
	assert_number "wake-ups in hundredths" "$(wake_ups)" -ge 100
	assert_eq "the $1's polls" "$(polls "$1")" 0
	assert_number "the $3's polls" "$(polls "$3")" -ge 1000
}

# spinning_stops MOST_US RPCLOOP_ARGUMENT...: in that run of stats, both ends together spin so long.
spinning_stops() {
	local before

	before=$(offload_counter polling_ns)
	quietly rpcloop stat "$MNT" "${@:2}"
	assert_number "microseconds of polling" $((($(offload_counter polling_ns) - before) / 1000)) \
		-le "$1"
}

# Each window takes four slow messages to close, and a poll is cut short only between two turns.
slow_link() {
	keep_clear_of_interrupts
	mount_nfs vers=3,nolock
	begin_polling
	set_offload round_trip_ns 200000
	spinning_stops 1000 100
}

busy_cpus() {
	local cpu

	mount_nfs vers=3,nolock
	for cpu in $(seq 0 $(($(nproc) - 1))); do
		start_job "hog$cpu" taskset --cpu-list "$cpu" rpcloop compute . 600000
	done
	sleep 0.05
	spinning_stops 0 100
}

# A lone stat has had both ends poll.  A slow Call must then hold up no other.
others_go_on() {
	mount_nfs vers=3,nolock
	exec 9<>"$MNT/stuck"
	freeze "$EXPORT"
	quietly rpcloop stat "$MNT" 20
	start_job writer bash -c 'exec dd if=/dev/zero bs=4k count=1 oflag=direct status=none >&9'
	exec 9>&-
	patiently in_flight_reaches 1
	assert_number "stats in 20 ms" "$(result_field ios "$(rpcloop stat "$MNT" 20)")" -ge 100
	thaw "$EXPORT"
	job_succeeds writer
}

all_threads_run() {
	(($(status_field running client) == NFSD_THREADS))
}

# Each pool has half of the threads, and all interrupts come to the first node.
every_pool_works() {
	set_offload server_cpus 0,3
	mount_nfs vers=3,nolock,wsize=4096
	exec 9<>"$MNT/stuck"
	freeze "$EXPORT"
	start_job writer bash -c 'exec dd if=/dev/zero bs=64k count=1 oflag=direct status=none >&9'
	exec 9>&-
	assert_match "the pools' threads" "$(</proc/fs/nfsd/pool_threads)" '^4 4 ?$'
	wait_until 2 all_threads_run
	thaw "$EXPORT"
	job_succeeds writer
}

reads_at_depth() {
	quietly fio --thread --ioengine=libaio --direct=1 --norandommap --rw=randread --bs=4k \
		--iodepth=512 "--io_size=$(($1 * 4))k" "--filename=$MNT/data" --name=job
}

receives_suffice() {
	local before

	mount_nfs vers=3,nolock,nconnect=16
	reads_at_depth 3000
	assert_eq "shared_receives" "$(status_field shared_receives conn role=server | sort -u)" 1
	before=$(offload_counter rnr_waits)
	reads_at_depth 5000
	assert_number "Calls of 5000 that found no Receive" $(($(offload_counter rnr_waits) - before)) \
		-lt 5
}

[[ -d /sys/devices/system/node/node1 ]] || skip "needs two NUMA nodes"
if two_hosts; then skip "needs a host that serves itself"; fi
need_soft_device
# shellcheck disable=SC2119 # The model needs no parameter here.
load_adapter_model
defer unload_adapter_model
serve ext4
dd if=/dev/zero "of=$EXPORT/data" bs=1M count=4 status=none
touch "$EXPORT/bench.0"

add_case "a 4 KiB READ takes at most 35 locks, and no global one" few_locks randread 4k
add_case "so does a 4 KiB WRITE" few_locks randwrite 4k
add_case "so does a 64 KiB READ" few_locks read 64k
add_case "one connection keeps the threads of both nodes at work" every_pool_works
add_case "16 busy connections find Receives in their shared queue" receives_suffice
add_case "a slow Call holds up no other" others_go_on
add_case "nobody polls while another task wants the CPU" busy_cpus
add_case "a lone stat wakes nobody" no_wake_ups 1
add_case "nor does it with nconnect" no_wake_ups 3
add_case "the client's sysctl stops its polling" switched_off client rdma_poll_us server
add_case "the server's sysctl stops its polling" switched_off server svc_rdma.poll_us client
add_case "polling stops when the link is slow" slow_link
run_cases
