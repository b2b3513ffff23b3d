#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs last: after all the other tests the modules unload, nothing has leaked,
# and neither kernel has complained.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

NFSRDMA_CASES=. NFSRDMA_TAGS=
KMEMLEAK=/sys/kernel/debug/kmemleak
SHARED_VARIABLES+=(KMEMLEAK)

# A run against the wrong modules would prove nothing.
only_expected_modules() {
	if [[ $1 == ours ]]; then
		! stock_is_loaded || fail "stock is loaded"
	else
		[[ ! -d /sys/module/nfsrdma_core ]] || fail "our modules are loaded"
	fi
}

unloads() {
	only_expected_modules "$1"
	host_unload_modules
}

# The RDMA core's own management queue pairs stay for as long as a device does.
# Queue pairs made through the connection manager bear its name.
no_rdma_resources() {
	local left

	left=$(printf 'resource show %s\n' cm_id qp cq mr pd | rdma -b -)
	left=$(grep -E 'comm \[(nfsrdma_core|xprtrdma|svcrdma|rpcrdma|rdma_cm)\]' <<<"$left") ||
		return 0
	fail "left behind: $left"
}

# Its file is there even when it is switched off, but then refuses commands.
has_kmemleak() {
	write_to "$KMEMLEAK" scan=off 2>/dev/null
}

no_leaked_memory() {
	local leaks

	# kmemleak reports an object once it is 5 s old and two scans have missed it.
	echo scan >"$KMEMLEAK"
	sleep 5
	echo scan >"$KMEMLEAK"
	leaks=$(<"$KMEMLEAK")
	[[ -z $leaks ]] || fail "$leaks"
}

# An empty pattern would match every line.
patterns() {
	grep -E -v '^(#|[[:space:]]*$)' "$HERE/lib/$1"
}

no_kernel_warnings() {
	local log

	log=$(dmesg)
	log=$(grep -E -v -f <(patterns known_warnings.txt) <<<"$log") || (($? == 1))
	if grep -E -A25 -m3 -f <(patterns kernel_warnings.txt) <<<"$log" >&2; then
		fail "the kernel has complained"
	fi
}

check_host() {
	local end=$1 modules=$2

	add_case "$end: the modules unload" "on_$end" unloads "$modules"
	add_case "$end: no RDMA resource is left" "on_$end" no_rdma_resources
	if "on_$end" has_kmemleak; then
		add_case "$end: kmemleak finds nothing" "on_$end" no_leaked_memory
	fi
	add_case "$end: the kernel log has no warning" "on_$end" no_kernel_warnings
}

check_host client "$NFSRDMA_CLIENT_MODULES"
if two_hosts; then
	check_host server "$NFSRDMA_SERVER_MODULES"
fi
run_cases
