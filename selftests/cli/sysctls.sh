#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each sysctl has the default and the range of docs/reference/tunables.md, on each kernel:
# the signature of their handlers differs between kernels.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

ROOT=/proc/sys/sunrpc
MR_PAGES=$((1048576 / $(getconf PAGESIZE) + 1))
HOST_BULK_KB=$(awk '$1 == "MemTotal:" { print int($2 / 16) }' /proc/meminfo)

# NAME DEFAULT LEAST MOST
RANGES="rdma_slot_table_entries 128 4 16384
rdma_max_inline_read 9216 1024 65536
rdma_max_inline_write 9216 1024 65536
rdma_max_inbound_read_requests 16 1 255
rdma_max_mr_pages $MR_PAGES 1 $MR_PAGES
rdma_peer_timeout 10 1 3600
rdma_connect_timeout 4 1 120
rdma_pin_completions 0 0 1
rdma_poll_us 50 0 50
rdma_slow_call_timeout 60 0 3600
rdma_multipath 1 0 1
rdma_path_timeout_ms 1200 200 3600000
rdma_path_quarantine 5 0 3600
rdma_traffic_class 0 0 255
rdma_memreg_strategy 5 0 6
rdma_inline_write_padding 0 0 4096
rdma_pad_optimize 0 -2147483648 2147483647
svc_rdma/max_requests 128 4 16384
svc_rdma/max_req_size 9216 1024 65536
svc_rdma/max_outbound_read_requests 16 1 255
svc_rdma/spare_receives 64 2 16384
svc_rdma/shared_receives 1 0 2
svc_rdma/max_bulk_kb 16384 1024 1048576
svc_rdma/max_host_bulk_kb $HOST_BULK_KB 4096 1073741824
svc_rdma/peer_timeout 10 1 3600
svc_rdma/accept_timeout 4 1 120
svc_rdma/poll_us 50 0 50
svc_rdma/multipath 1 0 1
svc_rdma/trunk_timeout 600 1 86400
svc_rdma/traffic_class 0 0 255
svc_rdma/rdma_stat_rq_starve 0 0 0
svc_rdma/rdma_stat_rq_poll 0 0 0
svc_rdma/rdma_stat_rq_prod 0 0 0
svc_rdma/rdma_stat_sq_poll 0 0 0
svc_rdma/rdma_stat_sq_prod 0 0 0"
COUNTERS=(svc_rdma/rdma_stat_{read,write,recv,sq_starve})
LISTS=(rdma_interfaces svc_rdma/interfaces)
SHARED_VARIABLES+=(ROOT COUNTERS)

# holds NAME VALUE
holds() {
	assert_eq "$1" "$(<"$ROOT/$1")" "$2"
}

keeps_to_its_range() {
	local name=$1 default=$2 least=$3 most=$4 value

	holds "$name" "$default"
	for value in "$least" "$most" "$default"; do
		write_to "$ROOT/$name" "$value"
		holds "$name" "$value"
	done
	for value in $((least - 1)) $((most + 1)) $((default + (1 << 32))) many; do
		if write_to "$ROOT/$name" "$value" 2>/dev/null; then fail "$name took $value"; fi
	done
	holds "$name" "$default"
}

ranges() {
	local row

	while read -ra row; do
		keeps_to_its_range "${row[@]}"
	done <<<"$RANGES"
}

none_is_unlisted() {
	local path

	for path in "$ROOT"/{rdma_,svc_rdma/}*; do
		[[ $'\n'"$RANGES ${COUNTERS[*]} ${LISTS[*]} " == *[$'\n ']"${path#"$ROOT/"} "* ]] ||
			fail "this test does not know $path"
	done
}

host_counters_reset() {
	local name

	for name in "${COUNTERS[@]}"; do
		[[ $name == *starve ]] || assert_number "$name" "$(<"$ROOT/$name")" -gt 0
		write_to "$ROOT/$name" 0
		holds "$name" 0
	done
}

counters_count_and_reset() {
	serve tmpfs
	mount_nfs vers=3
	dd if=/dev/zero of="$MNT/file" bs=64k count=1 oflag=direct status=none
	dd if="$MNT/file" of=/dev/null bs=64k iflag=direct status=none
	unmount_nfs "$MNT"
	on_server host_counters_reset
}

client_is_ours || skip "needs our modules on the client"
host_unload_modules
modprobe rpcrdma
add_case "each has its default, takes its bounds and refuses the rest" ranges
add_case "there are no others" none_is_unlisted
if server_is_ours; then
	add_case "the server's counters count, and a write resets them" counters_count_and_reset
fi
run_cases
