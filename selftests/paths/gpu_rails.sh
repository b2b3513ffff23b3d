#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each GPU's data takes the rail nearest to it, and another only if that is full, down, or cannot
# reach the GPU.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"
# shellcheck source=selftests/lib/gpu.sh
source "$HERE/lib/gpu.sh"

# GPU 0 is beside rail 0, and GPU 1 beside rail 1.  The other way crosses a root port.
CROSSED=distances=2,130,0,0,130,2
BYTES=$(by_speed 131072 524288)

# mount_on_both_rails OPTIONS: a server that is not ours offers no paths.
mount_on_both_rails() {
	server_is_ours || add_path "${SERVERS[0]}" "${SERVERS[1]}"
	mount_afresh "nolock,rsize=65536,wsize=65536,$1"
}

takes_rail() {
	local before

	before=$(gpu_count "gpu$1_rail$2")
	gpu_round_trip "$1" "gpu$1" 0 4096
	(($(gpu_count "gpu$1_rail$2") == before + 8192))
}

holds_data_connections() {
	(($(count_records conn role=client use=data "peer=${SERVERS[1]}:$PORT") == $1))
}

keep_busy() {
	local round

	for ((round = 0; round < $2; round++)); do
		gpu_round_trip "$1" "gpu$1" 0 "$BYTES"
	done
}

# own_rails TRANSPORTS OPTIONS
own_rails() {
	local index near far

	use_gpus "$CROSSED"
	mount_on_both_rails "nconnect=$1,$2"
	# Small I/O, one at a time, is enough to open the nearer path for each transport.
	for ((index = 0; index < $1; index++)); do
		gpu_round_trip 1 gpu1 0 4096
		gpu_round_trip 1 gpu1 0 $((65536 * $1))
	done
	patiently holds_data_connections "$1"
	near=$(gpu_count gpu1_rail1) far=$(gpu_count gpu1_rail0)

	start_job first keep_busy 0 3
	start_job second keep_busy 1 3
	job_succeeds first
	job_succeeds second
	near=$(($(gpu_count gpu1_rail1) - near)) far=$(($(gpu_count gpu1_rail0) - far))
	assert_number "GPU 1's percentage on its rail" $((100 * near / (near + far))) -ge 95
	near=$(gpu_count gpu0_rail0) far=$(gpu_count gpu0_rail1)
	assert_number "GPU 0's percentage on its rail" $((100 * near / (near + far))) -ge 95
}

# cut_rail RAIL VERSION: the I/O is mapped for the rail that is cut, and has to be mapped anew.
cut_rail() {
	local other=$((1 - $1)) way before

	use_gpus "$CROSSED"
	mount_on_both_rails "vers=$2,nocto,actimeo=600"
	patiently takes_rail 1 1
	gpu_round_trip "$1" data 0 "$BYTES"
	random_file "$TMP/new" "$BYTES"
	: >"$TMP/back"
	before=$(gpu_count "gpu$1_rail$other")

	break_rail "$1" both:drop
	for way in write/new read/back; do
		gpu "${way%/*}" "$1" "$MNT/data" 0 "$BYTES" 0 "$TMP/${way#*/}"
	done
	cmp "$TMP/new" "$TMP/back"
	assert_eq "the server's file" "$(server_sum data)" "$(host_sum "$TMP/new")"
	assert_number "the bytes on the other rail" \
		$(($(gpu_count "gpu$1_rail$other") - before)) -ge $((2 * BYTES))
	mend_rail "$1" both:drop
	patiently takes_rail "$1" "$1"
	assert_eq "the count of refusals" "$(status_sum device_refusals xprt)" 0
}

full_rail() {
	use_gpus "$CROSSED"
	set_sysctl client rdma_slot_table_entries 4
	mount_on_both_rails vers=3
	patiently takes_rail 1 1
	gpu_round_trip 0 data 0 1048576
	assert_number "GPU 0's bytes on the far rail" "$(gpu_count gpu0_rail1)" -gt 0
}

# The mounted rail cannot reach GPU 0, and neither rail can reach GPU 1.
out_of_reach() {
	local began

	use_gpus distances=-1,130,0,0,-1,-1
	mount_on_both_rails vers=4.2
	second_rail_is_tested
	gpu_round_trip 0 data 0 "$BYTES"
	assert_eq "GPU 0's bytes on the far rail" "$(gpu_count gpu0_rail1)" $((2 * BYTES))

	random_file "$TMP/new" 4K
	start_job stranded gpu write 1 "$MNT/data" 0 4096 0 "$TMP/new"
	patiently has_record xprt requests=1
	began=$(now_ms)
	gpu_round_trip 0 other 0 4096
	assert_job_runs stranded
	assert_number "the status of the stranded WRITE" "$(job_status stranded)" -ne 0
	assert_number "its milliseconds" $(($(now_ms) - began)) -le 15000
	assert_eq "its error" "$(job_output stranded | head -n 1)" "Input/output error"
	assert_eq "the file" "$(server_sum data 0 "$BYTES")" "$(host_sum "$TMP/data.sent")"
}

need_rails 2
put_devices_on_pci
serve tmpfs
add_case "each GPU takes its own rail" own_rails 1 vers=4.2
add_case "and so it does with nconnect" own_rails 2 vers=3
add_case "NFS 3: the mounted rail is cut" cut_rail 0 3
add_case "NFS 4.2: the further rail is cut" cut_rail 1 4.2
add_case "a rail without credits is passed over" full_rail
add_case "a rail that cannot reach a GPU is passed over, and with none the RPC fails" out_of_reach
run_cases
