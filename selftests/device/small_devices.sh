#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A small device carries a full queue of mixed I/O on one connection, within its
# limits.  One that is too small is refused at connect time, by name.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "$0")/lib/shim.sh"

# carries VERSION LIMITS
carries() {
	shrink_devices "$2" "$2"
	mount_nfs "vers=$1"
	full_queue_keeps_connection
}

# carries_after_refusals LIMITS: for the limits that a device does not advertise.
carries_after_refusals() {
	carries 3,nolock "$1"
	assert_number "refusals on the client" "$(shim_value counters refusals)" -gt 0
}

# Headers are sized on this, and it must hold when an IOMMU merges the pages, too.
fills_each_registration() {
	local pages=$((1024 * 1024 / $(getconf PAGESIZE)))

	shrink_devices mr_pages=10 ""
	mount_nfs vers=3,nolock
	# Making a file asks for an ACL, which has registrations of its own.
	: >"$MNT/zeroes"
	shim_set counters
	dd if=/dev/zero of="$MNT/zeroes" bs=1M count=1 oflag=direct conv=notrunc status=none
	assert_eq "the number of registrations" "$(shim_value counters reg_mr)" $(((pages + 9) / 10))
}

# refused client|server LIMITS REGEX
refused() {
	if [[ $1 == client ]]; then shrink_devices "$2" ""; else shrink_devices "" "$2"; fi
	refused_by_name "$1" "$3"
}

sges() {
	echo "send_sge=$1 recv_sge=$1 read_sge=$1"
}

use_shim
serve tmpfs

add_case "1 SGE" carries 3,nolock "$(sges 1)"
add_case "2 SGEs and shallow queues" carries 4.2 "$(sges 2) qp_wr=128 cqe=256"
add_case "4 SGEs and short registrations" carries 3,nolock "$(sges 4) mr_pages=16"
add_case "queue pair creation fails below the advertised size, with no inline data" \
	carries_after_refusals "hidden_qp_wr=200 inline_data=0"
if full_effort; then
	for limits in "$(sges 2)" "$(sges 4)" read_sge=1 qp_wr=4 qp_wr=64 qp_wr=256 cqe=128 mr_pages=4 \
		mr_pages=30 inline_data=32 mrs=64 "$(sges 1) qp_wr=128 mr_pages=16 ird=1 ord=1"; do
		add_case "$limits" carries 4.2 "$limits"
	done
fi

if client_is_ours && two_hosts; then
	add_case "each registration is filled to the device's limit" fills_each_registration
fi
if client_is_ours; then
	add_case "a client with 2 queue slots is refused by name" refused client qp_wr=2 queue
	add_case "a client that registers 1 page at a time is refused by name" \
		refused client mr_pages=1 "too few pages"
fi
if server_is_ours && two_hosts; then
	add_case "a server with 2 CQ entries is refused by name" refused server cqe=2 queue
	add_case "a server that can create no queue pair is refused by name" \
		refused server hidden_qp_wr=1 "cannot create"
fi
run_cases
